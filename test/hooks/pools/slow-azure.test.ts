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
