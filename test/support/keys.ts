// Checks of a rotation and of a lost state on a real cluster, for the scenarios and for the long suite.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LiveCluster } from "../../sandbox/harness/live-cluster";
import { NAMESPACE } from "../../sandbox/harness/workload";

export async function useNewKubeconfig(scenario) {
  // The file is the same, so whoever holds the earlier LiveCluster gets the new kubeconfig too.
  scenario.cluster = await LiveCluster.of(scenario.sandbox);
}

/** The status with which the API server answers a request for Secrets from this user of a kubeconfig. */
export async function statusFor({ sandbox, cluster, folder }, user) {
  const [{ cluster: now }] = JSON.parse(cluster.kubeconfig).clusters;
  const fileOf = (name, data) => (writeFileSync(join(folder, name), data), join(folder, name));
  const flags = user.token
    ? ["--header", `@${fileOf("header", `Authorization: Bearer ${user.token}`)}`]
    : ["--cert", fileOf("user.pem", atob(user["client-certificate-data"]) + "\n" + atob(user["client-key-data"]))];
  const { stdout, stderr } = await sandbox.exec([
    ...["curl", "-sS", "-o", "/dev/null", "-w", "%{http_code}", ...flags],
    ...["--cacert", fileOf("ca.pem", atob(now["certificate-authority-data"]))],
    `${now.server}/api/v1/namespaces/${NAMESPACE}/secrets`,
  ]);
  return Number(stdout) || stderr;
}

export function userOf({ kubeconfig }) {
  return JSON.parse(kubeconfig).users[0].user;
}

/** Makes a service account that may read Secrets. Gives a token of a day, and a reader of the one in its Secret. */
export async function issueTokens(scenario) {
  const kubectl = (...args) => scenario.cluster.kubectl([...args, "-n", NAMESPACE]);
  await kubectl("create", "serviceaccount", "robot");
  await kubectl("create", "rolebinding", "robot", "--clusterrole=cluster-admin", `--serviceaccount=${NAMESPACE}:robot`);
  await scenario.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    type: "kubernetes.io/service-account-token",
    metadata: { name: "robot", namespace: NAMESPACE, annotations: { "kubernetes.io/service-account.name": "robot" } },
  });
  const stored = async () => ({ token: atob(await kubectl("get", "secret/robot", "-o", "jsonpath={.data.token}")) });
  return { bound: { token: (await kubectl("create", "token", "robot", "--duration=24h")).trim() }, stored };
}

const ENCRYPTION_KEYS = `#!/bin/bash
set -e -o pipefail
cd /etc/kubernetes/pki/etcd
grep -o '"name":"[^"]*"' /etc/kubernetes/encryption/config.json | cut -d '"' -f 4 | xargs
curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key https://127.0.0.1:2379/v3/kv/range \\
  -d '{"key": "${btoa("/registry/secrets/")}", "range_end": "${btoa("/registry/secrets0")}"}' |
  grep -o '"value": *"[^"]\\{64\\}' | cut -d '"' -f 4 | while read -r value; do base64 -d <<<"$value" | head -n 1 | cut -d : -f 5; done | sort -u | xargs
`;

/** Every control plane node has one encryption key, and etcd holds no Secret under another. Gives that key's name. */
export async function assertOneEncryptionKey(scenario) {
  const answers = new Set();
  for (const master of await scenario.machineNames("master-"))
    for (const names of (await scenario.cluster.runOn(master, ENCRYPTION_KEYS)).trim().split("\n")) answers.add(names);
  assert.match([...answers].join(" "), /^key[\w-]+$/);
  return [...answers][0];
}

/** Updates a stack with the manual's program. Gives a check that its next update replaces nothing. */
export async function addConsumer(scenario) {
  const folder = join(scenario.folder, "consumer");
  mkdirSync(folder);
  writeFileSync(join(folder, "index.ts"), /```typescript\n([^]*?)```/.exec(readFileSync("docs/keys.md", "utf8"))[1]);
  writeFileSync(join(folder, "Pulumi.yaml"), "name: consumer\nruntime: nodejs\nmain: index.ts\n");
  const pulumi = async (...args) => {
    const { exitCode, stdout, stderr } = await scenario.stack.pulumi("--cwd", "consumer", ...args);
    assert.equal(exitCode, 0, stdout + stderr);
    return stdout;
  };
  await pulumi("stack", "init", "billing");
  await pulumi("config", "set", "clusterStack", "organization/baton/sandbox");
  await pulumi("up", "--yes", "--skip-preview");
  return async () => {
    const { steps } = JSON.parse(await pulumi("preview", "--json"));
    const changes = steps.filter(({ op }) => !["same", "read"].includes(op));
    assert.deepEqual(
      changes.map(({ op, urn }) => `${op} ${urn.split("::")[2]}`),
      ["update pulumi:providers:kubernetes"],
    );
  };
}

/** Deletes the stack's state, and rebuilds it. Nothing in Azure may be made or deleted. Gives all that was printed. */
export async function loseStateAndAdopt(scenario, { isFileAhead = false } = {}) {
  const [urns, ids, machines] = [await scenario.urns(), await scenario.resourceIds(), await scenario.machineNames()];
  await scenario.pulumi("passes", "stack", "rm", "--yes", "--force", "--preserve-config");
  await scenario.pulumi("passes", "stack", "init", "sandbox");
  assert.match(await scenario.failingUp(), /keys-missing: .* run baton adopt/s);
  const output = await scenario.batonSays("adopt", "--yes");
  await useNewKubeconfig(scenario);
  assert.deepEqual(await scenario.machineNames(), machines);
  assert.deepEqual(await scenario.resourceIds(), ids);
  assert.deepEqual(await scenario.urns(), urns);
  if (!isFileAhead) assert.deepEqual(await scenario.stack.preview(), []);
  return output;
}
