import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { observeCluster } from "../../../hooks/common/observe";
import { finalize } from "../../../hooks/steps/finalize";
import { changeOf, intentOf } from "../../../model/update/machine-changes";
import { SECOND } from "../../../model/util/time";
import { Case, OLD, QUICK } from "../../simulation/case";
import { aDaemonPod, aSpec, withPool } from "../../support/model";

const workers = (world) => [...world.instances.keys()];
const cordon = (world, name) => (world.nodes.get(name).cordoned = true);
const sized = (count, keys) => ({ ...QUICK, ...withPool({ count, ...keys }) });

function crashKubeProxyOn(world, names) {
  for (const name of names) world.addPod(name, aDaemonPod("kube-proxy", { ready: false, state: "CrashLoopBackOff" }));
}

async function update(world, keys) {
  await world.upToPools(keys);
  await world.fill("pool-apps");
}

describe("a node that has served", () => {
  test("stays when a paused roll goes on, though a DaemonSet now crashes on it", async () => {
    const world = new Case(withPool({ count: 10, ...OLD }));
    const keys = sized(10, { upgradeSettings: { maxSurge: 1 } });
    world.before("delete machine apps-bbbbb-7", () => (world.record = { ...world.record, pause: "someone" }));
    await assert.rejects(update(world, keys), { kind: "paused" });
    world.record = { ...world.record, pause: undefined };
    const before = workers(world);
    crashKubeProxyOn(
      world,
      before.filter((name) => name.startsWith("apps-ccccc")),
    );

    await assert.rejects(update(world, keys), { kind: "unhealthy-node", remedy: /baton replace apps-ccccc-0/ });

    assert.equal(before.length, 10);
    assert.deepEqual(workers(world), before);
  });

  test("stays when another is replaced while it is unwell", async () => {
    const world = new Case(withPool({ count: 4 }));
    const [replaced, ...others] = workers(world);
    world.record = { ...world.record, condemned: [replaced] };
    crashKubeProxyOn(world, others);
    await assert.rejects(update(world, sized(4)), { kind: "unhealthy-node" });
    assert.deepEqual(world.did("delete"), []);
  });

  test("may be a canary that was usable once, and is kept by a rerun that finds it sick", async () => {
    const world = new Case(withPool(OLD));
    world.interruptAt("mark");
    await assert.rejects(update(world, sized(2)), /interrupted/);
    crashKubeProxyOn(world, ["apps-ccccc-0"]);
    await assert.rejects(update(world, sized(2)), { kind: "unhealthy-node", message: /kube-proxy is not ready/ });
    assert.deepEqual(workers(world), ["apps-bbbbb-0", "apps-bbbbb-1", "apps-ccccc-0"]);
  });

  test("must run the DaemonSets of the old nodes, even in a rerun after the last of those has gone", async () => {
    const world = new Case(withPool({ count: 1, ...OLD }));
    for (const node of ["apps-bbbbb-0", "apps-ccccc-0"]) world.addPod(node, aDaemonPod("logs"));
    world.addons.logs = "the user's";
    world.pods.get("logs-x@apps-bbbbb-0").drainLabel = "skip";
    world.interruptAt("delete set");
    await assert.rejects(update(world, sized(1)), /interrupted/);
    world.addPod("apps-ccccc-0", aDaemonPod("logs", { ready: false, state: "CrashLoopBackOff" }));
    await assert.rejects(update(world, sized(1)), /DaemonSet kube-system\/logs is not ready/);
  });
});

describe("a scale-in", () => {
  for (const [what, prepare, leaving] of [
    ["the cordoned node", (world) => cordon(world, "apps-bbbbb-0"), "apps-bbbbb-0"],
    ["the empty node", (world) => world.pods.delete("web@apps-bbbbb-1"), "apps-bbbbb-1"],
    ["the newest, among equals", () => undefined, "apps-bbbbb-2"],
  ]) {
    test(`takes ${what}, as its preview says`, async () => {
      const world = new Case(withPool({ count: 3 }));
      for (const node of workers(world)) world.addPod(node, { name: "web" });
      prepare(world);
      const change = changeOf(intentOf(aSpec(sized(2)), {}, "next"), await observeCluster(world.context, world.record));
      await update(world, sized(2));
      assert.deepEqual(world.did("delete machine"), [`delete machine ${leaving}`]);
      assert.deepEqual(
        change.pools[0].leaving.map(({ name }) => name),
        [leaving],
      );
    });
  }

  test("that would leave only cordoned nodes deletes none", async () => {
    const world = new Case();
    for (const node of workers(world)) cordon(world, node);
    await assert.rejects(update(world, sized(1)), { kind: "cordoned-node" });
    assert.deepEqual(world.did("delete"), []);
  });
});

describe("a cordoned node", () => {
  test("is left alone by an update that has nothing to roll", async () => {
    const world = new Case(withPool({ count: 1 }));
    cordon(world, "apps-bbbbb-0");
    await update(world, sized(1));
    assert.deepEqual([world.did("delete"), world.did("capacity")], [[], []]);
  });

  test("goes first in a roll, once it has a successor", async () => {
    const world = new Case(withPool({ count: 3, ...OLD }));
    cordon(world, "apps-bbbbb-2");
    await update(world, sized(3, { upgradeSettings: { maxSurge: 1 } }));
    world.assertOrder("capacity", "delete machine apps-bbbbb-2", "delete machine apps-bbbbb-0");
  });

  test("is no successor to an old one", async () => {
    const world = new Case(withPool({ count: 2, ...OLD }));
    world.before("delete machine", () => cordon(world, "apps-ccccc-0"));
    await assert.rejects(update(world, sized(2, { upgradeSettings: { maxSurge: 1 } })), {
      kind: "cordoned-node",
      message: /^apps-ccccc-0 /,
    });
    assert.deepEqual(workers(world), ["apps-bbbbb-1", "apps-ccccc-0", "apps-ccccc-1"]);
  });

  test("does not keep its only sibling from being replaced", async () => {
    const world = new Case();
    cordon(world, "apps-bbbbb-0");
    world.record = { ...world.record, condemned: ["apps-bbbbb-1"] };
    await update(world, sized(2));
    assert.deepEqual(workers(world), ["apps-bbbbb-0", "apps-bbbbb-2"]);
  });
});

describe("a wrong tag", () => {
  const SPOILS = {
    "a scale set without the owner tag": (world) => delete world.scaleSets.get("apps-bbbbb").tags["baton-cluster"],
    "a control plane node without the owner tag": (world) =>
      delete world.vms.get("master-1-bbbbb").tags["baton-cluster"],
    "a scale set without the slot tag": (world) => delete world.scaleSets.get("apps-bbbbb").tags["baton-slot"],
    "a scale set in another slot": (world) => (world.scaleSets.get("apps-bbbbb").tags["baton-slot"] = "pool-other"),
    "a control plane node in another slot": (world) =>
      (world.vms.get("master-1-bbbbb").tags["baton-slot"] = "master-0"),
    "a stranger with the owner tag": (world) => world.addScaleSet("agents", ""),
  };
  const lost = (world) => [...world.did("delete"), ...world.did("remove member"), ...world.did("evict")];
  const refusal = {
    kind: "missing-tag",
    message: /az tag update --resource-id \S+ --operation \w+ --tags baton-cluster=/,
  };
  for (const [what, spoil] of Object.entries(SPOILS)) {
    test(`on ${what} stops an update before it begins`, async () => {
      const world = new Case();
      spoil(world);
      await assert.rejects(world.begin(), refusal);
      assert.deepEqual(world.log, []);
    });

    test(`on ${what} stops each later stage that would act on it`, async () => {
      const world = new Case(OLD);
      await world.begin(QUICK);
      spoil(world);
      await assert.rejects(world.fill("master-0"), refusal);
      await assert.rejects(world.fill("pool-apps"), refusal);
      await assert.rejects(finalize(world.context), refusal);
      assert.deepEqual(lost(world), []);
    });
  }
});

describe("a Node whose machine is in no list", () => {
  test("stays while its kubelet reports", async () => {
    const world = new Case();
    world.instances.delete("apps-bbbbb-1");
    await assert.rejects(world.begin(QUICK), { kind: "stray-node", message: /apps-bbbbb-1 still reports/ });
    assert.deepEqual(world.log, []);
  });

  test("goes once its kubelet is silent", async () => {
    const world = new Case();
    world.instances.delete("apps-bbbbb-1");
    world.clock.after(40 * SECOND, () => world.silence("apps-bbbbb-1"));
    await world.begin(QUICK);
    assert.deepEqual(world.log, ["delete node apps-bbbbb-1"]);
  });
});
