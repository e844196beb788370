// Applications through whole rolls, in the simulation's world.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { observeCluster } from "../../../hooks/common/observe";
import { finalize } from "../../../hooks/steps/finalize";
import { verify } from "../../../hooks/steps/verify";
import { driftOf } from "../../../model/update/drift";
import { MINUTE, SECOND } from "../../../model/util/time";
import { deploy, podsOf, scale, startJob } from "../../simulation/applications";
import { Case, OLD, QUICK } from "../../simulation/case";
import { aDaemonPod, aPool, aService, withPool } from "../../support/model";

const [A, B] = ["apps-bbbbb-0", "apps-bbbbb-1"];
const NEW_NODES = ["apps-ccccc-0", "apps-ccccc-1"];
const workers = (world) => [...world.instances.keys()];
const nodesOf = (world, app) =>
  podsOf(world, app)
    .filter(({ ready }) => ready)
    .map(({ nodeName }) => nodeName)
    .sort();
const waiving = (rule, app) => ({
  waivers: { one: { rule, target: `shop/${app}`, reason: "Known", expires: "2999-01-01" } },
});

/** A pool that is due for a roll. `world.fewest` then has the fewest ready pods that each application has had. */
function withApplications(applications, pools = { apps: aPool() }) {
  const outdated = Object.entries(pools).map(([name, pool]) => [name, { ...pool, ...OLD }]);
  const world = Object.assign(new Case({ nodePools: Object.fromEntries(outdated) }), { pools, fewest: {} });
  for (const [name, keys] of Object.entries(applications))
    deploy(world, name, { replicas: keys.nodes.length, ...keys });
  const changed = world.changed.bind(world);
  world.changed = (node) => {
    for (const name of Object.keys(applications))
      world.fewest[name] = Math.min(world.fewest[name] ?? 99, nodesOf(world, name).length);
    changed(node);
  };
  return world;
}

async function roll(world, keys = {}) {
  await world.upToPools({ ...QUICK, nodePools: world.pools, ...keys });
  await world.rollPools();
  await finalize(world.context);
  await verify(world.context, world.spec);
}

function crashOnNewNodes(world, application) {
  world.faults.crashing = { application, onMachinesAfter: world.clock.now() };
  return world.clock.sleep(SECOND);
}

describe("a workload with no budget", () => {
  test("keeps half of its pods across pools that roll side by side, and moves one pod first", async () => {
    const pools = {
      apps: aPool({ upgradeSettings: { maxSurge: 2 } }),
      batch: aPool({ upgradeSettings: { maxSurge: 2 } }),
    };
    const world = withApplications({ web: { nodes: [A, A, B, "batch-bbbbb-0", "batch-bbbbb-1"] } }, pools);
    const times = [];
    world.observers.push((line) => line.startsWith("evict") && times.push(world.clock.now()));
    await roll(world);
    assert.deepEqual([world.fewest.web, times.length], [3, 5]);
    assert.ok(times[1] - times[0] >= 13 * SECOND);
  });

  test("follows its budget instead, where it has one", async () => {
    const world = withApplications({ web: { nodes: [A, A, A, A] } });
    world.budgets.push({ controller: "web", minAvailable: 1 });
    await roll(world);
    assert.equal(world.fewest.web, 1);
  });

  test("is not waited for once it has been scaled down", async () => {
    const world = withApplications({ web: { nodes: [A, A, B, B] } });
    world.before("evict", () => world.clock.after(SECOND, () => scale(world, "web", 1)));
    await roll(world);
    assert.equal(nodesOf(world, "web").length, 1);
  });

  test("that was broken before is named, and not waited for", async () => {
    const world = withApplications({ web: { nodes: [A, B], pod: { ready: false, state: "CrashLoopBackOff" } } });
    await crashOnNewNodes(world, "web");
    await roll(world);
    assert.match(world.lines.join("\n"), /not waiting for shop\/web/);
  });
});

describe("a workload that does not come back", () => {
  const failure = {
    kind: "workload-unhealthy",
    message: /^shop\/web did not come back on apps-ccccc-0: CrashLoopBackOff/,
  };

  for (const kind of ["Deployment", "StatefulSet", "Cluster"])
    test(`as a ${kind} stops each run and is brought back, and the roll goes on once it is fixed`, async () => {
      const world = withApplications({ web: { kind, nodes: [A, B] } });
      await crashOnNewNodes(world, "web");
      for (let run = 0; run < 3; run++) {
        await assert.rejects(roll(world), { ...failure, state: ["shop/web  2 of 2 ready, on old nodes"] });
        assert.deepEqual([nodesOf(world, "web"), world.markedNodes()], [[A, B], ["apps-ccccc-0"]]);
      }
      await world.begin(QUICK);
      assert.deepEqual(
        [world.did("delete machine"), world.fewest.web, world.nodes.get("apps-ccccc-0").cordoned],
        [[], 1, true],
      );
      world.faults.crashing = undefined;
      await roll(world);
      assert.deepEqual(nodesOf(world, "web"), NEW_NODES);
    });

  test("keeps its empty old node in a run after a kill", async () => {
    const world = withApplications({ web: { nodes: [A, B] } });
    await crashOnNewNodes(world, "web");
    world.before("evict", () =>
      world.clock.after(20 * SECOND, () => (world.record = { ...world.record, pause: "someone" })),
    );
    await assert.rejects(roll(world), { kind: "paused" });
    world.record = { ...world.record, pause: undefined };
    await assert.rejects(roll(world), failure);
    assert.deepEqual([nodesOf(world, "web"), world.did("delete machine")], [[A, B], []]);
  });

  test("gives its controller's reason for making no pod", async () => {
    const world = withApplications({ web: { nodes: [A, B], createFailure: "admission webhook denied the request" } });
    await assert.rejects(roll(world), { message: /did not come back: admission webhook denied/ });
    assert.deepEqual(world.did("delete machine"), []);
  });

  test("is let go with a waiver", async () => {
    const world = withApplications({ web: { nodes: [A, B] } });
    await crashOnNewNodes(world, "web");
    await roll(world, waiving("workload-unhealthy", "web"));
    assert.deepEqual(workers(world), NEW_NODES);
  });

  test("keeps its control plane node", async () => {
    const world = new Case(OLD);
    const onFirstSlot = (nodes) => nodes.find(({ name, cordoned }) => name.startsWith("master-0") && !cordoned);
    deploy(world, "web", {
      kind: "StatefulSet",
      nodes: ["master-0-bbbbb"],
      pod: { tolerations: [{ key: "master" }] },
      schedule: onFirstSlot,
    });
    await crashOnNewNodes(world, "web");
    await assert.rejects(world.upToPools(QUICK), { kind: "workload-unhealthy", message: /on master-0-ccccc/ });
    assert.deepEqual([world.did("run stop"), nodesOf(world, "web"), world.markedNodes()], [[], ["master-0-bbbbb"], []]);
  });

  for (const [what, nodePools] of [
    ["a scale-in", { apps: aPool(), batch: aPool({ count: 0 }) }],
    ["the removal of its pool", { apps: aPool() }],
  ])
    test(`stops ${what}`, async () => {
      const world = new Case({ nodePools: { apps: aPool(), batch: aPool({ count: 1 }) } });
      deploy(world, "web", { replicas: 2, nodes: ["batch-bbbbb-0", "batch-bbbbb-0"] });
      world.instances.get("batch-bbbbb-0").createdAt = 0;
      world.faults.crashing = { application: "web", onMachinesAfter: 1 };
      await assert.rejects(roll(world, { nodePools }), { kind: "workload-unhealthy", subject: "pool batch" });
      assert.deepEqual([nodesOf(world, "web"), world.markedNodes()], [["batch-bbbbb-0", "batch-bbbbb-0"], []]);
    });
});

describe("a lone replica", () => {
  const lone = (keys) => withApplications({ wiki: { nodes: [A], ...keys } });

  test("is started before it is stopped, and so gets past a budget that needs it", async () => {
    const world = lone();
    world.budgets.push({ controller: "wiki", minAvailable: 1 });
    await roll(world);
    assert.deepEqual([world.fewest.wiki, world.did("refuse"), nodesOf(world, "wiki")], [1, [], [NEW_NODES[0]]]);
  });

  test("keeps its pod if the second cannot start", async () => {
    const world = lone();
    await crashOnNewNodes(world, "wiki");
    await assert.rejects(roll(world), { kind: "workload-unhealthy" });
    assert.deepEqual(
      [world.did("evict"), podsOf(world, "wiki").map(({ name, isDetached }) => [name, isDetached])],
      [[], [["wiki-0", false]]],
    );
  });

  for (const [what, startTime, step] of [
    ["is evicted", SECOND, "evict wiki-0"],
    ["is put back", 60 * MINUTE, "reattach wiki-0"],
  ])
    test(`that a killed run left detached is drift, and ${what} by the next`, async () => {
      const world = lone({ startTime });
      await world.context.kubernetes.detachPod(podsOf(world, "wiki")[0]);
      await world.clock.sleep(MINUTE);
      assert.match(
        driftOf(world.spec, await observeCluster(world.context, world.record)).join(),
        /pod shop\/wiki-0 was taken out/,
      );
      await world.begin(QUICK);
      assert.deepEqual([world.log.at(-1), world.fewest.wiki], [step, 1]);
    });

  test("moves with a warning if an affinity keeps the second pod out", async () => {
    const refusal = "1 node(s) didn't match pod anti-affinity rules.";
    const world = lone({
      schedule: ([node]) => (podsOf(world, "wiki").some(({ nodeName }) => nodeName) ? refusal : node),
    });
    await roll(world);
    world.assertOrder("detach wiki-0", "reattach wiki-0", "evict wiki-0");
    assert.match(world.lines.join("\n"), /shop\/wiki is down while it moves/);
  });

  test("whose labels may not change blocks its node, until its downtime is waived", async () => {
    const world = lone();
    world.faults.detachRefusal = "a policy denies it";
    await assert.rejects(roll(world), { kind: "drain-blocked", message: /a policy denies it.*waive down-for-a-time/ });
    assert.equal(world.fewest.wiki, 1);
    await roll(world, waiving("down-for-a-time", "wiki"));
  });
});

describe("a pod that returns to a drained node", () => {
  const schedule = (nodes) => nodes.find(({ cordoned }) => cordoned) ?? nodes.at(-1);

  for (const nodes of [[A], [A, B]])
    test(`is tried once, and then stops with its node (of ${nodes.length})`, async () => {
      const world = withApplications({ web: { nodes, pod: { tolerations: [{ operator: "Exists" }] }, schedule } });
      await roll(world);
      assert.ok(world.podsMade <= 3 * nodes.length, world.log.join("\n"));
      assert.equal(nodesOf(world, "web").filter((node) => NEW_NODES.includes(node)).length, nodes.length);
    });

  test("past the scheduler blocks that node, and does not loop", async () => {
    const world = withApplications({ web: { kind: "Cluster", nodes: [A], schedule: () => world.nodes.get(A) } });
    await assert.rejects(roll(world));
    assert.ok(world.did("evict").length <= 6 && workers(world).includes(A), world.log.join("\n"));
  });
});

describe("pods that are Pending while their old node exists", () => {
  test("for a spread constraint let it go, once a sibling is ready on a new node", async () => {
    const spreads = [{ topologyKey: "kubernetes.io/hostname", maxSkew: 1, countsTaintedNodes: true }];
    const on = ({ name }) => podsOf(world, "web").filter(({ nodeName }) => nodeName === name).length;
    const least = () => Math.min(...[...world.nodes.values()].filter(({ pool }) => pool).map(on));
    const schedule = (nodes) =>
      nodes.find((node) => on(node) <= least()) ?? "1 node(s) didn't match pod topology spread constraints.";
    const world = withApplications({ web: { nodes: [A, A, A, B, B, B], pod: { spreads }, schedule } });
    await roll(world);
    assert.deepEqual([world.fewest.web, nodesOf(world, "web").length], [3, 6]);
  });

  test("for another reason keep it", async () => {
    const world = withApplications({
      web: { nodes: [A, B], schedule: (nodes) => nodes.find(({ name }) => name === A) ?? "No such label." },
    });
    await assert.rejects(roll(world), { kind: "workload-unhealthy", message: /Unschedulable, No such label/ });
    assert.deepEqual([world.did("delete machine"), nodesOf(world, "web")], [[], [A, B]]);
  });

  test("with no surge let the only node go, though it never leaves its load balancer", async () => {
    const world = withApplications(
      { web: { nodes: [A, A] }, wiki: { nodes: [A] } },
      { apps: aPool({ count: 1, upgradeSettings: { maxSurge: 0, maxUnavailable: 1 } }) },
    );
    world.backends.add(world.nodes.get(A).address);
    await roll(world);
    assert.deepEqual([...nodesOf(world, "web"), ...nodesOf(world, "wiki")], Array(3).fill(NEW_NODES[0]));
  });
});

test("with no surge, no pod is given up for room while a Job holds the node anyway", async () => {
  const pools = { apps: aPool({ count: 1, upgradeSettings: { maxSurge: 0, maxUnavailable: 1 } }) };
  const world = withApplications({ web: { nodes: [A, A] }, wiki: { nodes: [A] } }, pools);
  startJob(world, A, 60 * MINUTE);
  await assert.rejects(roll(world), { kind: "drain-blocked" });
  assert.deepEqual(world.fewest, { web: 1, wiki: 1 });
});

describe("the order within a drain", () => {
  test("is by priority, with what others depend on last, and DaemonSets once all are back", async () => {
    const set = (pod) => ({ kind: "StatefulSet", nodes: [A], pod });
    const world = withApplications({
      dns: set({}),
      store: set({ priority: 2_000_001_000 }),
      vip: set({ priority: 1000 }),
      plain: set({}),
    });
    world.surroundings.services = [aService("dns", { isDependedOn: true })];
    world.addons.logs = "a DaemonSet";
    world.addPod(A, aDaemonPod("logs", { tolerations: [] }));
    const left = [];
    world.observers.push(
      (line) =>
        line.startsWith("evict") && left.push(world.podsOn(A).filter(({ namespace }) => namespace === "shop").length),
    );
    world.before("evict logs", () => assert.equal(nodesOf(world, "store").length, 1));
    await roll(world);
    world.assertOrder("evict plain", "evict vip", "evict dns", "evict store", "evict logs", `delete machine ${A}`);
    assert.deepEqual(left, [4, 3, 2, 1, 0]);
  });

  test("yields to an operator that opens its budget only once the node is empty", async () => {
    const world = withApplications({
      db: { kind: "StatefulSet", nodes: [A] },
      store: { nodes: [A], pod: { priority: 9 } },
    });
    world.budgets.push({ controller: "db", minAvailable: 1, managedBy: "Cluster db" });
    world.before("evict store", () => world.budgets.pop());
    await roll(world);
    world.assertOrder("refuse db", "evict store", "evict db");
  });
});

describe("a Service with local traffic", () => {
  for (const [what, nodes] of [
    ["two pods on one node", [A, A]],
    ["one pod", [A]],
    ["a pod on each of two nodes that are drained at once", [A, B]],
  ])
    test(`never lacks a backend, with ${what}`, async () => {
      const world = withApplications(
        { ingress: { nodes, startTime: 20 * SECOND } },
        { apps: aPool({ upgradeSettings: { maxSurge: 2 } }) },
      );
      world.surroundings.services = [aService("ingress", { hasLocalTraffic: true })];
      const gaps = [];
      const balance = () => {
        for (const node of world.nodes.values()) node.address = node.name;
        world.backends = new Set(
          [...world.nodes.values()].filter(({ isExcluded }) => !isExcluded).map(({ name }) => name),
        );
        const isProbed = (pod) =>
          pod.ready && world.backends.has(pod.nodeName) && world.clock.now() - pod.readyChangedAt > 10 * SECOND;
        if (!podsOf(world, "ingress").some(isProbed)) gaps.push(world.log.at(-1));
        if (world.record.run.stage !== "settled" || world.plans === 0) world.clock.after(SECOND, balance);
      };
      balance();
      await roll(world, { upgradeSettings: {} });
      assert.deepEqual(gaps, []);
    });
});

describe("a blocked node", () => {
  const three = { apps: aPool({ count: 3, upgradeSettings: { maxSurge: 1 } }) };

  test("serves again while the others roll, is tried once more, and is listed at the end", async () => {
    const world = withApplications({ ledger: { kind: "StatefulSet", nodes: [A] } }, three);
    world.budgets.push({ controller: "ledger", minAvailable: 1 });
    world.before(`delete machine ${B}`, () => assert.equal(world.nodes.get(A).cordoned, false));
    await assert.rejects(roll(world), {
      kind: "drain-blocked",
      message: /^apps-bbbbb-0 could not be drained.*shop\/ledger-0.*budget/,
    });
    assert.deepEqual([workers(world), world.markedNodes()], [[A, ...NEW_NODES, "apps-ccccc-2"], []]);
    assert.equal(world.did(`mark ${A} exclude`).length, 2);
  });

  test("holds up no other pool, and each pool's failure is told", async () => {
    const pools = { apps: aPool(), batch: aPool(), web: aPool() };
    const world = withApplications({ ledger: { kind: "StatefulSet", nodes: [A, "web-bbbbb-0"] } }, pools);
    world.budgets.push({ controller: "ledger", minAvailable: 2 });
    const failure = await roll(world).catch((thrown) => thrown);
    assert.deepEqual(
      [failure, ...failure.alongside].map(({ subject }) => subject),
      ["pool apps", "pool web"],
    );
    assert.deepEqual(world.did("delete set"), ["delete set batch-bbbbb"]);
  });

  test("with a Job goes last, and waits for it only within the timeout", async () => {
    const world = withApplications({});
    startJob(world, A, 10 * MINUTE);
    await assert.rejects(roll(world), {
      kind: "drain-blocked",
      message: /until it has completed, or you waive running-job for shop\/build/,
    });
    assert.deepEqual(
      [world.did("delete machine"), world.did(`mark ${A} exclude`).length],
      [[`delete machine ${B}`], 1],
    );
    await roll(world, { upgradeSettings: {} });
    assert.deepEqual(world.did("evict"), []);
  });
});

describe("a renamed pool", () => {
  const renamed = (keys) => ({ nodePools: { web: aPool({ upgradeSettings: keys }) } });

  test("keeps every node until the soak and the health check have passed with its pods moved", async () => {
    const world = new Case();
    deploy(world, "web", { replicas: 2, nodes: [A, B] });
    const keys = renamed({ canarySoakInMinutes: 5, healthCheckCommand: "./smoke.sh" });
    world.before(
      `mark ${B} exclude`,
      () => (Object.assign(world, { movedAt: world.clock.now() }).faults.failingCheck = "pool"),
    );
    await assert.rejects(roll(world, keys), { kind: "health-check" });
    assert.deepEqual(
      [world.did("delete"), world.markedNodes(), nodesOf(world, "web")],
      [[], [], ["web-ccccc-0", "web-ccccc-1"]],
    );
    assert.ok(world.clock.now() - world.movedAt > 5 * MINUTE);
    world.faults.failingCheck = undefined;
    await roll(world, keys);
    assert.deepEqual(world.did("delete set"), ["delete set apps-bbbbb"]);
  });

  test("is drained with its own settings, in a rerun too", async () => {
    const world = new Case(withPool({ upgradeSettings: { drainTimeoutInMinutes: 2 } }));
    world.addPod(A, { drainLabel: "wait-completed" });
    for (let run = 0; run < 2; run++) await assert.rejects(roll(world, renamed({})), /could not be drained in 2 min/);
  });
});
