// Each seed is one upgrade, hit by one fault at one moment and rerun until it is done.
// SEEDS=7 replays a seed, and SEEDS=31-60 tries others.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { startWatcher } from "../../sandbox/harness/watcher";
import { awaitDeployment, deployWeb } from "../../sandbox/harness/workload";
import { NEW, Scenario } from "../support/scenario";

// Patches, because an upgrade between them can be made in both directions.
const VERSIONS = ["1.34.0", NEW];
const MOST_RUNS = 5;

/** A stage's name, the line that begins it, and the seconds after it within which the fault comes. */
const MOMENTS = [
  ["preflight", /preflight +saved snapshot/, 2],
  ["a control plane node's installation", /master-N +installing/, 2],
  ["a control plane node's join", /master-N +joining/, 15],
  ["a control plane node's removal", /master-N +draining/, 12],
  ["the node addons", /gate +every API server/, 10],
  ["a pool's growth", /apps +adding/, 6],
  ["a worker's drain", /apps +draining/, 5],
  ["finalizing", /apps +deleted .* \(2 of 2 old nodes\)/, 1],
];

const lose =
  (prefix) =>
  async (scenario, { draw, lost }) => {
    const names = await scenario.machineNames(prefix);
    const machine = names[draw("machine", names.length)];
    lost.push(machine);
    await scenario.fault(draw("how", 2) ? "power-off" : "delete", { machine });
  };
const errors =
  (status) =>
  (scenario, { draw }) =>
    scenario.fault("errors", { status, count: 2 + draw("count", 5) });

// Eleven, so that with eight moments the first 88 seeds are all different pairs.
const FAULTS = Object.entries({
  SIGINT: (_, { child }) => process.kill(-child.pid, "SIGINT"),
  "a control plane node lost": lose("master-"),
  "Azure 429": errors(429),
  SIGKILL: (_, { child }) => process.kill(-child.pid, "SIGKILL"),
  "a failed boot": (scenario) => scenario.fault("fail-boot"),
  "the API unreachable": async ({ sandbox, cluster }, { draw }) => {
    const rule = [
      "OUTPUT",
      "-d",
      new URL(JSON.parse(cluster.kubeconfig).clusters[0].cluster.server).hostname,
      "-j",
      "DROP",
    ];
    assert.equal((await sandbox.exec(["iptables", "-w", "-t", "raw", "-I", ...rule])).exitCode, 0);
    await setTimeout((10 + draw("outage", 25)) * 1000);
    assert.equal((await sandbox.exec(["iptables", "-w", "-t", "raw", "-D", ...rule])).exitCode, 0);
  },
  "Azure 409": errors(409),
  "a worker lost": lose("apps-"),
  "Azure 500": errors(500),
  "two SIGINTs": async (_, { child }) => {
    process.kill(-child.pid, "SIGINT");
    await setTimeout(100);
    child.kill("SIGINT");
  },
  "Azure throttling": (scenario) => scenario.fault("throttle"),
});

function seedsToRun() {
  return (process.env.SEEDS ?? "1-30").split(",").flatMap((part) => {
    const [first, last = first] = part.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

function trialOf(seed) {
  const draw = (what, below) => createHash("sha256").update(`${seed} ${what}`).digest().readUInt32BE() % below;
  const [stage, line, within] = MOMENTS[seed % MOMENTS.length];
  const [fault, inject] = FAULTS[seed % FAULTS.length];
  // One control plane node is the harder case for quorum, since etcd has two voters while it is replaced. But it cannot
  // lose one.
  const masters = fault === "a control plane node lost" || (/join|removal/.test(stage) && draw("masters", 2)) ? 3 : 1;
  const moment = new RegExp(line.source.replace("master-N", `master-${draw("slot", masters)}`));
  // A fault that comes during the pool's roll would find new control plane nodes no different from old ones.
  const rollsMasters = !line.source.startsWith("apps");
  return { seed, draw, stage, fault, inject, masters, moment, rollsMasters, delay: draw("delay", within * 1000) };
}

describe("the fault campaign", () => {
  const scenario = new Scenario("campaign");
  let [version, settled] = [VERSIONS[0], {}];
  let soundMasters = 0;
  after(() => scenario.stop());

  // A seed that fails may leave the cluster in any state, so the next one gets its own.
  const requireSoundCluster = async (masters) => {
    if (soundMasters === masters) return;
    const config = { "baton:upgradeSettings": { readyTimeoutInMinutes: 1.5 } };
    await scenario.start({ masters, version, kubernetesVersions: VERSIONS, config });
    await scenario.build();
    await deployWeb(scenario.cluster);
    settled = await scenario.countResources();
  };

  const trials = seedsToRun()
    .map(trialOf)
    .sort((a, b) => a.masters - b.masters);
  for (const { seed, draw, stage, fault, inject, masters, moment, rollsMasters, delay } of trials) {
    it(`seed ${seed}: ${fault} during ${stage}, with ${masters === 1 ? "one control plane node" : "three control plane nodes"}`, async (t) => {
      await requireSoundCluster(masters);
      soundMasters = 0;
      await awaitDeployment(scenario.cluster, "web");
      const [outdated, lost] = [await scenario.machineNames(rollsMasters ? "" : "apps-"), []];
      if (rollsMasters) version = VERSIONS.find((other) => other !== version);
      scenario.stack.set({
        kubernetesVersion: version,
        "nodePools.apps.files": { "/etc/seed": { content: `${seed}` } },
      });
      const stopWatching = await startWatcher(scenario.sandbox, scenario.cluster);

      let update = await scenario.upAndAt(moment, async (child) => {
        await setTimeout(delay);
        await inject(scenario, { child, draw, lost });
      });
      const stops = [];
      while (update.exitCode !== 0) {
        // When the program itself stops, the engine's events carry "error: " apart from the message.
        stops.push(/^(?:error: )?([\w-]+): .* stopped/m.exec(update.output)?.[1] ?? `exit ${update.exitCode}`);
        assert.ok(stops.length < MOST_RUNS, `Still not done after ${stops.join(", ")}:\n${update.output}`);
        await scenario.fault("clear");
        if (fault.includes("SIG")) await scenario.batonSays("recover");
        update = await scenario.stack.startUp().done;
      }
      await scenario.fault("clear");

      // The first exit 0 must already be the end.
      const { machines } = await scenario.assertHealthy(version, masters, 2);
      assert.deepEqual(
        machines.filter(({ name }) => outdated.includes(name)),
        [],
      );
      assert.deepEqual(await stopWatching(lost), []);
      assert.deepEqual(await scenario.countResources(), settled);
      assert.deepEqual(await scenario.stack.preview(), []);
      t.diagnostic(`done in run ${stops.length + 1}${stops.length > 0 ? `, after ${stops.join(", ")}` : ""}`);
      soundMasters = masters;
    });
  }
});
