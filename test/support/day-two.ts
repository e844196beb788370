// Watching, the journal and the commands of every day, on a real cluster.
import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeData } from "../../sandbox/harness/workload";
import { collect } from "../../sandbox/support/processes";
import { untilItPasses } from "./scenario";

export const runsOf = async (scenario) => JSON.parse(await scenario.batonSays("history", "--json")).runs;

/** Runs `baton status --watch` as another computer would: from a checkout of its own, and under another host name. */
export async function watchFromElsewhere({ sandbox, folder }) {
  const checkout = sandbox.layout.path("second-checkout");
  for (const name of ["Pulumi.yaml", "Pulumi.sandbox.yaml", "package.json"])
    cpSync(join(folder, name), join(checkout, name));
  if (!existsSync(join(checkout, "node_modules")))
    symlinkSync(join(folder, "node_modules"), join(checkout, "node_modules"));
  const script = 'hostname on-call && cd "$0" && exec baton status --watch --stack sandbox';
  return sandbox.exec(["unshare", "--uts", "sh", "-c", script, checkout]);
}

/**
 * Watches with kubectl, and knows nothing of Baton. The function that stops it gives each pod that the Eviction API has
 * marked, but those of DaemonSets, as "namespace/name uid".
 */
export function watchEvictions({ cluster }) {
  const columns = `{.metadata.namespace}/{.metadata.name} {.metadata.uid}|{.metadata.ownerReferences[0].kind}|{.status.conditions[*].reason}{"\\n"}`;
  const evicted = new Set();
  const onLine = (line) => {
    const [pod, owner, reasons = ""] = line.split("|");
    if (owner !== "DaemonSet" && reasons.includes("EvictionByEvictionAPI")) evicted.add(pod);
  };
  let [child, isStopped] = [undefined, false];
  // A watch ends with its API server.
  const keepWatching = async () => {
    while (!isStopped) {
      child = cluster.startKubectl(["get", "pods", "--all-namespaces", "--watch", "-o", `jsonpath=${columns}`]);
      await collect(child, { onLine });
    }
  };
  const watching = keepWatching();
  return async () => {
    isStopped = true;
    child.kill();
    await watching;
    return [...evicted].sort();
  };
}

export const podsIn = (...runs) => runs.flatMap(({ pods }) => pods.map(({ name, uid }) => `${name} ${uid}`)).sort();

/** Has each event and each drain noted in a file. The function that it gives checks those against a run of the journal. */
export function noteEvents({ stack, folder }) {
  stack.set({
    "upgradeSettings.eventCommand": "cat >>events.jsonl",
    "upgradeSettings.beforeDrainCommand": `kubectl get node "$BATON_NODE" -o 'jsonpath={.metadata.name} {.spec.unschedulable}{"\\n"}' >>drains`,
  });
  const linesOf = (name) => readFileSync(join(folder, name), "utf8").split("\n").slice(0, -1);
  return async (run) => {
    const events = await untilItPasses(async () => {
      const got = linesOf("events.jsonl")
        .map((line) => JSON.parse(line))
        .filter((event) => event.run === run.id);
      assert.deepEqual([got[0].phase, got.at(-1).phase, got.at(-1).outcome], ["began", "ended", run.outcome]);
      return got;
    }, 30);
    const told = events.filter(({ type }) => type === "pod").map(({ pod }) => pod.uid);
    const known = [...run.pods, ...run.daemonSetPods].filter(({ isInferred }) => !isInferred).map(({ uid }) => uid);
    assert.deepEqual(
      known.filter((uid) => !told.includes(uid)),
      [],
    );
    const drained = run.machines.filter(({ times }) => times.draining).map(({ name }) => `${name} `);
    assert.deepEqual(
      drained.filter((line) => !linesOf("drains").includes(line)),
      [],
    );
    return events;
  };
}

export async function assertKubernetesEventsSayWhy({ cluster }, run, why) {
  const events = (await cluster.list("events")).filter(({ source }) => source?.component === "baton");
  const messageFor = (uid, reason) =>
    events.find((event) => event.involvedObject.uid === uid && event.reason === reason)?.message;
  assert.ok(run.pods.length > 0);
  for (const { name, uid } of run.pods) assert.match(messageFor(uid, "Evicted") ?? name, why);
  for (const { name } of run.machines.filter(({ times }) => times.draining))
    assert.match(messageFor(name, "Draining") ?? name, why);
}

export async function assertMachineCanBeExamined(scenario, machine) {
  const { exitCode, stdout, stderr } = await scenario.baton(
    "run",
    machine,
    "--",
    "sh",
    "-c",
    'hostname; echo "$0" >&2; exit 7',
    "it's",
  );
  assert.deepEqual([exitCode, stdout.toLowerCase()], [1, `${machine}\n`], stderr);
  assert.match(stderr, /^it's\n[^]*command-failed: .* exited with 7/m);
  assert.match(await scenario.batonSays("logs", machine, "--unit", "kubelet"), /kubelet\[\d+\]: /);
}

/** With a home folder of its own, whose kubeconfig has another cluster in it. */
export async function assertMergedKubeconfigRenews({ sandbox }) {
  const home = sandbox.layout.path("home");
  const env = { HOME: home, KUBECONFIG: sandbox.layout.path("merged") };
  writeFileSync(env.KUBECONFIG, "# mine\nclusters: [{ name: other, cluster: { server: 'https://127.0.0.1:1' } }]\n");
  const run = async (script, more = {}) => {
    const { exitCode, stdout, stderr } = await sandbox.exec(["sh", "-c", script], { env: { ...env, ...more } });
    return exitCode === 0 ? stdout : `exit ${exitCode}: ${stderr}`;
  };
  assert.match(await run("baton kubeconfig --merge"), /has the context sandbox/);
  const text = readFileSync(env.KUBECONFIG, "utf8");
  assert.deepEqual([/^# mine\n[^]*name: other/.test(text), text.includes("key-data")], [true, false]);
  const cache = join(home, ".kube/cache/baton");
  assert.deepEqual(
    readdirSync(cache).map((name) => statSync(join(cache, name)).mode & 0o777),
    [0o600],
  );
  const [ask, withoutStack] = ["cd / && kubectl auth can-i delete nodes", { PULUMI_CONFIG_PASSPHRASE: "wrong" }];
  assert.equal(await run(ask, withoutStack), "yes\n");
  rmSync(cache, { recursive: true });
  assert.match(await run(ask, withoutStack), /not-renewed: .*baton status -s sandbox/s);
  assert.equal(await run(ask), "yes\n");
}

export async function assertFleetHasARowForEach(scenario, version) {
  const file = join(scenario.folder, "Pulumi.lost.yaml");
  writeFileSync(file, "config: {}\n");
  const { exitCode, stdout } = await scenario.baton("status", "--all");
  rmSync(file);
  assert.equal(exitCode, 1);
  assert.match(stdout, /^lost +unreachable .*no stack named/m);
  assert.match(
    stdout,
    RegExp(`^sandbox +${version} +healthy (\\d)/\\1 +(passed|\\d+ days) +36\\d days +\\d+ \\w+ old`, "m"),
  );
}

const RAISE_ALARM = `#!/bin/bash
set -e
cd /etc/kubernetes/pki/etcd
etcd() { curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key -d "$2" "https://127.0.0.1:2379/v3/maintenance/$1"; }
member=$(etcd status '{}' | grep -o '"member_id": *"[0-9]*"' | grep -o '[0-9]*')
etcd alarm '{"action": "ACTIVATE", "alarm": "NOSPACE", "memberID": "'"$member"'"}'
`;

export async function raiseAlarm(scenario) {
  await scenario.cluster.runOn((await scenario.machineNames("master-"))[0], RAISE_ALARM);
  await assert.rejects(writeData(scenario.cluster), /database space exceeded/);
}
