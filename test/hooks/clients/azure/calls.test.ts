import assert from "node:assert/strict";
import { test } from "node:test";
import { MINUTE } from "../../../../model/util/time";
import { COMPUTE, NETWORK, nicBody, scaleSet } from "../../../sandbox/azure/bodies";
import { gate } from "../../../sandbox/azure/fake-hardware";
import { connected, OR_HANGS, until } from "./connected";

test("a change of tags waits for an operation that has only a Location", async (t) => {
  const { azure, cloud } = await connected(t);
  await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", scaleSet(0));
  await cloud.changeTags("virtualMachineScaleSets", "set", "Merge", { min: "1" });
  assert.deepEqual(await azure.read(`${COMPUTE}/virtualMachineScaleSets/set`, "tags"), { min: "1" });
});

test("a deletion waits for its operation, and is sent again if that ends in a conflict", async (t) => {
  const { azure, cloud } = await connected(t);
  await azure.put(`${NETWORK}/networkInterfaces/nic`, nicBody());
  let deletions = 0;
  azure.intercept = ({ method, url }, response) => {
    if (method === "DELETE" && ++deletions === 1)
      return !!response.writeHead(202, { "azure-asyncoperation": "https://management.azure.com/lost" }).end();
    return url === "/lost" && !!response.end('{"status":"Failed","error":{"code":"Conflict","message":"Busy."}}');
  };
  await cloud.deleteNic("nic");
  assert.deepEqual([deletions, await cloud.listNics()], [2, []]);
});

const INSTANCE = [{ scaleSet: "set", instanceId: "0" }, { name: "w000000" }];

test("an instance's deletion that another write has pre-empted is sent again", async (t) => {
  const { azure, cloud } = await connected(t);
  await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", scaleSet(2));
  let deletions = 0;
  azure.intercept = ({ method, url }, response) => {
    if (method === "DELETE" && ++deletions === 1)
      return !!response.writeHead(202, { "azure-asyncoperation": "https://management.azure.com/lost" }).end();
    return url.startsWith("/lost") && !!response.end('{"status":"Canceled","error":{"code":"OperationPreempted"}}');
  };
  await (
    await cloud.deleteInstance(...INSTANCE)
  )();
  assert.deepEqual([deletions, (await cloud.getScaleSet("set")).sku.capacity], [2, 1]);
});

test("an instance that Azure calls invalid counts as deleted only if it is gone", async (t) => {
  const { azure, cloud } = await connected(t);
  await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", scaleSet(1));
  const refusal = '{"error":{"code":"InvalidParameter","message":"Not an active instance id."}}';
  azure.intercept = ({ method }, response) =>
    method === "DELETE" && !!response.writeHead(400, { "content-type": "application/json" }).end(refusal);
  await assert.rejects(cloud.deleteInstance(...INSTANCE), /Not an active/);
  await azure.azure.control({ kind: "fault", fault: "delete", machine: "w000000" });
  await assert.doesNotReject(await cloud.deleteInstance(...INSTANCE));
});

for (const [what, stall] of [
  ["gets no answer", () => undefined],
  ["gets half an answer", (response) => response.writeHead(200, { "content-length": 99 }).write("{")],
])
  test(`a read that ${what} is sent again after a minute`, OR_HANGS, async (t) => {
    const { azure, clock, cloud } = await connected(t);
    await azure.createVm("m");
    let reads = 0;
    azure.intercept = ({ method }, response) => method === "GET" && ++reads === 1 && (stall(response), true);
    const vm = cloud.getVm("m");
    await until(() => reads === 1);
    clock.pass(MINUTE);
    assert.deepEqual([(await vm).name, reads], ["m", 2]);
  });

test("a capacity that gets no answer is not sent again, since Azure may have taken it", OR_HANGS, async (t) => {
  const { azure, clock, cloud } = await connected(t);
  let writes = 0;
  azure.intercept = ({ method }) => method === "PATCH" && ++writes > 0;
  const write = cloud.setCapacity({ name: "set", capacity: 2 });
  await until(() => writes === 1);
  clock.pass(MINUTE);
  await assert.rejects(write, /PATCH \S+\/virtualMachineScaleSets\/set did not end within 1 minute\./);
  assert.equal(writes, 1);
});

test("a call ends after ten minutes, however long Azure asks it to wait", OR_HANGS, async (t) => {
  const { azure, clock, cloud } = await connected(t);
  let reads = 0;
  azure.intercept = ({ method }, response) =>
    method === "GET" && !!response.writeHead(429, { "retry-after": 3600 }).end(() => reads++);
  const list = cloud.listVms();
  await until(() => reads === 1);
  clock.pass(10 * MINUTE);
  await assert.rejects(list, /did not end within 10 minutes/);
});

for (const [what, remove] of [
  ["a VM", (cloud) => cloud.deleteVm({ name: "m" })],
  ["an instance", async (cloud) => (await cloud.deleteInstance(...INSTANCE))()],
  ["a scale set", (cloud) => cloud.deleteScaleSet({ name: "set" })],
])
  test(`the wait for the deletion of ${what} has a deadline`, OR_HANGS, async (t) => {
    const { azure, clock, cloud } = await connected(t);
    await azure.createVm("m");
    await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", scaleSet(1));
    const { wait, open } = gate();
    azure.hardware.onDestroy = wait;
    let isPolling = false;
    azure.intercept = ({ url }) => void (isPolling ||= url.includes("/operations/"));
    const deletion = remove(cloud);
    // Until Azure's answer has arrived, it is the request's own deadline that runs.
    await until(() => isPolling);
    clock.pass(30 * MINUTE);
    await assert.rejects(deletion, /The deletion of .* did not end within 30 minutes/).finally(open);
  });

test("the wait for new instances has a deadline, and also ends when it is called off", OR_HANGS, async (t) => {
  const { azure, clock, cloud } = await connected(t);
  await azure.compute.virtualMachineScaleSets.createOrUpdate("rg", "set", scaleSet(0));
  const { wait, open } = gate();
  azure.hardware.onBoot = wait;
  const superseded = new AbortController();
  const first = (await cloud.setCapacity({ name: "set", capacity: 1 }))(superseded.signal);
  superseded.abort();
  await first;
  const second = (await cloud.setCapacity({ name: "set", capacity: 2 }))(new AbortController().signal);
  clock.pass(100 * MINUTE);
  await assert.rejects(second, /The growth of set did not end within 100 minutes/).finally(open);
});
