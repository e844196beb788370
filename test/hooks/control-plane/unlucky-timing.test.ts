import assert from "node:assert/strict";
import { test } from "node:test";
import { withLock } from "../../../hooks/common/lock";
import { observeCluster } from "../../../hooks/common/observe";
import { readCluster } from "../../../hooks/common/reading";
import { explainFailure } from "../../../hooks/explain";
import { Failure } from "../../../hooks/support/failure";
import { NOT_SEEN } from "../../../model/util/seen";
import { MINUTE } from "../../../model/util/time";
import { Case, OLD, QUICK } from "../../simulation/case";
import { withPool } from "../../support/model";

const ONE = { ...QUICK, controlPlane: { count: 1 } };

test("the last API server is not stopped when the successor's has failed during the drain", async () => {
  const world = new Case({ ...OLD, ...ONE });
  await world.begin(ONE);
  world.addPod("master-0-bbbbb");
  world.before("evict", () => world.stopApiServer("master-0-ccccc"));
  await assert.rejects(world.fill("master-0"));
  assert.equal(world.isServing(), true);
});

test("a control plane node whose API server will not stop is uncordoned", async () => {
  const world = new Case(OLD);
  await world.begin();
  world.faults.failingScript = "stop";
  await assert.rejects(world.fill("master-0"), { kind: "stop-failed" });
  assert.deepEqual(world.markedNodes(), []);
});

test("a minute without Azure Storage holds a roll up, and does not end it", async () => {
  const world = new Case(withPool(OLD));
  world.addPod("apps-bbbbb-0");
  await world.upToPools();
  world.before("evict", () => (world.faults.storageDownUntil = world.clock.now() + MINUTE));
  await withLock(world.context, { id: "one", purpose: "one", release: "never" }, () => world.fill("pool-apps"));
  assert.deepEqual([...world.scaleSets.keys()], ["apps-ccccc"]);
});

test("a longer outage of Azure Storage deletes nothing, and leaves no cordon", async () => {
  const world = new Case(withPool(OLD));
  world.addPod("apps-bbbbb-0");
  await world.upToPools();
  world.before("evict", () => (world.faults.storageDownUntil = Infinity));
  await assert.rejects(world.fill("pool-apps"), /ECONNRESET/);
  assert.deepEqual([world.did("delete"), world.markedNodes()], [[], []]);
});

test("a VM and a scale set that Azure does not list yet are found by name", async () => {
  const world = new Case({ ...OLD, ...ONE });
  await world.clock.sleep(3 * MINUTE);
  world.faults.listLag = 3 * MINUTE;
  await world.upToPools(ONE);
  await world.fill("pool-apps");
  assert.deepEqual([...world.vms.keys(), ...world.scaleSets.keys()], ["master-0-ccccc", "apps-ccccc"]);
});

test("no kubelet can register before Azure lists its VM or scale set, where the cloud controller manager looks for it", async () => {
  const world = new Case({ ...OLD, ...ONE });
  world.faults.listLag = MINUTE;
  const ages = [];
  const note = (machines, name) => () => void ages.push(world.clock.now() - machines.get(name).createdAt);
  world.before("run kubeadm", note(world.vms, "master-0-ccccc"));
  const start = world.startWorker.bind(world);
  world.startWorker = (name) => (note(world.scaleSets, "apps-ccccc")(), start(name));
  await world.upToPools(ONE);
  await world.fill("pool-apps");
  assert.deepEqual(
    ages.map((age) => age >= MINUTE),
    [true, true, true],
  );
});

for (const upgradeSettings of [{ maxSurge: 1 }, { maxSurge: 0, maxUnavailable: 1 }])
  test(`with a surge of ${upgradeSettings.maxSurge}, no old node goes if the new ones cannot be given their token`, async () => {
    const world = new Case({ ...OLD, ...ONE });
    await world.upToPools({ ...ONE, upgradeSettings });
    world.faults.listLag = MINUTE / 2;
    world.context.kubernetes.apply = () => Promise.reject(new Error("no Secret may be made"));
    const startedAt = world.clock.now();
    await assert.rejects(world.fill("pool-apps"), /no Secret may be made/);
    assert.deepEqual([world.did("delete machine apps"), world.clock.now() - startedAt < MINUTE], [[], true]);
  });

test("a failure is not said to be able to wait when no etcd member answers and no worker is Ready", async () => {
  const world = new Case();
  world.context.etcd.members = async () => NOT_SEEN;
  for (const name of world.instances.keys()) world.silence(name);
  const now = await readCluster(world.context, world.record);
  assert.doesNotMatch(explainFailure(new Failure("failed", "No."), "gate", world.context.target, now), /this can wait/);
});

test("a sick canary that a killed run left is replaced by a rerun", async () => {
  const world = new Case(withPool(OLD));
  await world.upToPools(QUICK);
  world.faults.crashingPod = "kube-proxy";
  world.interruptAt("delete machine");
  await assert.rejects(world.fill("pool-apps"));
  world.faults.crashingPod = undefined;
  for (let rerun = 0; rerun < 3; rerun++) {
    await world.upToPools(QUICK);
    await world.fill("pool-apps").catch(() => undefined);
  }
  assert.deepEqual([...world.scaleSets.keys()], ["apps-ccccc"]);
});

test("a control plane node is not judged to be outside etcd because etcd could not be asked", async () => {
  const world = new Case();
  await world.clock.sleep(10 * MINUTE);
  world.context.etcd.members = async () => NOT_SEEN;
  const { masters } = await observeCluster(world.context, world.record);
  assert.deepEqual(
    masters.filter(({ health }) => health.state === "broken").map(({ name }) => name),
    [],
  );
});

test("a successor whose join added a learner that never started takes it along", async () => {
  const world = new Case(OLD);
  await world.begin(QUICK);
  world.faults.failingScript = "kubeadm";
  world.before("ran kubeadm", () => world.members.push({ id: "7", name: "", isLearner: true }));
  await assert.rejects(world.fill("master-0"), { kind: "boot-failed" });
  assert.equal(world.members.length, 3);
});
