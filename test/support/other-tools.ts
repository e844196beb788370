// The checks for other tools' failures that both the lifecycle scenario and the long suite run.
import assert from "node:assert/strict";
import { awaitDeployment, budget, NAMESPACE } from "../../sandbox/harness/workload";
import { apart, idle } from "./applications";
import { NEW } from "./scenario";

export const AUDIT_POLICY = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    users: [baton]
    verbs: [create, update, patch]
    resources: [{ group: apps }]
    namespaces: [kube-system]
`;

// The programs install, and the join then fails at its first step.
export const BREAK_THE_JOIN = "#!/bin/sh\nmkdir -p /etc/kubernetes/pki/ca.key.new";

// The preview would refuse it, but a machine may also fail to get what the runner can.
const unpublished = (target) => ({
  download: { rule: "download-unavailable", target, reason: "To reach the boot", expires: "2999-01-01" },
});

/** Leaves the stack file at the new version, with an etcd image that does not exist. */
export async function failADownload(scenario) {
  scenario.stack.set({ kubernetesVersion: NEW, "componentVersions.etcd": "3.6.99" });
  const { stdout } = await scenario.stack.pulumi("preview");
  assert.match(stdout, /download-unavailable[^]*etcd\/manifests\/3\.6\.99-0[^]*"3\.6\.17",\s+which\s+exists/);

  scenario.stack.set({ waivers: unpublished("etcd 3.6.99") });
  const output = await scenario.failingUp();
  assert.match(output, /error: boot-failed: master-0 stopped\. The cluster is serving; this can wait\./);
  assert.match(output, /at the step "pull the control plane's images"[^]*registry\.k8s\.io\/etcd:3\.6\.99-0/);
  assert.match(output, /Go on +Fix the cause, then: pulumi up -s sandbox/);

  const [, machine] = /baton logs (master-0-\w+)/.exec(output);
  assert.match(await scenario.batonSays("logs", machine), /FAILED STEP: pull the control plane's images/);
}

/** Follows `failADownload`. Leaves the stack file at the new version, with every download in order. */
export async function failAnotherDownload(scenario) {
  scenario.stack.set({
    componentVersions: { etcd: "3.6.17", containerd: "2.1.99" },
    waivers: unpublished("containerd 2.1.99"),
  });
  const output = await scenario.failingUp();
  assert.match(
    output,
    /at the step "download containerd"[^]*Could not download https:\S+containerd-2\.1\.99-linux-amd64\.tar\.gz/,
  );
  assert.doesNotMatch(output, /3\.6\.99/);
  scenario.stack.set({ "componentVersions.containerd": undefined, waivers: undefined });
}

/** The pool `apps` must have two nodes, and be due for a roll. The roll is left unfinished, with one node cordoned. */
export async function blockADrain(scenario) {
  const { cluster, stack } = scenario;
  const [first, second] = await scenario.machineNames("apps-");
  // The pods of an earlier Deployment of this name would repel the new ones.
  await cluster.kubectl(["delete", "deployment/ledger", "-n", NAMESPACE, "--ignore-not-found", "--cascade=foreground"]);
  await cluster.apply(idle("ledger", 2, {}, apart("ledger")), budget("ledger", 2));
  await awaitDeployment(cluster, "ledger");
  await cluster.kubectl(["taint", "node", first, "example.com/mine=yes:PreferNoSchedule"]);
  // The preview would refuse it, but a budget can also turn strict during a roll.
  const waiver = {
    rule: "disruption-budget",
    target: "shop/ledger",
    reason: "To reach the drain",
    expires: "2999-01-01",
  };
  const taint = { ...waiver, rule: "node-edited", target: "taint/example.com/mine:PreferNoSchedule" };
  stack.set({
    "nodePools.apps.upgradeSettings": { drainTimeoutInMinutes: 0.2 },
    waivers: { budget: waiver, taint },
  });

  // Only now, since a node that is cordoned beforehand goes first.
  const { exitCode, output } = await scenario.upAndAt(/draining apps-/, () => cluster.kubectl(["cordon", second]));
  assert.notEqual(exitCode, 0);
  assert.match(
    output,
    /error: drain-blocked: pool apps stopped\. Every application is serving\. .* 1 node is cordoned/,
  );
  for (const node of [first, second]) {
    const cause =
      "could not be drained in 12 s. Pod shop/ledger-\\S+ may not leave: The disruption budget ledger needs 2";
    assert.match(output, new RegExp(`^(Cause)? +${node} ${cause}`, "m"));
  }
  assert.match(output, /Go back +baton rollback apps -s sandbox/);
  const nodes = await cluster.list("nodes");
  const [blocked, cordoned] = [first, second].map((name) => nodes.find(({ metadata }) => metadata.name === name));
  assert.equal(blocked.spec.unschedulable, undefined);
  assert.deepEqual(
    blocked.spec.taints.map(({ key }) => key),
    ["example.com/mine"],
  );
  assert.equal(blocked.metadata.labels["node.kubernetes.io/exclude-from-external-load-balancers"], undefined);
  assert.equal(cordoned.spec.unschedulable, true);
  await cluster.kubectl(["taint", "node", first, "example.com/mine-"]);
  await cluster.kubectl(["delete", "deployment/ledger", "pdb/ledger", "-n", NAMESPACE]);
  stack.set({ "nodePools.apps.upgradeSettings": undefined, waivers: undefined });
}

/** The control plane must log by AUDIT_POLICY, and have been upgraded once. */
export async function assertAddonsFollowedApiServers(scenario, oldMasters, upgradeBeganAt, handEdits = {}) {
  const { cluster } = scenario;
  const deletions = (await scenario.journalSince(upgradeBeganAt)).filter(
    ({ event, hostName }) => event === "deleted" && oldMasters.includes(hostName),
  );
  assert.equal(deletions.length, oldMasters.length);
  const lastOldServerGoneAt = Math.max(...deletions.map(({ time }) => Date.parse(time)));
  const masters = await scenario.machineNames("master-");
  const logs = await Promise.all(
    masters.map((master) => cluster.runOn(master, "#!/bin/sh\ncat /var/log/kubernetes/audit.log 2>/dev/null || true")),
  );
  const entries = logs
    .join("\n")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const writes = entries.filter(({ requestURI }) => !requestURI.includes("dryRun"));
  assert.deepEqual(
    writes.filter(({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp) < lastOldServerGoneAt),
    [],
  );
  for (const kind of ["daemonsets", "deployments"]) {
    for (const { metadata } of (await cluster.list(kind)).filter(
      ({ metadata }) => metadata.namespace === "kube-system",
    )) {
      // Baton changed it once in all, and that change is in a new control plane node's log.
      assert.equal(metadata.generation - (handEdits[metadata.name] ?? 0), 2, metadata.name);
      assert.ok(
        writes.some(({ objectRef }) => objectRef.name === metadata.name),
        `No new API server logged the change to ${metadata.name}.`,
      );
    }
  }
}

export async function assertRetryAfterIsHonoured(scenario) {
  await scenario.fault("errors", { status: 429, count: 4 });
  const since = Date.now();
  await scenario.stack.up();
  const requests = (await scenario.journalSince(since)).filter(({ caller }) => caller === "owner");
  const refused = requests.filter(({ status }) => status === 429);
  assert.ok(refused.length >= 4, `Only ${refused.length} requests were refused.`);
  for (const refusal of refused) {
    const again = requests
      .slice(requests.indexOf(refusal) + 1)
      .find(({ method, path }) => method === refusal.method && path === refusal.path);
    assert.ok(Date.parse(again.time) - Date.parse(refusal.time) >= 990, `${refusal.path} was asked again at once.`);
  }
}
