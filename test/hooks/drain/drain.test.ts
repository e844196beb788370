import assert from "node:assert/strict";
import { test } from "node:test";
import { Drain } from "../../../hooks/drain/drain";
import { withEvictions } from "../../../hooks/drain/undo";
import { SECOND } from "../../../model/util/time";
import { Case, QUICK } from "../../simulation/case";
import { NOW } from "../../support/model";

const NODE = "apps-bbbbb-0";
const drain = (world) =>
  withEvictions(world.context, (evictions) =>
    new Drain(world.context, evictions, NODE, world.spec.upgradeSettings).run(),
  );

function withOnePod() {
  const world = new Case(QUICK);
  world.addPod(NODE);
  return world;
}

test("a drain cordons first, leaves DaemonSets alone, and ends once the pod has stopped", async () => {
  const world = withOnePod();
  await drain(world);
  assert.deepEqual(world.log, [`mark ${NODE} exclude,cordon,taint`, "evict web-1"]);
  assert.equal(world.pods.has(`web-1@${NODE}`), false);
});

test("a drain waits for the node's disks", async () => {
  const world = withOnePod();
  world.volumes.set(NODE, ["pv-1"]);
  world.clock.after(40 * SECOND, () => world.volumes.clear());
  await drain(world);
  assert.equal(world.volumes.size, 0);
});

test("a disk that never detaches fails the drain, by name", async () => {
  const world = withOnePod();
  world.volumes.set(NODE, ["pv-1"]);
  await assert.rejects(drain(world), { kind: "drain-blocked", message: /are still attached: pv-1/ });
});

test("an unreachable node's pods and disks are left behind after the eviction", async () => {
  const world = withOnePod();
  world.silence(NODE);
  world.volumes.set(NODE, ["pv-1"]);
  await drain(world);
  assert.equal(world.pods.get(`web-1@${NODE}`).deletionDeadline, NOW + SECOND);
});

test("a pod that arrives late is evicted, even if the watch has not seen it", async () => {
  const world = withOnePod();
  world.faults.podUnseenByWatch = "late";
  world.clock.after(2 * SECOND, () => world.addPod(NODE, { name: "late" }));
  await drain(world);
  assert.deepEqual(world.did("evict"), ["evict web-1", "evict late"]);
});

test("a pod under two budgets fails the drain with the server's reason", async () => {
  const world = withOnePod();
  world.budgets.push({ controller: "web", minAvailable: 0 }, { controller: "web", minAvailable: 0 });
  await assert.rejects(drain(world), { kind: "drain-blocked", message: /shop\/web-1.*more than one/ });
});

test("a refusal names the sibling that keeps the budget from being met", async () => {
  const world = withOnePod();
  world.addPod("apps-bbbbb-1", { name: "web-2", ready: false, state: "CrashLoopBackOff" });
  world.budgets.push({ controller: "web", minAvailable: 1 });
  await assert.rejects(drain(world), /because web-2 is not ready \(CrashLoopBackOff\) on apps-bbbbb-1/);
});

test("a refused eviction is tried again no sooner than the server asks", async () => {
  const world = withOnePod();
  world.faults.evictionRetryAfter = 20 * SECOND;
  world.budgets.push({ controller: "web", minAvailable: 1 });
  world.clock.after(30 * SECOND, () => world.budgets.pop());
  await drain(world);
  assert.deepEqual(world.log.slice(1), ["refuse web-1", "refuse web-1", "evict web-1"]);
});

test("a pod with no controller that starts after the preview holds the drain, and is not evicted", async () => {
  const world = new Case(QUICK);
  world.addPod(NODE, { name: "debug", controller: undefined });
  await assert.rejects(drain(world), { kind: "drain-blocked", message: /shop\/debug stays until .* waive bare-pod/ });
  assert.deepEqual(world.did("evict"), []);
});

test("a waiver lets a pod with no controller go", async () => {
  const waiver = { rule: "bare-pod", target: "shop/debug", reason: "It is a shell.", expires: "2026-02-01" };
  const world = new Case({ ...QUICK, waivers: { debug: waiver } });
  world.addPod(NODE, { name: "debug", controller: undefined });
  await drain(world);
  assert.deepEqual(world.did("evict"), ["evict debug"]);
});

test("evictions under one budget are not sent at the same moment, where each would make the others wait", async () => {
  const world = new Case(QUICK);
  for (const name of ["web-1", "web-2", "web-3", "web-4"]) world.addPod(NODE, { name });
  world.budgets = [{ controller: "web", minAvailable: 0 }];
  const times = [];
  world.observers.push((line) => void (line.startsWith("evict") && times.push(world.clock.now())));
  await drain(world);
  assert.deepEqual([times.length, new Set(times).size, times[3] - times[1] < SECOND / 2], [4, 4, true]);
});
