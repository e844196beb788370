import assert from "node:assert/strict";
import { test } from "node:test";
import { registerOwner, tearDown } from "../../../hooks/steps/teardown";
import { ownerOf, storageAccountNameOf } from "../../../model/spec/names";
import { Case } from "../../simulation/case";

const resource = (type, name, tags) => ({ id: `/Group/${type}/${name}`, type: `Microsoft.${type}`, name, tags });
const DISK = resource("Compute/disks", "pvc-1", {
  "kubernetes.io-created-for-pvc-namespace": "shop",
  "kubernetes.io-created-for-pvc-name": "ledger",
});
const ACCOUNT = resource("Storage/storageAccounts", "invoices");

function worldWith(...others) {
  const world = new Case();
  const { target } = world.context;
  world.others = [
    resource("Compute/virtualMachines", "master-0-bbbbb", { "baton-cluster": ownerOf(target) }),
    resource("Compute/virtualMachines/extensions", "master-0-bbbbb/AzurePolicy"),
    resource("Compute/disks", "master-0-bbbbb_OsDisk_1_ab"),
    resource("Network/loadBalancers", "prod-services"),
    resource("Storage/storageAccounts", storageAccountNameOf(target)),
    ...others,
  ];
  return world;
}
const destroy = (world) => tearDown(world.context, world.record.ownerId);

test("a destroy names what is not the cluster's in its group, and deletes nothing", async () => {
  const world = worldWith(DISK, ACCOUNT, resource("Compute/virtualMachines", "jumpbox"));
  await assert.rejects(destroy(world), ({ kind, message }) => {
    const named = message.split("\n").filter((line) => line.includes("/Group/"));
    assert.deepEqual(
      [kind, ...named.map((line) => line.replace(/^.*?s\//, ""))],
      ["group-not-empty", "pvc-1 (the data of the claim shop/ledger)", "invoices", "jumpbox"],
    );
    return true;
  });
  assert.deepEqual(world.log, []);
});

test("a destroy passes what the stack itself deletes, and anything in an existing group", async () => {
  const [own, existing] = [worldWith(ACCOUNT), worldWith(DISK)];
  own.context.idsDeletedByStack = async () => [ACCOUNT.id.toLowerCase()];
  existing.context.target = { ...existing.context.target, isGroupLent: true };
  for (const world of [own, existing]) await destroy(world);
  assert.deepEqual([own.vms.size, existing.vms.size], [0, 0]);
});

test("a destroy is refused while it would lose the only keys to snapshots that outlive it", async () => {
  const containerId = "/subscriptions/s/resourcegroups/g/providers/microsoft.storage/storageaccounts/a/containers/etcd";
  const [refused, inVault, discarded, deletedToo] = [1, 2, 3, 4].map(() => {
    const world = worldWith();
    world.context.target = { ...world.context.target, containerId };
    return world;
  });
  for (const named of ["", "prod-2"])
    await assert.rejects(tearDown(refused.context, refused.record.ownerId, named), { kind: "snapshots-need-keys" });
  assert.deepEqual(refused.log, []);
  inVault.record = { ...inVault.record, keyVaultId: "a vault" };
  deletedToo.context.idsDeletedByStack = async () => [containerId];
  for (const world of [inVault, deletedToo]) await destroy(world);
  await tearDown(discarded.context, discarded.record.ownerId, "staging,prod");
  assert.deepEqual([inVault.vms.size, discarded.vms.size, deletedToo.vms.size], [0, 0, 0]);
});

test("a Command that claims again keeps its id", async () => {
  const { context, record } = new Case();
  assert.equal(await registerOwner(context, "203.0.113.10", record.ownerId), record.ownerId);
  assert.notEqual(await registerOwner(context, "203.0.113.10", "another"), "another");
});
