// What an operator does between upgrades, and the check before each drain.
import assert from "node:assert/strict";
import { describe } from "node:test";
import { remove, replace } from "../../cli/marks";
import { pause } from "../../cli/pause";
import { MINUTE } from "../../model/util/time";
import { ACTIONS } from "../simulation/operator";
import { story } from "../support/upgrade-story";

const resize = (file) => (file.nodePools.apps.vmSize = "Standard_D2ds_v5");
const countOf = (count) => (file) => (file.nodePools.apps.count = count);
const pauseFor = (operator, reason) => operator.baton(0, (terminal) => pause(terminal, { reason }));

describe("beforeDrainCommand", () => {
  const check = (file) => (file.upgradeSettings.beforeDrainCommand = "./leave.sh");

  story("runs once for each node, before its cordon", {}, async ({ edit, upgrade, world, did }) => {
    const old = world.machines().map(({ name }) => name);
    edit(check);
    edit(
      (file) =>
        (Object.assign(file, { kubernetesVersion: "1.35.9" }).upgradeSettings.healthCheckCommand = "./smoke.sh"),
    );
    await upgrade(0);
    assert.equal(did("check before").length, old.length);
    for (const name of old) {
      const own = world.log.filter(
        (line) => line === `check before drain of ${name}` || RegExp(`^mark ${name} .*(cordon|exclude)`).test(line),
      );
      assert.match(own[0], /^check/);
    }
  });

  story(
    "stops the roll when it fails, and leaves that node alone",
    {},
    async ({ edit, upgrade, world, workers, did }) => {
      const [{ name }] = workers();
      world.faults.failingCheck = `before drain of ${name}`;
      edit(check);
      edit(resize);
      assert.match(
        await upgrade(1),
        RegExp(`before-drain: pool apps stopped[^]*failed for ${name}, which was not drained[^]*the shop is down`),
      );
      assert.deepEqual([did("evict"), did("delete machine"), world.nodes.get(name).hasDrainMarkers], [[], [], false]);
      world.faults.failingCheck = undefined;
      await upgrade(0);
    },
  );

  story("also guards the drains of baton rollback", {}, async ({ simulation, edit, operator, did, world }) => {
    edit(check);
    edit(resize);
    simulation.armed.push({ kind: "meanwhile", what: "pause", after: "delete machine", skip: 0, calls: 0, n: 0 });
    await operator.up();
    world.log.length = 0;
    assert.ok((await ACTIONS["roll back"](operator, 0)).succeeded);
    assert.ok(did("delete machine").length > 0);
    assert.equal(did("check before").length, did("delete machine").length);
  });
});

describe("a paused cluster", () => {
  story("says why, and refuses a reason that is too long", {}, async ({ edit, operator, world }) => {
    assert.match(
      (await pauseFor(operator, "x".repeat(201))).output,
      /--reason has 201 characters, but it may have 200/,
    );
    assert.equal(world.record.pause, undefined);
    await pauseFor(operator, "checkout is slow");
    await pauseFor(operator, undefined);
    edit(resize);
    for (const { output } of [await operator.up(), await ACTIONS.status(operator, 0)])
      assert.match(output, /paused by operator@laptop at \S+ \(checkout is slow\)/);
  });

  story(
    "takes a pulumi up that only raises a count, and stays paused",
    {},
    async ({ edit, operator, workers, world }) => {
      await pauseFor(operator, "a freeze");
      edit(countOf(6));
      const { succeeded, output } = await operator.up();
      assert.deepEqual([succeeded, workers().length], [true, 6], output);
      world.log.length = 0;
      const others = [
        countOf(5),
        resize,
        (file) => (file.nodePools.apps.nodeLabels = { a: "b" }),
        (file) => (file.tags = { a: "b" }),
        (file) => (file.controlPlane.count = 3),
      ];
      for (const [index, change] of others.entries()) {
        edit((file) => void [index > 0 && countOf(7)(file), change(file)]);
        assert.match((await operator.up()).output, /paused/, String(change));
        operator.stack.file = operator.files.pop();
      }
      assert.deepEqual(world.log, []);
    },
  );

  story("lets the autoscaler have more", { pool: { minCount: 2, maxCount: 4 } }, async ({ edit, operator, world }) => {
    await pauseFor(operator, undefined);
    edit((file) => (file.nodePools.apps.maxCount = 9));
    assert.ok((await operator.up()).succeeded);
    assert.equal([...world.scaleSets.values()][0].tags.max, "9");
  });

  for (const after of ["delete machine master", "delete machine apps"])
    story(
      `grows by baton upgrade, after a pause at "${after}"`,
      { masters: 3 },
      async ({ simulation, edit, upgrade, operator, workers, world, did }) => {
        edit((file) => (file.kubernetesVersion = "1.35.9"));
        simulation.armed.push({ kind: "meanwhile", what: "pause", after, skip: 0, calls: 0, n: 0 });
        await upgrade(3);
        await world.clock.sleep(MINUTE);
        world.log.length = 0;
        await upgrade(3);
        assert.deepEqual(world.log, []);
        edit(countOf(8));
        edit((file) => file.addons.push("shop"));
        assert.match(await upgrade(3), /has its further workers[^]*paused/);
        assert.deepEqual([workers().length, ["evict", "delete", "create", "addon"].flatMap(did)], [8, []]);
        await ACTIONS["clear the pause"](operator, 0);
        await upgrade(0);
      },
    );

  story(
    "keeps a broken machine for whoever examines it",
    {},
    async ({ simulation, edit, upgrade, operator, world }) => {
      await pauseFor(operator, undefined);
      simulation.fault("power off a worker", 0);
      await world.clock.sleep(10 * MINUTE);
      world.log.length = 0;
      edit(countOf(6));
      await upgrade(3);
      assert.deepEqual(world.log, []);
    },
  );
});

describe("a mark", () => {
  const mark = (operator, command, name, options = {}) =>
    operator.baton(0, (terminal) => command(terminal, name, options));

  story(
    "of baton remove picks the worker that a scale-in takes",
    {},
    async ({ edit, upgrade, operator, workers, did, world }) => {
      const [first, second] = workers().map(({ name }) => name);
      for (const name of [first, second.toUpperCase()])
        assert.match((await mark(operator, remove, name)).output, /lower baton:nodePools.apps.count/);
      await mark(operator, remove, first, { cancel: true });
      await upgrade(0);
      assert.deepEqual(world.log, []);
      assert.match((await ACTIONS.status(operator, 0)).output, RegExp(`goes first +${second}`));
      edit(countOf(3));
      await upgrade(0);
      assert.deepEqual([did("delete machine"), world.record.markedForRemoval], [[`delete machine ${second}`], []]);
    },
  );

  story("is refused for what it cannot apply to", {}, async ({ operator, world, workers }) => {
    assert.match((await mark(operator, remove, [...world.vms.keys()][0])).output, /not-a-worker/);
    assert.match(
      (await mark(operator, remove, "nobody")).output,
      /no-machine: No machine is named nobody. Name one of: /,
    );
    assert.match((await mark(operator, replace, workers()[0].name, { cancel: true })).output, /not-marked/);
  });

  story(
    "of baton replace can be withdrawn, until an update acts on it",
    {},
    async ({ upgrade, operator, workers, world, did }) => {
      const [{ name }] = workers();
      await mark(operator, replace, name);
      await mark(operator, replace, name, { cancel: true });
      await upgrade(0);
      assert.deepEqual(world.log, []);
      await mark(operator, replace, name);
      const late = world.clock.sleep(MINUTE / 6).then(() => mark(operator, replace, name, { cancel: true }));
      await upgrade(0);
      assert.match((await late).output, /update-running/);
      assert.deepEqual(did("delete machine"), [`delete machine ${name}`]);
    },
  );
});

story("baton status warns before etcd is full, and names its alarm", {}, async ({ operator, world }) => {
  const statusAt = (etcdSize, etcdAlarms = []) => (
    Object.assign(world.faults, { etcdSize, etcdAlarms }),
    ACTIONS.status(operator, 0)
  );
  assert.match((await statusAt(1600 * 2 ** 20)).output, /etcd +1600 of 2048 MB[^]*No action is needed/);
  assert.match(
    (await statusAt(1700 * 2 ** 20)).output,
    /Action is needed:\n.*holds 1700 of 2048 MB.*baton defragment -s prod/,
  );
  assert.match(
    (await statusAt(2 ** 31, ["memberID:1 alarm:NOSPACE"])).output,
    /alarm NOSPACE, and refuses writes. Run baton defragment -s prod/,
  );
});
