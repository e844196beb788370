import assert from "node:assert/strict";
import { test } from "node:test";
import { readCluster } from "../../hooks/common/reading";
import { explainFailure } from "../../hooks/explain";
import { Failure } from "../../hooks/support/failure";
import { withFailures } from "../../model/update/last-failure";
import { startOf } from "../../model/update/outage";
import { deploy, podsOf, stopPod } from "../simulation/applications";
import { Case } from "../simulation/case";
import { TARGET } from "../simulation/world";

async function explain(world, failure = new Failure("failed", "No."), step = "gate") {
  return explainFailure(failure, step, TARGET, await readCluster(world.context, world.record));
}

test("a failure says whether the cluster serves, the cause, the state, what was undone and how to go on", async () => {
  const failure = new Failure("drain-blocked", "A pod stays.\nIt has a budget.", "Fix that");
  failure.undone.push("The cordons.");
  assert.deepEqual((await explain(new Case(), failure, "pool apps")).split("\n"), [
    "error: drain-blocked: pool apps stopped. The cluster is serving; this can wait.",
    "Cause    A pod stays.",
    "         It has a budget.",
    "Now      control plane  1.35.9  3/3 healthy, 3/3 etcd voters",
    "         pool apps      1.35.9  2/2 healthy",
    "Undone   The cordons.",
    "Go on    Fix that, then: pulumi up -s prod",
  ]);
});

const first = (map) => [...map.values()][0];
const RISKS = {
  "not every machine is healthy": (world) => world.powerOff("master-1-bbbbb"),
  "1 node is cordoned or tainted": (world) => (first(world.nodes).hasDrainMarkers = true),
  "pool apps has 1 of 2 machines": (world) => world.instances.delete(first(world.instances).name),
  "the control plane lacks a node": (world) => world.vms.delete("master-1-bbbbb"),
  "addon coredns is not rolled out": (world) => delete world.addons.coredns,
  "shop/web has 1 of 2 pods ready": (world) =>
    deploy(world, "web", { replicas: 2, nodes: [first(world.instances).name] }),
};
for (const [risk, cause] of Object.entries(RISKS))
  test(`a failure cannot wait while ${risk}`, async () => {
    const world = new Case();
    cause(world);
    assert.match(await explain(world), new RegExp(`^error: .* So is the API, but ${risk}`));
  });

test("nothing is said of a cluster that could not be read", () => {
  assert.match(
    explainFailure(new Failure("failed", "No."), "gate", TARGET, undefined),
    /may be down\.\nCause {4}No\.\nGo on {4}pulumi up -s prod$/,
  );
});

test("applications are not said to serve when only the API could be read", async () => {
  const world = new Case();
  world.context.cloud.listNics = () => Promise.reject(new Error("throttled"));
  assert.match(await explain(world), /The API answers, but applications could not be checked[^]*3 running/);
});

test("a pod is not counted as lost with a machine that it left while the cluster was being read", async () => {
  const world = new Case();
  const [from, to] = world.instances.keys();
  deploy(world, "web", { nodes: [from] });
  const { cloud } = world.context;
  const { listScaleSets } = cloud;
  cloud.listScaleSets = async (...values) => {
    await world.clock.sleep(10_000);
    podsOf(world, "web")[0].nodeName = to;
    world.powerOff(from);
    return listScaleSets(...values);
  };
  const { applications } = await readCluster(world.context, world.record);
  assert.deepEqual(
    applications.find(({ name }) => name === "shop/web"),
    { name: "shop/web", ready: 1, wanted: 1 },
  );
});

test("a pod on a Node that a restore brought back while the cluster was being read is not taken to serve", async () => {
  const world = new Case();
  const [from] = world.instances.keys();
  deploy(world, "web", { nodes: [from] });
  const { cloud } = world.context;
  const { listScaleSets } = cloud;
  cloud.listScaleSets = async (...values) => {
    await world.clock.sleep(10_000);
    world.nodes.set("apps-gone-0", { ...world.nodes.get(from), name: "apps-gone-0" });
    podsOf(world, "web")[0].nodeName = "apps-gone-0";
    world.powerOff(from);
    return listScaleSets(...values);
  };
  assert.match(await explain(world), /The API answers, but applications could not be checked/);
});

test("an operator's workload that a roll has left with no pod is down", async () => {
  const world = new Case();
  deploy(world, "db", { kind: "Cluster", nodes: [first(world.instances).name], createFailure: "no quota" });
  const [{ namespace, controller }] = podsOf(world, "db");
  const workloads = [{ namespace, controller, ready: 1, movedFrom: "pool" }];
  await world.context.store.saveWorkloadBaseline({ formatVersion: 1, workloads });
  stopPod(world, podsOf(world, "db")[0]);
  assert.match(await explain(world), /stopped\. No pod of shop\/db is ready\./);
});

test("the way on is the restore during a restore, and includes a pause that stands", async () => {
  const world = new Case();
  world.record.pause = "someone";
  assert.match(await explain(world), /Go on +baton pause --clear -s prod, and pulumi up -s prod$/);
  world.record.restore = { name: "20260101-000000", hasRemovedMasters: true };
  assert.match(await explain(world), /Go on +Finish it with baton restore 20260101-000000 -s prod$/);
});

test("a stored failure is short, and quotes no log", () => {
  const boot = { kind: "boot-failed", message: "a-1 failed to boot. Its log (baton logs a-1) ends:\n  a secret" };
  const long = { kind: "failed", message: "x".repeat(1e5), remedy: "y".repeat(1e5) };
  const { failures } = withFailures(new Case().record, [boot, ...Array(50).fill(long)]).run;
  assert.equal(failures[0].message, "a-1 failed to boot. See baton logs a-1.");
  assert.ok(JSON.stringify(failures).length < 8000);
});

test("a resource group's name stays one word in the commands that start machines", () => {
  const machines = [{ name: "master-0-bbbbb" }, { name: "apps-bbbbb-0", scaleSet: "apps-bbbbb" }];
  const off = machines.map((machine) => ({ ...machine, stopped: true }));
  assert.deepEqual(startOf(off, { ...TARGET, subscriptionId: "s", resourceGroupName: "shop(eu)" }).commands, [
    "az vm start --ids '/subscriptions/s/resourceGroups/shop(eu)/providers/Microsoft.Compute/virtualMachines/master-0-bbbbb'",
    "az vmss start --subscription s --resource-group 'shop(eu)' --name apps-bbbbb",
  ]);
});

test("a workload whose only machine Azure does not list is called neither serving nor down", async () => {
  const world = new Case();
  const { name } = first(world.instances);
  deploy(world, "wiki", { nodes: [name] });
  world.instances.delete(name);
  assert.match(await explain(world), /stopped\. The API answers, but applications could not be checked/);
  world.markUnknown(name);
  assert.match(await explain(world), /stopped\. No pod of shop\/wiki is ready/);
});

test("a failure keeps its own remedy while the API is down, unless machines are off", async () => {
  const world = new Case();
  const failure = new Failure("identity-missing", "It was deleted.", "Run pulumi refresh");
  world.faults.blocksApi = true;
  assert.match(await explain(world, failure), /Go on +Run pulumi refresh\.\n +Check that this computer/);
  for (const name of world.vms.keys()) world.powerOff(name);
  assert.match(await explain(world, failure), /Go on +Start the machines/);
});

test("the pods on a machine that Azure does not list yet are not said to be lacking", async () => {
  const world = new Case();
  const nodes = [...world.instances.keys()];
  deploy(world, "web", { replicas: 2, nodes });
  world.instances.delete(nodes[0]);
  assert.doesNotMatch(await explain(world), /shop\/web|can wait/);
});
