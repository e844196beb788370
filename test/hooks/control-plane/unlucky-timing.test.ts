import assert from "node:assert/strict";
import { test } from "node:test";
import { withLock } from "../../../hooks/common/lock";
import { observeCluster } from "../../../hooks/common/observe";
import { explainFailure } from "../../../hooks/explain";
import { Failure } from "../../../hooks/support/failure";
import { MINUTE } from "../../../model/util/time";
import { withPool } from "../../support/model";
import { OLD, QUICK, World } from "../../support/world";

const ONE = { ...QUICK, controlPlane: { count: 1 } };

test("the last API server is not stopped when the successor's has failed during the drain", async () => {
  const world = new World({ ...OLD, ...ONE });
  await world.begin(ONE);
  world.addPod("master-0-bbbbb");
  world.before("evict", () => world.stopApiServer("master-0-ccccc"));
  await assert.rejects(world.fill("master-0"));
  assert.equal(world.isServing(), true);
});

test("a control plane node whose API server will not stop is uncordoned", async () => {
  const world = new World(OLD);
  await world.begin();
  world.faults.failingScript = "stop";
  await assert.rejects(world.fill("master-0"), { kind: "stop-failed" });
  assert.deepEqual(world.markedNodes(), []);
});

test("a run that cannot renew its lease stops before another takes the lock", async () => {
  const { context, clock } = new World();
  const cutOff = { ...context, store: { ...context.store } };
  const first = withLock(cutOff, { id: "one", purpose: "one", release: "never" }, async () => {
    cutOff.store.lock = () => Promise.reject(new Error("ETIMEDOUT"));
    await clock.sleep(5 * MINUTE);
  });
  const second = withLock(context, { id: "two", purpose: "two", release: "always" }, () => clock.sleep(MINUTE));
  const results = await Promise.allSettled([first, second]);
  assert.deepEqual(
    results.map(({ status }) => status),
    ["rejected", "fulfilled"],
  );
});

test("a failure is not said to be able to wait when no etcd member answers and no worker is Ready", async () => {
  const world = new World();
  world.context.etcd.members = async () => [];
  for (const name of world.instances.keys()) world.silence(name);
  const now = await observeCluster(world.context, world.record);
  assert.doesNotMatch(explainFailure(new Failure("failed", "No."), "gate", "prod", now), /this can wait/);
});

test("a sick canary that a killed run left is replaced by a rerun", async () => {
  const world = new World(withPool(OLD));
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
  const world = new World();
  await world.clock.sleep(10 * MINUTE);
  world.context.etcd.members = async () => [];
  const { masters } = await observeCluster(world.context, world.record);
  assert.deepEqual(
    masters.filter(({ health }) => health.state === "broken").map(({ name }) => name),
    [],
  );
});

test("a successor whose join added a learner that never started takes it along", async () => {
  const world = new World(OLD);
  await world.begin(QUICK);
  world.faults.failingScript = "kubeadm";
  world.before("ran kubeadm", () => world.members.push({ id: "7", name: "", isLearner: true }));
  await assert.rejects(world.fill("master-0"), { kind: "boot-failed" });
  assert.equal(world.members.length, 3);
});
