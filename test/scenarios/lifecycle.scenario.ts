// One cluster with one master, from its first update to its destroy. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { isOfFoundation } from "../../sandbox/demo/preview";
import { callAzure, foundationWritesSince, hubPeeringStates } from "../../sandbox/trial/hub";
import { startTraffic } from "../../sandbox/trial/traffic";
import { deployWeb, writeData } from "../../sandbox/trial/workload";
import { GROUP, NEW, OLD, Scenario } from "../support/scenario";

describe("the life of a cluster", () => {
  const scenario = new Scenario("lifecycle");
  let isDataIntact;
  before(() => scenario.start());
  after(() => scenario.stop());

  it("lists every problem of a wrong file, with no stack trace, and makes nothing", async () => {
    const before = await scenario.resourceIds();
    scenario.stack.set({ kubernetesVersion: 1.3, "nodePools.apps.cuont": 2, "controlPlane.count": 2 });
    const output = await scenario.failingUp();
    assert.match(output, /baton:kubernetesVersion is "1\.3", but a version has three parts/);
    assert.match(output, /baton:nodePools\.apps\.cuont is not a key that Baton knows\. Did you mean count\?/);
    assert.match(output, /baton:controlPlane\.count is 2, but etcd needs an odd count/);
    assert.doesNotMatch(output, /^\s+at /m);
    assert.deepEqual(await scenario.resourceIds(), before);
    scenario.stack.set({ kubernetesVersion: OLD, "nodePools.apps.cuont": undefined, "controlPlane.count": 1 });
  });

  it("builds", async () => {
    await scenario.build();
    await scenario.assertWhole(OLD, 1, 2);
    await deployWeb(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
  });

  it("refuses a skipped minor and a changed range, without the policy pack and without a preview", async () => {
    const since = Date.now();
    scenario.stack.set({ kubernetesVersion: "1.35.9" });
    assert.match(await scenario.failingUp(), /version-skew: .* the oldest API server runs 1\.33\.4/);
    scenario.stack.set({ kubernetesVersion: OLD, "network.addressPrefix": "10.30.0.0/16" });
    assert.match(await scenario.failingUp(), /fixed-key: baton:network\.addressPrefix is "10\.30\.0\.0\/16"/);
    scenario.stack.set({ "network.addressPrefix": undefined });
    const writes = (await scenario.journalSince(since)).filter(({ method }) =>
      ["PUT", "PATCH", "DELETE"].includes(method),
    );
    assert.deepEqual(
      writes.filter(({ caller }) => ["owner", "pulumi"].includes(caller)),
      [],
    );
  });

  it("is stopped by the policy pack", async () => {
    scenario.stack.set({ nodeImage: "Canonical:ubuntu-24_04-lts:server:latest" });
    const { exitCode, stdout } = await scenario.stack.pulumi("preview", "--policy-pack", "policies");
    assert.notEqual(exitCode, 0);
    assert.match(stdout, /\[mandatory\] +floating-image/);
    scenario.stack.set({ nodeImage: undefined });
  });

  it("upgrades by a minor with no failed request, and touches only machines and addons", async () => {
    const { stack, sandbox, cluster } = scenario;
    const old = await scenario.machineNames();
    stack.set({ kubernetesVersion: NEW });
    const stopTraffic = await startTraffic(sandbox, cluster);
    const since = Date.now();
    const { steps } = await stack.up();
    const { api, service } = await stopTraffic();

    const reading = await scenario.assertWhole(NEW, 1, 2);
    assert.deepEqual(reading.etcd, ["3.6.17"]);
    assert.deepEqual(
      reading.machines.filter(({ name }) => old.includes(name)),
      [],
    );
    assert.deepEqual([api.failures, service.failures], [[], []]);
    assert.ok(api.sent > 100 && service.sent > 100, `Only ${api.sent} and ${service.sent} requests were sent.`);
    assert.ok(await isDataIntact());
    assert.deepEqual(steps.filter(isOfFoundation), []);
    assert.deepEqual(await foundationWritesSince(sandbox, since), []);
    assert.deepEqual(await hubPeeringStates(sandbox), ["Connected"]);
    assert.deepEqual(await stack.preview(), []);
  });

  it("sends no PUT after a refresh, which sees the scale set's live capacity", async () => {
    const since = Date.now();
    await scenario.stack.up(["--refresh"]);
    const puts = (await scenario.journalSince(since)).filter(
      ({ method, caller }) => method === "PUT" && caller === "pulumi",
    );
    assert.deepEqual(puts, []);
    await scenario.assertWhole(NEW, 1, 2);
  });

  it("scales out, adds a pool and tags machines, replacing none", async () => {
    const old = await scenario.machineNames();
    const batch = {
      vmSize: "Standard_D2ds_v5",
      count: 1,
      kubernetesVersion: OLD,
      availabilityZones: [2],
      nodeLabels: { "example.com/tier": "batch" },
      nodeTaints: ["batch=true:NoSchedule"],
    };
    scenario.stack.set({
      "nodePools.apps.count": 3,
      "nodePools.batch": batch,
      "controlPlane.tags": { costCenter: 4711 },
    });
    await scenario.stack.up();

    const machines = await scenario.cluster.machines();
    assert.equal(machines.filter(({ healthy }) => healthy).length, 5);
    assert.deepEqual(
      old.filter((name) => !machines.some((machine) => machine.name === name)),
      [],
    );
    const node = (await scenario.cluster.list("nodes")).find(({ metadata }) => metadata.name.startsWith("batch-"));
    assert.equal(node.status.nodeInfo.kubeletVersion, `v${OLD}`);
    assert.equal(node.metadata.labels["example.com/tier"], "batch");
    assert.equal(node.metadata.labels["topology.kubernetes.io/zone"], "westeurope-2");
    assert.deepEqual(node.spec.taints, [{ key: "batch", value: "true", effect: "NoSchedule" }]);
    const [master] = await scenario.machineNames("master-");
    const vm = await callAzure(
      scenario.sandbox,
      "GET",
      `${GROUP}/providers/Microsoft.Compute/virtualMachines/${master}`,
      "2024-11-01",
    );
    assert.equal(vm.tags.costCenter, "4711");
  });

  it("scales in and removes a pool, leaving nothing of it", async () => {
    const old = await scenario.machineNames("apps-");
    scenario.stack.set({ "nodePools.apps.count": 1, "nodePools.batch": undefined });
    await scenario.stack.up();
    await scenario.assertWhole(NEW, 1, 1);
    assert.ok(old.includes((await scenario.machineNames("apps-"))[0]));
    assert.deepEqual(
      (await scenario.resourceIds()).filter((id) => id.includes("batch-")),
      [],
    );
  });

  it("replaces only the pool whose size and image changed", async () => {
    const [master, worker] = [await scenario.machineNames("master-"), await scenario.machineNames("apps-")];
    scenario.stack.set({
      "nodePools.apps.vmSize": "Standard_D8ds_v5",
      "nodePools.apps.nodeImage": "Canonical:ubuntu-24_04-lts:server:24.04.202607010",
    });
    await scenario.stack.up();
    await scenario.assertWhole(NEW, 1, 1);
    assert.deepEqual(await scenario.machineNames("master-"), master);
    assert.notDeepEqual(await scenario.machineNames("apps-"), worker);
    const node = (await scenario.cluster.list("nodes")).find(({ metadata }) => metadata.name.startsWith("apps-"));
    assert.equal(node.metadata.labels["node.kubernetes.io/instance-type"], "Standard_D8ds_v5");
  });

  it("goes from one master to three and back", async () => {
    const first = await scenario.machineNames("master-");
    scenario.stack.set({ "controlPlane.count": 3 });
    await scenario.stack.up();
    await scenario.assertWhole(NEW, 3, 1);
    scenario.stack.set({ "controlPlane.count": 1 });
    await scenario.stack.up();
    await scenario.assertWhole(NEW, 1, 1);
    assert.deepEqual(await scenario.machineNames("master-"), first);
    assert.ok(await isDataIntact());
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("destroys with the API server down, and leaves nothing but the hub", async () => {
    const [master] = await scenario.machineNames("master-");
    await scenario.sandbox.control({ kind: "fault", fault: "power-off", machine: master });
    const { exitCode, stdout } = await scenario.stack.pulumi("destroy", "--yes", "--skip-preview");
    assert.equal(exitCode, 0, stdout);
    assert.deepEqual(
      (await scenario.resourceIds()).filter((id) => !/\/resourcegroups\/hub(\/|$)/.test(id)),
      [],
    );
    assert.deepEqual(await scenario.machineNames(), []);
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), []);
  });
});
