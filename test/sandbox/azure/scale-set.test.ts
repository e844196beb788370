import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { BOOT_SCRIPT, COMPUTE, location, scaleSet } from "./bodies";
import { gate } from "./fake-hardware";
import { collect, field, rejects, TestAzure } from "./test-azure";

const SET = `${COMPUTE}/virtualMachineScaleSets/set`;

async function withSet(t: TestContext, capacity: number, subnet?: string): Promise<TestAzure> {
  const azure = await TestAzure.start(t, subnet);
  await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", scaleSet(capacity));
  return azure;
}

const hostNames = (azure: TestAzure): string[] => [...azure.hardware.machines.keys()];
const resize = (azure: TestAzure, capacity: number): PromiseLike<unknown> =>
  azure.compute.virtualMachineScaleSets.update("rg", "set", { sku: { capacity } });

test("instances spread over zones, skip ids, and run a script that is never echoed", async (t) => {
  const azure = await withSet(t, 3);
  const instances = await collect(
    azure.compute.virtualMachineScaleSetVMs.list("rg", "set", { expand: "instanceView" }),
  );
  assert.deepEqual(
    instances.map(({ name, osProfile, zones }) => `${name} ${osProfile?.computerName} ${zones}`),
    ["set_0 w000000 1", "set_5 w000005 2", "set_10 w00000A 1"],
  );
  assert.deepEqual(
    azure.hardware.scripts.map(({ script }) => script),
    Array(3).fill(BOOT_SCRIPT),
  );
  assert.doesNotMatch((await azure.http("GET", SET)).body, /protectedSettings/);
  await rejects(azure.compute.virtualMachineScaleSetVMs.get("rg", "set", "A"), { code: "InvalidParameter" });
});

test("a PUT merges, leaves running instances alone, and obeys a stale capacity", async (t) => {
  const azure = await withSet(t, 3);
  await azure.put(SET, { location, sku: { name: "Standard_D4s_v5", capacity: 2 } });
  assert.deepEqual(hostNames(azure), ["w000000", "w000005"]);
  const old = await azure.compute.virtualMachineScaleSetVMs.get("rg", "set", "0");
  assert.deepEqual([old.sku?.name, old.latestModelApplied], ["Standard_D2s_v5", false]);
  await resize(azure, 3);
  assert.deepEqual(azure.hardware.scripts.at(-1), { hostName: "w00000A", script: BOOT_SCRIPT, environment: {} });
});

test("the name prefix is fixed, and zones can only be added", async (t) => {
  const sets = (await withSet(t, 0)).compute.virtualMachineScaleSets;
  await rejects(sets.createOrUpdate("rg", "set", scaleSet(0, "other")), { code: "PropertyChangeNotAllowed" });
  await rejects(sets.createOrUpdate("rg", "set", { location, zones: ["1"] }), { code: "PropertyChangeNotAllowed" });
  assert.equal((await sets.createOrUpdate("rg", "set", { location, zones: ["1", "2", "3"] })).zones?.length, 3);
});

test("deleting instances lowers the capacity, and one that is gone is refused", async (t) => {
  const azure = await withSet(t, 3);
  const sets = azure.compute.virtualMachineScaleSets;
  await sets.deleteInstances("rg", "set", { instanceIds: ["0"] });
  await azure.azure.control({ kind: "fault", fault: "delete", machine: "w00000a" });
  assert.deepEqual([hostNames(azure), await azure.read(SET, "sku.capacity")], [["w000005"], 1]);
  await rejects(sets.deleteInstances("rg", "set", { instanceIds: ["0"] }), /not an active/);
  await sets.delete("rg", "set");
  assert.deepEqual(hostNames(azure), []);
});

test("a failed script fails the operation and leaves a Failed instance that counts", async (t) => {
  const azure = await withSet(t, 0);
  await azure.azure.control({ kind: "fault", fault: "fail-boot" });
  await rejects(resize(azure, 1), /VMExtensionProvisioningError[^]*asked to fail this boot/);
  const view = await azure.compute.virtualMachineScaleSetVMs.getInstanceView("rg", "set", "0");
  assert.equal(view.statuses?.[0]?.code, "ProvisioningState/failed/VMExtensionProvisioningError");
  assert.match(view.extensions?.[0]?.statuses?.[0]?.message ?? "", /exit status=1/);
  assert.deepEqual(
    [await azure.read(SET, "properties.provisioningState"), await azure.read(SET, "sku.capacity")],
    ["Failed", 1],
  );
});

test("a newer write pre-empts a running one, and two deletes at once conflict", async (t) => {
  const azure = await withSet(t, 2);
  const destruction = gate();
  azure.hardware.onDestroy = destruction.wait;
  const first = await azure.http("POST", `${SET}/delete`, { instanceIds: ["0"] });
  assert.equal((await azure.http("POST", `${SET}/delete`, { instanceIds: ["5"] })).status, 409);
  await azure.http("PATCH", SET, { sku: { capacity: 2 } });
  const status = await azure.http("GET", String(first.headers["azure-asyncoperation"]));
  destruction.open();
  assert.deepEqual([field(status, "status"), field(status, "error.code")], ["Canceled", "OperationPreempted"]);
});

test("growth beyond the subnet or the quota changes nothing", async (t) => {
  const azure = await withSet(t, 1, "10.0.0.0/29");
  await rejects(resize(azure, 4), { code: "SubnetIsFull" });
  await azure.azure.control({ kind: "fault", fault: "quota" });
  await rejects(resize(azure, 2), { code: "OperationNotAllowed" });
  assert.equal((await collect(azure.compute.virtualMachineScaleSetVMs.list("rg", "set"))).length, 1);
  assert.equal(await azure.read(SET, "sku.capacity"), 1);
});

test("one scale set takes twelve writes at once, then four a minute", async (t) => {
  const azure = await withSet(t, 0);
  for (let count = 1; count < 12; count++) assert.equal((await azure.http("PATCH", SET, { tags: {} })).status, 200);
  const refused = await azure.http("PATCH", SET, { tags: {} });
  assert.deepEqual([refused.status, refused.headers["retry-after"]], [429, "15"]);
  azure.time += 15_000;
  assert.equal((await azure.http("PATCH", SET, { tags: {} })).status, 200);
});
