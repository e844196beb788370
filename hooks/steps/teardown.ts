import { nameOf } from "../../model/azure/existing-resources";
import { describeOthers, othersAmong } from "../../model/cluster/resource-group-contents";
import { type ClusterSpec, existingIdsOf } from "../../model/spec/cluster-spec";
import { DISCARD_KEYS_VARIABLE } from "../../model/stored/hook-protocol";
import { emptyRecord } from "../../model/stored/record";
import type { CloudContext } from "../common/context";
import { holderFor } from "../common/holder";
import { withLock } from "../common/lock";
import { changeRecord, findRecord } from "../common/record";
import { requireTags } from "../common/tags";
import { deleteEveryMachine } from "../retire/permits";
import { asFailure, Failure } from "../support/failure";

/**
 * The `claim` hook. It creates the cluster state blob, or takes over an existing one, and returns the owner id. Only
 * the Command that printed this id may tear the cluster down. `held` is the id that it printed last. That id is kept,
 * so that an older copy of the stack's state can still destroy the cluster.
 */
export async function registerOwner(context: CloudContext, apiAddress: string, held?: string): Promise<string> {
  const found = await findRecord(context);
  const ownerId = found && found.ownerId === held ? held : context.host.randomId();
  await context.store.update((record) =>
    record ? { ...record, ownerId, apiAddress } : emptyRecord(ownerId, apiAddress),
  );
  return ownerId;
}

/** Changes nothing. It fails, and so stops the engine, if a destroy would lose something that is not this stack's. */
export async function checkDestroy(context: CloudContext, ownerId: string, discardsKeysOf = ""): Promise<void> {
  const { cloud, target } = context;
  const record = await findRecord(context);
  if (record && record.ownerId !== ownerId) {
    const cause = `Another stack has taken over the cluster ${target.clusterName}, and this one may not destroy it.`;
    throw new Failure(
      "not-owner",
      cause,
      "Destroy it from that stack, and remove this stack with pulumi stack rm --force",
    );
  }
  await requireTags(context);
  if (record?.founded && !record.keyVaultId && !discardsKeysOf.split(",").includes(target.clusterName))
    await refuseOrphanedSnapshots(context);
  if (target.isGroupLent ?? existingIdsOf(record?.run?.plan.spec).resourceGroupId) return;
  const others = othersAmong(await cloud.listGroup(), target);
  // Pulumi deletes the program's other resources itself, and may not have reached them yet.
  const declared = others.length > 0 ? await context.idsDeletedByStack() : [];
  const atRisk = others.filter(({ id }) => !declared.includes(id.toLowerCase()));
  if (atRisk.length > 0) throw new Failure("group-not-empty", describeOthers(atRisk, target), "Then destroy again");
}

// Snapshots in an existing container outlive the stack, and its state holds the only keys to their Secrets.
async function refuseOrphanedSnapshots(context: CloudContext): Promise<void> {
  const { containerId, clusterName } = context.target;
  if (!containerId || (await context.idsDeletedByStack()).includes(containerId)) return;
  throw new Failure(
    "snapshots-need-keys",
    `The snapshots in the container ${nameOf(containerId)} outlive a destroy, but the keys to them would be lost.`,
    "To keep the keys, set baton:keyVaultId and run pulumi up. To give up the snapshots, destroy with " +
      `${DISCARD_KEYS_VARIABLE}=${clusterName} in the environment`,
  );
}

/** Deletes the machines in `pulumi destroy`. It needs no API server. */
export async function tearDown(context: CloudContext, ownerId: string, discardsKeysOf = ""): Promise<void> {
  // This is checked again, because a first build that failed has no protection Command to check it.
  await checkDestroy(context, ownerId, discardsKeysOf);
  // With no cluster state blob, the check has found no machine either.
  if (!(await findRecord(context))) return deleteProviderResources(context, undefined);
  const id = context.host.randomId();
  await withLock(context, { id, purpose: "destroy", release: "always" }, async () => {
    const record = await changeRecord(context, (current) =>
      current.ownerId === ownerId ? { ...current, holder: holderFor(context, id, "a destroy") } : current,
    );
    await deleteEveryMachine(context, { id, purpose: "destroy" });
    // These are deleted after the control plane, or the cloud controller manager would create them again.
    await deleteProviderResources(context, record.run?.plan.spec);
    // Reset the blobs, so that an `up` after an interrupted destroy builds a new cluster.
    for (const slot of Object.keys(record.tickets)) await context.store.saveBaseline(slot, undefined);
    await context.store.update(() => emptyRecord(ownerId, record.apiAddress));
  });
}

async function deleteProviderResources(context: CloudContext, spec: ClusterSpec | undefined): Promise<void> {
  const { cloudProviderResources, azureInventory, progress } = context;
  for (const name of await cloudProviderResources.deleteLoadBalancers()) progress.note(`deleted ${name}`);
  const { subnetId } = existingIdsOf(spec);
  if (!subnetId || spec?.networkPlugin !== "kubenet") return;
  try {
    const { routeTableId } = await azureInventory.existing.subnet(subnetId);
    if (routeTableId) await cloudProviderResources.deleteRoutes(routeTableId, spec.network.podCidr);
  } catch (thrown) {
    // Only the control plane's identity needed rights on the route table, so this may be refused.
    progress.warn(
      `the routes for ${spec.network.podCidr} could not be deleted from your route table: ` +
        `${asFailure(thrown).message}`,
    );
  }
}
