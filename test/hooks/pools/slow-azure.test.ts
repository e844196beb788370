// In a pool of a thousand nodes a reading takes seconds, and a deletion waits minutes for its turn.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Progress } from "../../../hooks/support/progress";
import { MINUTE, SECOND } from "../../../model/util/time";
import { Case, OLD } from "../../simulation/case";
import { withPool } from "../../support/model";

async function aRollOf(count) {
  const world = new Case(withPool({ count, ...OLD }));
  await world.upToPools(withPool({ count, upgradeSettings: { maxSurge: count } }));
  return world;
}

const oldWorkers = (world) => [...world.instances.keys()].filter((name) => name.startsWith("apps-bbbbb"));

test("a drain that begins during a reading is not held against the machine that is read for", async (t) => {
  const waiting = t.mock.method(Progress.prototype, "waiting");
  const world = await aRollOf(8);
  const { kubernetes, clock } = world.context;
  const [start, heldBack] = [world.startWorker.bind(world), []];
  world.startWorker = (name) => (/-[01]$/.test(name) ? start(name) : heldBack.push(name));
  world.context.kubernetes = {
    ...kubernetes,
    async listNodes() {
      const nodes = await kubernetes.listNodes();
      if (heldBack.length > 0) start(heldBack.shift());
      await clock.sleep(4 * SECOND);
      return nodes;
    },
  };

  await world.fill("pool-apps");

  const waits = waiting.mock.calls.map((call) => call.arguments[0]);
  assert.deepEqual([oldWorkers(world), waits.filter((text) => /may no longer go|Ready node/.test(text))], [[], []]);
});

async function losingASuccessorAfterALongWait(outage) {
  const world = await aRollOf(3);
  const successor = "apps-ccccc-0";
  world.before("delete machine", async () => {
    await world.clock.sleep(5 * MINUTE);
    world.silence(successor);
    world.clock.after(outage, () => {
      world.machine(successor).isKubeletDown = false;
      world.restartKubelet(successor);
    });
  });
  return world;
}

test("the wait for its turn does not use up a deletion's patience", async () => {
  const world = await losingASuccessorAfterALongWait(MINUTE);
  await world.fill("pool-apps");
  assert.deepEqual(oldWorkers(world), []);
});

test("an objection that lasts still ends the roll, and the old machines stay", async () => {
  const world = await losingASuccessorAfterALongWait(5 * MINUTE);
  await assert.rejects(world.fill("pool-apps"), { kind: "pool-size" });
  assert.deepEqual(oldWorkers(world), ["apps-bbbbb-1", "apps-bbbbb-2"]);
});

test("a slow deletion holds up no other, and only its own place in the surge", async () => {
  const world = new Case(withPool({ count: 6, ...OLD }));
  await world.upToPools(withPool({ count: 6, upgradeSettings: { maxSurge: 2 } }));
  world.faults.deletionTimeOf = (name) => (name === "apps-bbbbb-0" ? 20 * MINUTE : 5 * SECOND);
  let left;
  world.clock.after(19 * MINUTE, () => (left = oldWorkers(world)));
  await world.fill("pool-apps");
  assert.deepEqual([left, oldWorkers(world)], [["apps-bbbbb-0"], []]);
});

test("deletions are sent in turn, and none on a permit that has grown old", async () => {
  const world = await aRollOf(8);
  const { cloud, kubernetes, clock } = world.context;
  const [readAt, ages] = [new Map(), []];
  let [sending, most] = [0, 0];
  world.context.kubernetes = {
    ...kubernetes,
    listPodsOn: (name) => (readAt.set(name, clock.now()), kubernetes.listPodsOn(name)),
  };
  world.context.cloud = {
    ...cloud,
    async deleteInstance(instance, permit) {
      ages.push(clock.now() - readAt.get(instance.name));
      most = Math.max(most, ++sending);
      await clock.sleep(4 * SECOND);
      sending--;
      return cloud.deleteInstance(instance, permit);
    },
  };
  await world.fill("pool-apps");
  assert.deepEqual([most, ages.length, Math.max(...ages)], [1, 8, 4 * SECOND]);
});

test("a scale set gets no new capacity while one of its own instances is being deleted", async () => {
  const keys = withPool({ count: 3, upgradeSettings: { maxSurge: 2 } });
  const world = new Case(keys);
  world.record = { ...world.record, condemned: oldWorkers(world) };
  world.faults.deletionTimeOf = (name) => (name.endsWith("-0") ? 5 * SECOND : 3 * MINUTE);
  const deleting = [];
  world.observers.push((line) => {
    if (line.startsWith("capacity"))
      deleting.push([...world.instances.values()].some(({ state }) => state === "Deleting"));
  });
  await world.upToPools(keys);
  await world.fill("pool-apps");
  assert.deepEqual([new Set(deleting), deleting.length > 2], [new Set([false]), true]);
});
