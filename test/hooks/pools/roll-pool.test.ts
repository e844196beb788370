import assert from "node:assert/strict";
import { test } from "node:test";
import { finalize } from "../../../hooks/steps/finalize";
import { verify } from "../../../hooks/steps/verify";
import { tokenPath, tokenSecret } from "../../../model/boot/cluster-objects";
import { addonImages } from "../../../model/kubernetes/images";
import { bootstrapToken } from "../../../model/stored/keys";
import { MINUTE, SECOND } from "../../../model/util/time";
import { Case, OLD, QUICK } from "../../simulation/case";
import { aNode, aPool, withPool } from "../../support/model";

const OLD_WORKERS = ["apps-bbbbb-0", "apps-bbbbb-1", "apps-bbbbb-2"];
const NEW_WORKERS = ["apps-ccccc-0", "apps-ccccc-1", "apps-ccccc-2"];
const BUMPED = { ...QUICK, ...withPool({ count: 3 }) };
const workers = (world) => [...world.instances.keys()];
const tokenOf = (world, set) => tokenPath(bootstrapToken(world.context.keys, set));

async function beforeRoll() {
  const world = new Case(withPool({ count: 3, ...OLD }));
  for (const [index, node] of OLD_WORKERS.entries()) world.addPod(node, { name: `web-${index}` });
  await world.upToPools(BUMPED);
  return world;
}

test("a roll moves each pod once, within its budget, and ends as declared", async () => {
  const world = await beforeRoll();
  world.budgets.push({ controller: "web", minAvailable: 2 });
  await world.fill("pool-apps");
  assert.deepEqual(world.did("evict"), ["evict web-0", "evict web-1", "evict web-2"]);
  for (const [index, node] of OLD_WORKERS.entries()) {
    world.assertOrder("capacity apps-ccccc 1", `mark ${node} taint`, "evict");
    world.assertOrder(`evict web-${index}`, `delete machine ${node}`, `delete node ${node}`, "delete set apps-bbbbb");
  }
  await finalize(world.context);
  await verify(world.context, world.spec);
  assert.deepEqual(workers(world), NEW_WORKERS);
});

test("a scale set's token never expires, and goes with the set", async () => {
  const world = await beforeRoll();
  world.objects.set(tokenOf(world, "apps-bbbbb"), tokenSecret("id.secret", "apps-bbbbb", "workers").body);
  await world.fill("pool-apps");
  world.assertOrder("apply bootstrap-token", "capacity");
  assert.equal(world.objects.get(tokenOf(world, "apps-ccccc")).stringData.expiration, undefined);
  assert.equal(world.objects.has(tokenOf(world, "apps-bbbbb")), false);
});

test("a pool gets no machine newer than an API server", async () => {
  const world = new Case({ kubernetesVersion: "1.34.9" });
  await world.begin();
  await world.fill("master-0");
  await assert.rejects(world.fill("pool-apps"), { kind: "version-skew" });
  assert.deepEqual(world.did("capacity"), []);
});

test("a blocked drain deletes nothing and removes its drain markers, and a rerun keeps the canary", async () => {
  const world = await beforeRoll();
  world.budgets.push({ controller: "web", minAvailable: 3 });
  await assert.rejects(world.fill("pool-apps"), {
    kind: "drain-blocked",
    message: /apps-bbbbb-0.*shop\/web-0.*budget/,
  });
  assert.deepEqual([world.did("delete"), world.markedNodes()], [[], []]);
  world.budgets.pop();
  await world.upToPools(BUMPED);
  await world.fill("pool-apps", "ddddd");
  assert.deepEqual(workers(world), NEW_WORKERS);
});

for (const [what, faults, kind] of [
  ["fails to boot", { workersFailToBoot: true }, "boot-failed"],
  ["cannot run kube-proxy", { crashingPod: "kube-proxy" }, "unhealthy-successor"],
]) {
  test(`a canary that ${what} is deleted, its log kept, and the old nodes untouched`, async () => {
    const world = await beforeRoll();
    Object.assign(world.faults, faults);
    await assert.rejects(world.fill("pool-apps"), { kind });
    assert.deepEqual(workers(world), OLD_WORKERS);
    assert.equal(world.savedLogs.get("apps-ccccc-0"), "log of apps-ccccc-0");
    assert.doesNotMatch(world.log.join("\n"), /apps-bbbbb/);
  });
}

test("a Node without an instance does not stand in for an instance without a Node", async () => {
  const world = await beforeRoll();
  world.faults.workersNeverRegister = true;
  world.register({ name: "apps-ccccc-9", slot: "pool-apps", version: "1.35.9" });
  await assert.rejects(world.fill("pool-apps"), { message: /apps-ccccc-0 did not become healthy: it has no Node/ });
  assert.deepEqual([workers(world), world.did("evict")], [OLD_WORKERS, []]);
});

test("a worker with an old kubelet is replaced, though its scale set is current", async () => {
  const world = new Case();
  world.nodes.get("apps-bbbbb-0").kubeletVersion = "1.35.8";
  await world.upToPools();
  await world.fill("pool-apps");
  world.assertOrder("capacity apps-bbbbb 3", "delete machine apps-bbbbb-0");
  assert.deepEqual(workers(world), ["apps-bbbbb-1", "apps-bbbbb-2"]);
});

test("a capacity is never sent that is below the live one, even if no list shows that yet", async () => {
  const world = new Case();
  await world.upToPools({ ...QUICK, ...withPool({ count: 3 }) });
  await world.clock.sleep(MINUTE);
  world.faults.listLag = 30 * SECOND;
  for (let added = 0; added < 3; added++) world.startWorker(world.addInstance("apps-bbbbb").name);
  await world.fill("pool-apps");
  assert.deepEqual([world.instances.size, world.did("lose"), world.did("capacity")], [3, [], []]);
});

test("a slow boot holds up neither the next order nor the other nodes", async () => {
  const world = new Case(withPool({ count: 8, ...OLD }));
  await world.upToPools({ ...QUICK, ...withPool({ count: 8, upgradeSettings: { maxSurge: 3 } }) });
  world.faults.bootTimeOf = (name) => (name === "apps-ccccc-1" ? 600_000 : 20_000);

  await world.fill("pool-apps");

  const said = (text) => world.lines.findIndex((line) => line.includes(text));
  assert.ok(
    said("7 of 8 old nodes") >= 0 && said("7 of 8 old nodes") < said("apps-ccccc-1 is healthy"),
    world.lines.join("\n"),
  );
  assert.deepEqual([world.instances.size, world.did("lose")], [8, []]);
});

test("finalize drains and deletes a removed pool", async () => {
  const world = new Case({ nodePools: { apps: aPool(), batch: aPool() } });
  world.addPod("batch-bbbbb-1");
  await world.upToPools();
  await finalize(world.context);
  world.assertOrder("evict web-1", "delete machine batch-bbbbb-1", "delete set batch-bbbbb");
  assert.deepEqual(workers(world), OLD_WORKERS.slice(0, 2));
  assert.deepEqual([world.record.run.stage, world.record.tickets["pool-batch"]], ["settled", undefined]);
});

test("finalize takes off the tags that it applied before, and leaves those of others", async () => {
  const world = new Case();
  const resources = [...world.vms.values(), ...world.scaleSets.values()];
  for (const resource of resources) resource.tags.policy = "theirs";
  for (const tags of [{ team: "shop", cost: "1" }, { cost: "2" }]) {
    await world.upToPools({ tags });
    await finalize(world.context);
    for (const resource of resources)
      assert.deepEqual(resource.tags, {
        ...world.tagsFor(resource.slot, resource.tags["baton-revision"]),
        policy: "theirs",
        ...tags,
      });
  }
});

for (const [what, spoil, message] of [
  [
    "an old addon",
    (world) => (world.addons["kube-proxy"] = addonImages("1.35.8")["kube-proxy"]),
    /addon kube-proxy runs .*v1\.35\.8/,
  ],
  ["an old kubelet", (world) => (world.nodes.get("apps-bbbbb-1").kubeletVersion = "1.35.8"), /kubelet runs 1\.35\.8/],
  ["a stray Node", (world) => world.nodes.set("lost", aNode({ name: "lost", pool: "apps" })), /lost has no machine/],
]) {
  test(`verify fails on ${what}`, async () => {
    const world = new Case();
    spoil(world);
    await assert.rejects(verify(world.context, world.spec), { kind: "not-as-declared", message });
  });
}
