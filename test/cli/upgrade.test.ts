// `baton upgrade` and `baton repair`, in the simulation's world and under its checkers.
import assert from "node:assert/strict";
import { describe } from "node:test";
import { MINUTE } from "../../model/util/time";
import { ACTIONS } from "../simulation/operator";
import { awaitWindow, VERSIONS, WINDOWS } from "../simulation/timer";
import { story } from "../support/upgrade-story";

const SMALL = "Standard_D2ds_v5";

const toTheNewest = (file) => Object.assign(file, { kubernetesVersion: "1.37.2", upgradePath: VERSIONS });
const resize = (file) => (file.nodePools.apps.vmSize = SMALL);
const taggedIn = (world) => [...world.scaleSets.values()].filter(({ tags }) => tags["cluster-autoscaler-enabled"]);

describe("several minor versions", () => {
  story(
    "replace each worker once, and the control plane at each version",
    { masters: 3 },
    async ({ edit, upgrade, did }) => {
      edit(toTheNewest);
      assert.match(await upgrade(0), /2 stages to go[^]*1 stage to go[^]*The stack file is reached/);
      assert.deepEqual(
        [did("create master").length, did("create apps").length, did("delete machine apps").length],
        [9, 1, 4],
      );
      assert.deepEqual(
        did("addon kube-proxy").map((line) => line.split(":v")[1]),
        ["1.35.9", "1.36.6", "1.37.2"],
      );
    },
  );

  story(
    "finish a stage that was killed before its addons, and only then go on",
    {},
    async ({ simulation, edit, upgrade, operator, did }) => {
      edit(toTheNewest);
      simulation.armed.push({ kind: "during", what: "kill a hook", n: 0, after: "delete node", skip: 0, calls: 0 });
      await upgrade(1);
      await ACTIONS.recover(operator, 0);
      await upgrade(0);
      assert.deepEqual([did("addon kube-proxy").length, did("create master").length], [3, 3]);
    },
  );

  story("exit 3 at a pause", {}, async ({ simulation, edit, upgrade, operator }) => {
    edit(toTheNewest);
    simulation.armed.push({ kind: "meanwhile", what: "pause", n: 0, after: "run kubeadm", skip: 0, calls: 0 });
    assert.match(await upgrade(3), /the cluster is paused/);
    await upgrade(3);
    await ACTIONS["clear the pause"](operator, 0);
    await upgrade(0);
  });
});

describe("a window", () => {
  const keys = { maintenanceWindows: WINDOWS };

  story(
    "cuts a roll, whose old scale set is then autoscaled, and the next keeps the new size",
    { ...keys, pool: { minCount: 4, maxCount: 8 } },
    async ({ simulation, world, edit, upgrade, workers }) => {
      const [old] = world.scaleSets.keys();
      edit(resize);
      await awaitWindow(world, 8 * MINUTE);
      assert.match(await upgrade(3), /window-closed: pool apps stopped/);
      const fresh = workers().filter(({ size }) => size === SMALL).length;
      assert.ok(fresh > 0 && fresh < 4, `${fresh} new workers`);
      assert.equal(workers().length, 4);
      assert.deepEqual(
        taggedIn(world).map(({ name, tags }) => [name, tags.min, tags.max]),
        [[old, String(4 - fresh), String(8 - fresh)]],
      );

      simulation.fault("scale a set out", 0);
      await awaitWindow(world);
      await upgrade(0);
      assert.equal(workers().length, 5);
    },
  );

  story(
    "begins no round that is unlikely to end in it, going by the rounds so far",
    keys,
    async ({ world, edit, upgrade, workers }) => {
      edit(resize);
      world.faults.bootTimeOf = () => 12 * MINUTE;
      await awaitWindow(world, 22 * MINUTE);
      const closesAt = world.clock.now() + 22 * MINUTE;
      await upgrade(3);
      assert.ok(world.clock.now() < closesAt);
      assert.deepEqual([workers().length, workers().filter(({ size }) => size === SMALL).length], [4, 1]);
    },
  );

  story(
    "gives up a blocked drain when it closes, and drains nothing until the next",
    keys,
    async ({ simulation, world, edit, upgrade, workers }) => {
      edit(resize);
      await awaitWindow(world, 8 * MINUTE);
      simulation.armed.push({ kind: "during", what: "block drains", n: 0, after: "capacity", skip: 0, calls: 0 });
      const closesAt = world.clock.now() + 8 * MINUTE;
      await upgrade(3);
      assert.ok(world.clock.now() - closesAt < MINUTE);
      assert.deepEqual([workers().length, [...world.nodes.values()].filter((node) => node.hasDrainMarkers)], [5, []]);
      simulation.fault("lift the faults");
      world.log.length = 0;
      await upgrade(3);
      assert.deepEqual(world.log, []);
    },
  );

  story(
    "stops between two control plane nodes, keeps the addons, and repairs at the newer version",
    { ...keys, masters: 3 },
    async ({ world, operator, edit, upgrade, did }) => {
      const versions = () => [...world.vms.values()].map(({ version }) => version).sort();
      world.record = { ...world.record, pace: { masters: 10 * MINUTE } };
      edit((file) => (file.kubernetesVersion = "1.35.9"));
      await awaitWindow(world, 10.2 * MINUTE);
      world.observers.push(
        (line) =>
          line.startsWith("run install") &&
          versions().length === 4 &&
          !did("run stop").length &&
          world.clock.sleep(9 * MINUTE),
      );
      await upgrade(3);
      assert.deepEqual([versions(), did("addon")], [["1.34.12", "1.34.12", "1.35.9"], []]);

      world.powerOff([...world.vms.values()].find(({ slot }) => slot === "master-2").name);
      await world.clock.sleep(10 * MINUTE);
      assert.ok((await operator.repair()).succeeded);
      assert.deepEqual([versions(), did("addon")], [["1.34.12", "1.35.9", "1.35.9"], []]);
      await awaitWindow(world);
      await upgrade(0);
      assert.equal(did("create master").length, 3);
    },
  );

  story(
    "leaves the night's failure for baton status, however often the timer runs by day",
    keys,
    async ({ simulation, world, operator, edit, upgrade }) => {
      edit(resize);
      await awaitWindow(world);
      simulation.fault("fail boots", 0);
      await upgrade(1);
      await world.clock.sleep(60 * MINUTE);
      await upgrade(3);
      await upgrade(3);
      assert.match((await ACTIONS.status(operator, 0)).output, /Action is needed:\n +boot-failed: pool apps stopped/);
    },
  );
});

describe("between two windows", () => {
  story(
    "a marked control plane node is rebuilt at the running version, even if it is the only one",
    { maintenanceWindows: WINDOWS },
    async ({ world, operator, edit, upgrade, did }) => {
      edit((file) => (file.kubernetesVersion = "1.35.9"));
      await ACTIONS.replace(operator, 0);
      await upgrade(3);
      assert.deepEqual(
        [did("create master").length, [...world.vms.values()].map(({ version }) => version)],
        [1, ["1.34.12"]],
      );
    },
  );

  story(
    "a pool that a person rolls back is not rolled again by the timer",
    { maintenanceWindows: WINDOWS },
    async ({ world, operator, edit, upgrade, workers }) => {
      edit(resize);
      await awaitWindow(world, 8 * MINUTE);
      await upgrade(3);
      assert.ok((await ACTIONS["roll back"](operator, 0)).succeeded);
      await awaitWindow(world);
      assert.match(await upgrade(1), /rolled-back: /);
      assert.ok(workers().every(({ size }) => size !== SMALL));
      assert.ok((await operator.up()).succeeded);
    },
  );
});

describe("a repair", () => {
  story(
    "of a worker needs no update, and leaves the stack up to date",
    {},
    async ({ world, operator, edit, workers, did }) => {
      edit((file) => (file.kubernetesVersion = "not a version"));
      assert.match((await operator.repair()).output, /No machine is broken/);
      assert.deepEqual(world.log, []);
      world.powerOff(workers()[0].name);
      world.destroy(workers()[1].name);
      await world.clock.sleep(10 * MINUTE);
      assert.match((await operator.repair()).output, /powered off[^]*lacks 1 machine[^]*The repair is done/);
      assert.deepEqual([workers().length, did("create")], [4, []]);
      operator.stack.file = operator.files.pop();
      world.log.length = 0;
      assert.deepEqual([(await operator.up()).succeeded, world.log], [true, []]);
    },
  );

  story(
    "of a control plane node leaves out an upgrade, a pool and an addon that wait",
    { masters: 3 },
    async ({ world, operator, edit, did }) => {
      edit((file) => {
        toTheNewest(file).nodePools = { batch: { vmSize: SMALL, count: 1 } };
        file.addons.push("shop");
      });
      world.destroy([...world.vms.keys()][1]);
      await world.clock.sleep(10 * MINUTE);
      assert.ok((await operator.repair()).succeeded);
      assert.deepEqual([did("create").length, did("addon"), did("delete machine apps")], [1, [], []]);
      assert.deepEqual([...new Set(world.machines().map(({ version }) => version))], ["1.34.12"]);
      operator.stack.file = operator.files.pop();
      world.log.length = 0;
      assert.deepEqual([(await operator.up()).succeeded, world.log], [true, []]);
    },
  );

  story(
    "fails, and deletes nothing, if the cluster is paused or a pool is down together",
    {},
    async ({ simulation, world, operator, workers, did }) => {
      simulation.fault("stop the kubelets of a pool", 0);
      await world.clock.sleep(10 * MINUTE);
      assert.match((await operator.repair()).output, /are down together[^]*exit 1/);
      simulation.fault("lift the faults");
      world.powerOff(workers()[0].name);
      await ACTIONS.pause(operator, 0);
      assert.match((await operator.repair()).output, /error: paused/);
      assert.deepEqual(did("delete"), []);
    },
  );
});

describe("a pool with onFailure: rollBack", () => {
  const pool = { count: 3, upgradeSettings: { maxSurge: 1, onFailure: "rollBack", healthCheckCommand: "./smoke.sh" } };
  for (const [what, fault, n, kind] of [
    ["a machine fails to boot", "fail boots", 0, "boot-failed"],
    ["a workload does not come back", "make new nodes unfit for an application", 0, "canary-failed|workload-unhealthy"],
    ["the canary's health check fails", "fail the health check", 1, "health-check"],
    ["the health check fails after the last old node has gone", "fail the health check", 2, "health-check"],
  ])
    story(
      `goes back if ${what}, and is tried again only when told to`,
      { pool },
      async ({ simulation, world, operator, edit, upgrade, workers }) => {
        const [old] = world.scaleSets.keys();
        edit(resize);
        simulation.fault(fault, n);
        assert.match(
          await upgrade(1),
          new RegExp(`error: (${kind}): [^]*Pool apps is back on ${old}[^]*baton upgrade --retry`),
        );
        assert.deepEqual([[...world.scaleSets.keys()], workers().length], [[old], 3]);
        world.log.length = 0;
        assert.match(await upgrade(1), /rolled-back: /);
        assert.match((await operator.up()).output, /rolled-back: /);
        assert.deepEqual(world.log, []);
        simulation.fault("lift the faults");
        await upgrade(0, { retry: true });
      },
    );

  story("takes up another edit at once", { pool }, async ({ simulation, edit, upgrade }) => {
    edit(resize);
    simulation.fault("fail boots", 0);
    await upgrade(1);
    simulation.fault("lift the faults");
    edit((file) => (file.nodePools.apps.vmSize = "Standard_D8ds_v5"));
    await upgrade(0);
  });
});

story(
  "with no surge, blocked drains leave the old nodes open to the pods that were evicted",
  { pool: { count: 4, upgradeSettings: { maxSurge: 0, maxUnavailable: 1, drainTimeoutInMinutes: 1 } } },
  async ({ simulation, edit, upgrade }) => {
    edit(resize);
    simulation.armed.push({ kind: "during", what: "block drains", n: 0, after: "create", skip: 0, calls: 0 });
    assert.match(
      await upgrade(1),
      /drain-blocked: pool apps stopped\. (Every application is serving|The cluster is serving)/,
    );
  },
);
