// A pull request's review of a running scenario. It has the reader's kubeconfig and Azure's Reader role, and neither
// Pulumi nor its state.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PIPELINE } from "../../sandbox/azure/tenant";
import { Owner } from "../../sandbox/harness/existing-resources";
import { NAMESPACE } from "../../sandbox/harness/workload";

const ONLY_A_READER = {
  ARM_CLIENT_ID: PIPELINE.clientId,
  PULUMI_BACKEND_URL: "",
  PULUMI_CONFIG_PASSPHRASE: "",
};

let issued = 0;

/** Gives the path of a new kubeconfig. */
export async function newReader(scenario) {
  const file = scenario.sandbox.layout.path(`reader-${++issued}`);
  writeFileSync(file, await scenario.batonSays("kubeconfig", "--reader"), { mode: 0o600 });
  return file;
}

/** Also checks that it asked Azure for nothing but reads, and was refused none. */
export async function checkLive({ sandbox, folder }, kubeconfig, ...flags) {
  const takeRoleAway = await new Owner(sandbox, "westeurope").grant(PIPELINE.objectId, "reader");
  const since = Date.now();
  const baton = ["env", "PATH=", process.execPath, join(folder, "dist/cli/main.js")];
  const args = ["check", "Pulumi.sandbox.yaml", "--live", ...(kubeconfig ? ["--kubeconfig", kubeconfig] : [])];
  const result = await sandbox.exec([...baton, ...args, ...flags], { env: ONLY_A_READER });
  await takeRoleAway();
  const calls = (await sandbox.control({ kind: "journal" })).filter(
    ({ time, caller }) => Date.parse(time) >= since && caller === PIPELINE.name,
  );
  assert.deepEqual(
    calls.filter(({ method, status }) => method !== "GET" || status === 403),
    [],
  );
  assert.equal(result.stderr, "");
  return { ...result, calls: calls.length };
}

/** For a stack file that asks for the next minor version, after `plantObstacles`. Gives the cluster's report. */
export async function assertReaderFindsObstacles(scenario, kubeconfig) {
  const { exitCode, stdout, calls } = await checkLive(scenario, kubeconfig, "--json");
  const { clusters, errors } = JSON.parse(stdout);
  for (const problem of [
    /^disruption-budget: Budget shop\/ledger .* can never leave apps-/m,
    /^removed-api: A client has asked for validatingadmissionpolicies /m,
    /^removed-api: kubectl wrote the ValidatingAdmissionPolicy guard /m,
    /^quota: /m,
    /^subnet-addresses: /m,
  ])
    assert.match(errors.join("\n"), problem);
  assert.deepEqual([exitCode, calls > 0], [1, true]);
  const [report] = clusters;
  assert.deepEqual(report.leaving.flatMap(({ machines }) => machines).sort(), await scenario.machineNames());
  for (const rule of ["quorum", "etcd-alarm", "addon-version", "admission-policy"])
    assert.equal(report.checks.find((check) => check.rule === rule).status, "unknown", rule);
  // A read that the role lacks would show as a gap.
  assert.doesNotMatch(stdout, /forbidden/i);
  return report;
}

/** It needs the namespace of the scenario's workloads, with a pod in it. */
export async function assertReaderOnlyReads(scenario, kubeconfig) {
  const kubectl = (args, stdin) =>
    scenario.sandbox.exec(["kubectl", ...args], { env: { KUBECONFIG: kubeconfig }, stdin });
  // The API server's own account of every right. The reviews, which anyone may create, store nothing.
  const review = {
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectRulesReview",
    spec: { namespace: "kube-system" },
  };
  const answer = await kubectl(
    ["create", "--raw", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "-f", "-"],
    JSON.stringify(review),
  );
  const rules = JSON.parse(answer.stdout).status.resourceRules.filter(
    ({ resources }) => !/^selfsubject/.test(resources[0]),
  );
  assert.deepEqual([...new Set(rules.flatMap(({ verbs }) => verbs))].sort(), ["get", "list"]);
  assert.deepEqual(
    rules.flatMap(({ resources }) => resources).filter((name) => /secret|[/*]/.test(name)),
    [],
  );

  const { metadata, spec } = (await scenario.cluster.list("pods")).find(
    (each) => each.metadata.namespace === NAMESPACE,
  );
  const [pod, node] = [`/api/v1/namespaces/${NAMESPACE}/pods/${metadata.name}`, `/api/v1/nodes/${spec.nodeName}`];
  const maps = "/api/v1/namespaces/kube-system/configmaps";
  const attempts = [
    ["get", "/api/v1/secrets"],
    ["get", `/api/v1/namespaces/${NAMESPACE}/secrets/sh.helm.release.v1.guard.v1`],
    ["get", maps],
    ["get", `${maps}/kube-root-ca.crt`],
    ...["log", "exec", "portforward"].map((part) => ["get", `${pod}/${part}`]),
    ["get", `${node}/proxy/pods`],
    ["create", `/api/v1/namespaces/${NAMESPACE}/pods?dryRun=All`],
    ["create", `${pod}/eviction`],
    ["replace", `${maps}/baton-cluster-state`],
    ["replace", node],
    ["delete", pod],
  ];
  const results = await Promise.all(
    attempts.map(([verb, path]) =>
      kubectl([verb, "--raw", path, ...(["create", "replace"].includes(verb) ? ["-f", "-"] : [])], "{}"),
    ),
  );
  for (const [index, { stderr }] of results.entries())
    assert.match(stderr, /^Error from server \(Forbidden\)/m, attempts[index].join(" "));
}

/** To be called once an update has applied a new text of `keyRotation.kubeconfig`. */
export async function assertReaderIsRevoked(scenario, kubeconfig) {
  const { exitCode, stdout } = await checkLive(scenario, kubeconfig);
  assert.match(stdout, /^error: kubeconfig-revoked: /);
  assert.equal(exitCode, 1);
  const nodes = await scenario.sandbox.exec(["kubectl", "get", "--raw", "/api/v1/nodes"], {
    env: { KUBECONFIG: kubeconfig },
  });
  assert.match(nodes.stderr, /Forbidden/);
}
