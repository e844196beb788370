// Labels, taints and annotations, changed on a pool that keeps its machines.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { finalize } from "../../../hooks/steps/finalize";
import { verify } from "../../../hooks/steps/verify";
import { describeTaint } from "../../../model/spec/node-settings";
import { SECOND } from "../../../model/util/time";
import { deploy, podsOf } from "../../simulation/applications";
import { Case, QUICK } from "../../simulation/case";
import { aPool } from "../../support/model";

const [FIRST, SECOND_NODE] = ["apps-bbbbb-0", "apps-bbbbb-1"];
const ROLE = "node-role.kubernetes.io/worker";
const keysWith = (pool) => ({ ...QUICK, nodePools: { apps: aPool(pool), web: aPool({ count: 1 }) } });

async function update(world, pool) {
  await world.upToPools(keysWith(pool));
  await world.rollPools();
  await finalize(world.context);
  await verify(world.context, world.spec);
}

function seenOn(world, name) {
  const { labels, annotations, taints } = world.nodes.get(name);
  return [labels, annotations, taints.map(describeTaint).sort()];
}

test("each change reaches every Node, leaves what others have set, and replaces no machine", async () => {
  const world = new Case(keysWith({ nodeLabels: { old: "1", tier: "a" }, nodeTaints: ["old:NoSchedule"] }));
  const theirs = { key: "theirs", effect: "NoSchedule" };
  world.changeNode(FIRST, { labels: { rack: "7" }, annotations: {}, taintsToAdd: [theirs], taintsToRemove: [] });
  await update(world, {
    nodeLabels: { tier: "b", [ROLE]: "" },
    nodeTaints: ["new:NoSchedule"],
    nodeAnnotations: { a: "b" },
  });
  const labels = { "baton/pool": "apps", tier: "b", [ROLE]: "" };
  assert.deepEqual(seenOn(world, FIRST), [
    { ...labels, rack: "7" },
    { a: "b" },
    ["new:NoSchedule", "theirs:NoSchedule"],
  ]);
  assert.deepEqual(seenOn(world, SECOND_NODE), [labels, { a: "b" }, ["new:NoSchedule"]]);
  assert.deepEqual(
    ["capacity", "delete", "evict", "change web"].flatMap((start) => world.did(start)),
    [],
  );

  world.startWorker(world.addInstance("apps-bbbbb").name);
  assert.deepEqual(seenOn(world, "apps-bbbbb-2"), seenOn(world, SECOND_NODE));
});

test("an evicting taint comes only once the node's pods have moved, and no application is down", async () => {
  const world = new Case(keysWith({}));
  deploy(world, "wiki", { nodes: [FIRST] });
  deploy(world, "shop", { replicas: 2, nodes: [FIRST, SECOND_NODE] });
  deploy(world, "stays", { nodes: [FIRST], pod: { tolerations: [{ key: "gpu", operator: "Exists" }] } });
  const fewest = [];
  world.observers.push(
    () =>
      void fewest.push(
        Math.min(...["wiki", "shop"].map((name) => podsOf(world, name).filter(({ ready }) => ready).length)),
      ),
  );
  await update(world, { nodeTaints: ["gpu:NoExecute"] });
  const places = (name) => podsOf(world, name).map(({ nodeName }) => nodeName);
  assert.deepEqual(["wiki", "shop", "stays"].map(places), [["web-bbbbb-0"], ["web-bbbbb-0", "web-bbbbb-0"], [FIRST]]);
  assert.deepEqual([world.did("taint kills"), Math.min(...fewest), world.markedNodes()], [[], 1, []]);
  assert.deepEqual(
    [FIRST, SECOND_NODE].map((name) => seenOn(world, name)[2]),
    Array(2).fill(["gpu:NoExecute"]),
  );
});

test("a budget that refuses keeps the taint off, and undoing the edit leaves nothing behind", async () => {
  const world = new Case(keysWith({}));
  deploy(world, "db", { kind: "StatefulSet", nodes: [FIRST] });
  world.budgets.push({ controller: "db", minAvailable: 1 });
  await assert.rejects(update(world, { nodeTaints: ["gpu:NoExecute"] }), /disruption budget db/);
  assert.deepEqual([seenOn(world, FIRST)[2], world.markedNodes()], [["gpu:PreferNoSchedule"], []]);
  await update(world, {});
  assert.deepEqual(
    [seenOn(world, FIRST)[2], seenOn(world, SECOND_NODE)[2], podsOf(world, "db")[0].nodeName],
    [[], [], FIRST],
  );
});

test("wherever each of several edits is cut short, the last one gives old and new Nodes just what it declares", async () => {
  const entries = (...keys) =>
    fc.dictionary(fc.constantFrom(...keys), fc.constantFrom("1", "2"), { noNullPrototype: true });
  const pool = fc.record(
    {
      nodeLabels: entries("a", "b", ROLE),
      nodeAnnotations: entries("c", "d"),
      nodeTaints: fc.subarray(["e=1:NoSchedule", "f:NoExecute", "f:PreferNoSchedule"]),
    },
    { noNullPrototype: true },
  );
  const cut = fc.constantFrom("script", `change ${FIRST}`, `change ${SECOND_NODE}`, "apply baton-node", "never");
  const property = fc.asyncProperty(fc.array(fc.tuple(pool, cut), { maxLength: 3 }), pool, async (edits, last) => {
    const world = new Case(keysWith({}));
    for (const [edit, moment] of edits) {
      world.interruptAt(moment);
      await update(world, edit).catch((thrown) => assert.match(thrown.message, /interrupted/));
      world.triggers = [];
      await world.clock.sleep(10 * SECOND);
    }
    await update(world, last);
    world.startWorker(world.addInstance("apps-bbbbb").name);
    const wanted = [{ ...last.nodeLabels, "baton/pool": "apps" }, last.nodeAnnotations, last.nodeTaints.toSorted()];
    for (const name of [FIRST, SECOND_NODE, "apps-bbbbb-2"]) assert.deepEqual(seenOn(world, name), wanted, name);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 60 });
});
