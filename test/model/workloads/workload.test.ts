import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { nextMoveOf } from "../../../model/workloads/next-move";
import { NO_ROOM_HELD } from "../../../model/workloads/pending";
import { Workload } from "../../../model/workloads/workload";
import { aPod, check, NOW } from "../../support/model";

const CIRCUMSTANCES = { room: NO_ROOM_HELD, budgets: [], hasReturned: false, obstacleToSecondPod: () => undefined };

/** Drains every node at once, a second at a time. The watch shows the cluster as it was `lag` seconds ago. */
function drainAll({ nodes, startTimes, lag, brokenFrom }) {
  let pods = nodes.map((node, index) => aPod({ uid: `old-${index}`, nodeName: `old-${node}` }));
  const workload = new Workload({ namespace: "shop", name: "web" }, pods.length, pods, (node) =>
    node.startsWith("old"),
  );
  const [history, starts, released] = [[], [], new Set()];
  let fewest = pods.length;
  for (let second = 0; second < 400; second++) {
    pods = pods.map((pod) => (starts[pod.uid] === second ? { ...pod, ready: true } : pod));
    history.push(pods);
    const observe = () => workload.observe(history.at(-1 - lag) ?? history[0], NOW + second * 1000);
    for (const pod of pods.filter(({ nodeName }) => nodeName !== "new")) {
      if (nextMoveOf(pod, observe(), CIRCUMSTANCES).action !== "evict") continue;
      workload.depart(pod, "evict");
      const uid = starts.length;
      starts.push(uid >= brokenFrom ? Infinity : second + startTimes[uid % startTimes.length]);
      pods = [
        ...pods.filter((each) => each !== pod),
        aPod({ uid, nodeName: "new", ready: false, cameFrom: pod.nodeName }),
      ];
      fewest = Math.min(fewest, pods.filter(({ ready }) => ready).length);
    }
    for (const node of new Set(nodes.map((each) => `old-${each}`))) {
      if (pods.some(({ nodeName }) => nodeName === node) || !observe().letsGo(node, NO_ROOM_HELD)) continue;
      assert.deepEqual(
        pods.filter(({ cameFrom, ready }) => cameFrom === node && !ready),
        [],
      );
      released.add(node);
    }
  }
  return { fewest, moved: starts.length, released: released.size };
}

const rolls = (brokenFrom) =>
  fc.record({
    nodes: fc.array(fc.nat(4), { minLength: 2, maxLength: 12 }),
    startTimes: fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 }),
    lag: fc.nat(4),
    brokenFrom,
  });

test("whatever the delays, half of the pods stay ready, and every node is let go once its own pods are back", () => {
  check(
    fc.property(rolls(fc.constant(Infinity)), (roll) => {
      const { fewest, moved, released } = drainAll(roll);
      assert.ok(fewest >= roll.nodes.length / 2);
      assert.deepEqual([moved, released], [roll.nodes.length, new Set(roll.nodes).size]);
    }),
  );
});

test("if pods stop coming back, half still stay ready, and a first pod that fails is the only one", () => {
  check(
    fc.property(rolls(fc.nat(5)), (roll) => {
      const { fewest, moved } = drainAll(roll);
      assert.ok(fewest >= roll.nodes.length / 2);
      if (roll.brokenFrom === 0) assert.equal(moved, 1);
    }),
  );
});

test("a pod that is ready only between two crashes has not come back", () => {
  const [old, sibling] = ["a", "b"].map((uid) => aPod({ uid, nodeName: uid }));
  const workload = new Workload({ namespace: "shop", name: "web" }, 2, [old, sibling], () => false).observe(
    [old, sibling],
    NOW,
  );
  workload.depart(old, "evict");
  const lettingGo = (restarts, ...seconds) =>
    seconds.map((second) =>
      workload
        .observe([sibling, aPod({ uid: "c", restarts, readyChangedAt: NOW })], NOW + second * 1000)
        .letsGo("a", NO_ROOM_HELD),
    );
  assert.deepEqual([...lettingGo(0, 0, 4), ...lettingGo(1, 6, 29, 30)], [false, false, false, false, true]);
});

test("a pod that is ready but does not count yet is said to have restarted only if it has", () => {
  const lackWith = (restarts) => {
    const old = aPod({ uid: "old", nodeName: "old" });
    const workload = new Workload({ namespace: "shop", name: "web" }, 1, [old], (node) => node === "old");
    workload.observe([old], NOW).depart(old, "evict");
    const next = aPod({ uid: "new", nodeName: "new", restarts, readyChangedAt: NOW });
    return workload.observe([next], NOW).describeLack();
  };
  assert.match(lackWith(0), /^ on new: it has not been ready for long\./);
  assert.match(lackWith(2), /^ on new: it has restarted 2 times\./);
});

test("a workload that is shown the same array again judges as one that is shown a copy", () => {
  const actions = ["wait", "wait", "evict", "take back", "add", "make ready", "crash", "scale", "waive"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...actions), fc.nat(40)), { maxLength: 80, size: "max" });
  check(
    fc.property(steps, (taken) => {
      let [now, pods] = [NOW, [0, 1, 2, 3].map((uid) => aPod({ uid, nodeName: "old" }))];
      const both = [0, 1].map(
        () => new Workload({ namespace: "shop", name: "web" }, 4, pods, (node) => node === "old"),
      );
      for (const [action, n] of taken) {
        const pod = pods[n % pods.length];
        const change = (facts) => (pods = pods.with(n % pods.length, { ...pod, ...facts, readyChangedAt: now }));
        if (action === "wait") now += n * 1000;
        if (action === "add") pods = [...pods, aPod({ uid: pods.length, nodeName: "new", ready: false })];
        if (action === "make ready") change({ ready: true });
        if (action === "crash") change({ ready: false, restarts: 1 });
        const [same, copy] = both.map((workload, isCopy) => {
          if (action === "evict") workload.depart(pod, "evict");
          if (action === "take back") workload.withdraw(pod);
          if (action === "scale") workload.controller = { replicas: n % 6 };
          if (action === "waive") workload.isAwaited = n > 4;
          workload.timeout = 30_000;
          const { serving, moves, target, isTimed, isOverdue } = workload.observe(isCopy ? [...pods] : pods, now);
          return { serving, moves, target, isTimed, isOverdue };
        });
        assert.deepEqual(same, copy);
      }
    }),
  );
});
