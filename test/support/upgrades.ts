// Runs `baton upgrade` and `baton repair` on a real cluster, for the scenarios and for the long suite.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { startTraffic } from "../../sandbox/harness/traffic";
import { NAMESPACE } from "../../sandbox/harness/workload";
import { collect } from "../../sandbox/support/processes";
import { cachedOn } from "./applications";
import { withApplications } from "./application-rolls";

const HOUR = 3_600_000;

/** Gives all that it printed. With `killAt`, it and its children are killed at the first line that matches. */
export async function upgrade({ sandbox }, status, { killAt = undefined, flags = [] } = {}) {
  const child = sandbox.spawn(["baton", "upgrade", "--yes", ...flags], { detached: true });
  let isKilled = false;
  const onLine = (line) => {
    if (isKilled || !killAt?.test(line)) return;
    isKilled = true;
    process.kill(-child.pid, "SIGKILL");
  };
  const { exitCode, stdout, stderr } = await collect(child, { onLine });
  assert.equal(isKilled ? "killed" : exitCode, status, stdout + stderr);
  return stdout + stderr;
}

/** A daily window that opened an hour ago, and closes in this many seconds. Below zero, it has closed. */
export function setWindow({ stack }, seconds) {
  const opensAt = Math.floor(Date.now() / 60_000) * 60_000 - HOUR;
  const durationInHours = (Date.now() + seconds * 1000 - opensAt) / HOUR;
  const startTime = new Date(opensAt).toISOString().slice(11, 16);
  stack.set({ maintenanceWindows: { nightly: { startTime, durationInHours } } });
}

export async function assertNoRequestFails({ sandbox, cluster }, services, work, report = console.log) {
  const stop = await startTraffic(sandbox, cluster, services);
  let tally;
  await work().finally(async () => (tally = await stop()));
  const tallies = Object.entries({ api: tally.api, ...tally.services });
  report(tallies.map(([name, { sent, failures }]) => `${name}: ${failures.length} of ${sent} failed`).join("; "));
  for (const [name, { sent, failures }] of tallies) {
    assert.deepEqual(failures, [], name);
    assert.ok(sent > 100, `Only ${sent} requests went to ${name}.`);
  }
}

/** Creates ConfigMaps one after another. The function that stops it checks that each acknowledged one is there. */
export function startWrites({ cluster }) {
  const [written, prefix] = [[], `write-${Date.now()}`];
  let isStopped = false;
  const writing = (async () => {
    for (let index = 0; !isStopped; index++, await setTimeout(3000)) {
      const name = `${prefix}-${index}`;
      await cluster.kubectl(["create", "configmap", name, "-n", NAMESPACE]).then(
        () => written.push(name),
        () => undefined,
      );
    }
  })();
  return async () => {
    isStopped = true;
    await writing;
    const names = new Set((await cluster.list("configmaps")).map(({ metadata }) => metadata.name));
    assert.deepEqual(
      written.filter((name) => !names.has(name)),
      [],
    );
    return written.length;
  };
}

/** What each control plane node runs, and what its three programs say that they emulate. */
export async function assertEmulates(scenario, binary, emulated) {
  const { cluster } = scenario;
  const minor = emulated.replace(/\.\d+$/, "");
  for (const master of await scenario.machineNames("master-")) {
    const ask = "kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /version";
    const answer = JSON.parse(await cluster.runOn(master, `#!/bin/sh\n${ask}`));
    assert.deepEqual([answer.gitVersion, `1.${answer.emulationMinor}`], [`v${binary}`, minor]);
    const words = await cluster.runOn(master, "#!/bin/sh\ncat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n'");
    assert.equal(words.split("\n").filter((word) => word === `--emulated-version=${minor}`).length, 3);
  }
  const machines = await cluster.machines();
  assert.deepEqual([...new Set(machines.map(({ kubelet, healthy }) => healthy && kubelet))], [emulated]);
  assert.match(
    await cluster.kubectl(["get", "daemonset/kube-proxy", "-n", "kube-system", "-o", "wide"]),
    new RegExp(`:v${emulated} `),
  );
}

/** Every machine boots the same image in the sandbox, so an application that crashes on new nodes plays the bad one. */
export async function assertBadImageRollsBack(scenario, nodeImage, services = []) {
  const old = await scenario.machineNames("apps-");
  await withApplications(scenario, [cachedOn(old)], async (pods) => {
    await pods.awaitReady({ cached: 2 });
    const upgradeSettings = { onFailure: "rollBack", workloadTimeoutInMinutes: 0.5, maxSurge: 1 };
    scenario.stack.set({ "nodePools.apps.nodeImage": nodeImage, "nodePools.apps.upgradeSettings": upgradeSettings });
    const fail = async () => {
      const output = await upgrade(scenario, 1);
      assert.match(
        output,
        /workload-unhealthy: pool apps stopped[^]*Pool apps is back on apps-[^]*baton upgrade --retry/,
      );
    };
    await (services.length > 0 ? assertNoRequestFails(scenario, services, fail) : fail());
    assert.deepEqual(await scenario.machineNames("apps-"), old);
    assert.ok(pods.fewest.get("cached") >= 1);
    await pods.awaitReady({ cached: 2 });
    assert.ok((await scenario.cluster.machines()).every(({ healthy }) => healthy));

    const since = Date.now();
    assert.match(await upgrade(scenario, 1), /rolled-back: Pool apps was rolled back from these same settings/);
    assert.deepEqual(await scenario.writesSince(since), []);
  });
}
