import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import type { VirtualMachineRunCommand } from "@azure/arm-compute";
import type { Journal } from "../../../sandbox/azure";
import { COMPUTE, GROUP, location, NETWORK, nicBody, vm } from "./bodies";
import { SUCCESS } from "./fake-hardware";
import { collect, rejects, TestAzure } from "./test-azure";

const NIC = `${NETWORK}/networkInterfaces/m`;
const script = (text: string, more: object = {}): VirtualMachineRunCommand => ({
  location,
  source: { script: text },
  ...more,
});

test("a VM is a machine at its NIC's address, and what it is made of cannot change", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.createVm("m");
  assert.deepEqual(azure.hardware.machines.get("m"), {
    hostName: "m",
    address: "10.0.0.4",
    subnet: "10.0.0.0/24",
    dataDiskLuns: [],
  });
  const { osProfile, storageProfile } = vm("m");
  const imageReference = { ...storageProfile?.imageReference, version: "1.2.3" };
  for (const change of [
    { zones: ["2"] },
    { osProfile: { ...osProfile, computerName: "other" } },
    { storageProfile: { ...storageProfile, imageReference } },
  ]) {
    const update = azure.compute.virtualMachines.createOrUpdate("rg", "m", { ...vm("m"), ...change });
    await rejects(update, { statusCode: 409, code: "PropertyChangeNotAllowed" });
  }
});

test("a VM beyond the quota is refused at once, while one that does not boot stays as Failed", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.azure.control({ kind: "fault", fault: "quota" });
  await rejects(azure.createVm("m"), { statusCode: 409, code: "OperationNotAllowed", message: /quota/ });
  assert.equal(await azure.refusal("GET", `${COMPUTE}/virtualMachines/m`), "ResourceNotFound");
  await azure.azure.control({ kind: "fault", fault: "clear" });
  azure.hardware.onBoot = () => Promise.reject(new Error("no disk"));
  await rejects(azure.createVm("m"), /OSProvisioningTimedOut/);
  assert.equal((await azure.compute.virtualMachines.get("rg", "m")).provisioningState, "Failed");
});

test("a NIC and a disk name serve one VM, and a login must be allowed", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.createVm("m", vm("m", { disk: "os" }));
  await rejects(azure.createVm("n", vm("n", { nic: "m" })), { code: "NicInUse" });
  await rejects(azure.createVm("n", vm("n", { disk: "os" })), { code: "ConflictingUserInput" });
  await rejects(
    azure.createVm("n", { ...vm("n"), osProfile: { computerName: "n", adminUsername: "baton" } }),
    /SSH key/,
  );
  await rejects(
    azure.createVm("n", { ...vm("n"), osProfile: { computerName: "n", adminUsername: "root" } }),
    /not allowed/,
  );
  await rejects(azure.compute.disks.delete("rg", "os"), { code: "OperationNotAllowed" });
  assert.equal(await azure.refusal("DELETE", NIC), "NicInUse");
});

test("deleting a VM takes its disk and NIC only where deleteOption says so", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.createVm("m", vm("m", { disk: "left" }));
  await azure.createVm("n", vm("n", { deleteOption: "Delete" }));
  for (const name of ["m", "n"]) await azure.compute.virtualMachines.delete("rg", name);
  const disks = await collect(azure.compute.disks.listByResourceGroup("rg"));
  assert.deepEqual(
    disks.map(({ name, diskState }) => [name, diskState]),
    [["left", "Unattached"]],
  );
  assert.equal(await azure.refusal("GET", `${NETWORK}/networkInterfaces/n`), "ResourceNotFound");
  assert.equal(await azure.refusal("DELETE", NIC), "NicReservedForAnotherVm");
  azure.time += 180_000;
  assert.equal(await azure.refusal("DELETE", NIC), undefined);
});

test("lists come late, are paged, spell ids in another case, and give no instance view", async (t) => {
  const azure = await TestAzure.start(t);
  for (const name of ["a", "b", "c"]) await azure.createVm(name);
  assert.deepEqual(await collect(azure.compute.virtualMachines.list("rg")), []);
  assert.equal((await azure.compute.virtualMachines.get("rg", "c")).name, "c");
  azure.time += 5000;
  assert.ok(await azure.read(`${COMPUTE}/virtualMachines`, "nextLink"));
  const listed = await collect(azure.compute.virtualMachines.list("rg"));
  assert.deepEqual(
    listed.map(({ name }) => name),
    ["a", "b", "c"],
  );
  assert.match(listed[0]?.id ?? "", /resourceGroups\/RG\//);
  await rejects(collect(azure.compute.virtualMachines.list("rg", { expand: "instanceView" })), { statusCode: 400 });
});

test("a run command runs once for each setting, and hides its protected parameters", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.createVm("m");
  const commands = azure.compute.virtualMachineRunCommands;
  azure.hardware.onScript = async () => ({ exitCode: 3, stdout: `${"x".repeat(5000)}end`, stderr: "broken" });
  const command = script("join", { protectedParameters: [{ name: "TOKEN", value: "hush" }] });
  await commands.createOrUpdate("rg", "m", "join", command);
  await commands.createOrUpdate("rg", "m", "join", command);
  assert.deepEqual(azure.hardware.scripts, [{ hostName: "m", script: "join", environment: { TOKEN: "hush" } }]);
  const read = await commands.getByVirtualMachine("rg", "m", "join", { expand: "instanceView" });
  assert.doesNotMatch(JSON.stringify(read), /hush/);
  const { executionState, exitCode, output } = read.instanceView ?? {};
  assert.deepEqual([executionState, exitCode, output?.length, output?.slice(-3)], ["Failed", 3, 4096, "end"]);
  const strict = script("join", { treatFailureAsDeploymentFailure: true });
  await rejects(commands.createOrUpdate("rg", "m", "join", strict), /VMExtensionProvisioningError/);
});

test("deleting a run command kills its script, and a VM holds 25", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.createVm("m");
  let signal: AbortSignal | undefined;
  azure.hardware.onScript = (options) => once((signal = options.signal), "abort").then(() => SUCCESS);
  await azure.compute.virtualMachineRunCommands.createOrUpdate(
    "rg",
    "m",
    "slow",
    script("wait", { asyncExecution: true }),
  );
  assert.equal(signal?.aborted, false);
  await azure.compute.virtualMachineRunCommands.delete("rg", "m", "slow");
  assert.equal(signal?.aborted, true);
  azure.hardware.onScript = async () => SUCCESS;
  const body = { location, properties: { source: { script: "true" } } };
  for (let index = 0; index < 25; index++) await azure.put(`${COMPUTE}/virtualMachines/m/runCommands/c${index}`, body);
  assert.equal(await azure.refusal("PUT", `${COMPUTE}/virtualMachines/m/runCommands/more`, body), "BadRequest");
});

test("a stopped VM takes no run command until it is started, and the journal tells its life", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.createVm("m", vm("m"), nicBody());
  await azure.azure.control({ kind: "fault", fault: "power-off", machine: "m" });
  const view = await azure.compute.virtualMachines.instanceView("rg", "m");
  assert.deepEqual(
    view.statuses?.map(({ code }) => code),
    ["ProvisioningState/succeeded", "PowerState/stopped"],
  );
  const run = (): PromiseLike<unknown> =>
    azure.compute.virtualMachineRunCommands.createOrUpdate("rg", "m", "c", script("true"));
  await rejects(run(), { statusCode: 409 });
  await azure.compute.virtualMachines.start("rg", "m");
  await run();
  await azure.arm("DELETE", GROUP);
  assert.deepEqual(await azure.azure.control({ kind: "inventory" }), { resources: [], machines: [] });
  const journal = (await azure.azure.control({ kind: "journal" })) as Journal;
  const events = journal.flatMap((entry) => (entry.kind === "machine" ? entry.event : []));
  assert.deepEqual(events, ["created", "powered-off", "powered-on", "deleted"]);
});
