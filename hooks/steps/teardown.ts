import { randomUUID } from "node:crypto";
import { describeOthers, othersAmong } from "../../model/cluster/resource-group-contents";
import { type ClusterSpec, existingIdsOf } from "../../model/spec/cluster-spec";
import { emptyRecord } from "../../model/stored/record";
import type { CloudContext } from "../common/context";
import { withLock } from "../common/lock";
import { requireTags } from "../common/lost-machines";
import { findRecord } from "../common/record";
import { asFailure, Failure } from "../support/failure";

/**
 * The `claim` hook. It creates the cluster state blob, or takes over an existing one, and returns the owner id. Only
 * the Command that printed this id may tear the cluster down. `held` is the id that it printed last. That id is kept,
 * so that an older copy of the stack's state can still destroy the cluster.
 */
export async function registerOwner(context: CloudContext, apiAddress: string, held?: string): Promise<string> {
  const found = await findRecord(context);
  const ownerId = found && found.ownerId === held ? held : randomUUID();
  await context.store.update((record) =>
    record ? { ...record, ownerId, apiAddress } : emptyRecord(ownerId, apiAddress),
  );
  return ownerId;
}

/** Changes nothing. It fails, and so stops the engine, if a destroy would delete something that is not this stack's. */
export async function checkDestroy(context: CloudContext, ownerId: string): Promise<void> {
  const { cloud, store, target } = context;
  const record = await store.read();
  if (record && record.ownerId !== ownerId) {
    const cause = `Another stack has taken over the cluster ${target.clusterName}, and this one may not destroy it.`;
    throw new Failure(
      "not-owner",
      cause,
      "Destroy it from that stack, and remove this stack with pulumi stack rm --force",
    );
  }
  await requireTags(context);
  if (target.isGroupLent ?? existingIdsOf(record?.run?.plan.spec).resourceGroupId) return;
  const others = othersAmong(await cloud.listGroup(), target);
  // Pulumi deletes the program's other resources itself, and may not have reached them yet.
  const declared = others.length > 0 ? await context.idsDeletedByStack() : [];
  const atRisk = others.filter(({ id }) => !declared.includes(id.toLowerCase()));
  if (atRisk.length > 0) throw new Failure("group-not-empty", describeOthers(atRisk, target), "Then destroy again");
}

/** Deletes the machines in `pulumi destroy`. It needs no API server. */
export async function tearDown(context: CloudContext, ownerId: string): Promise<void> {
  // This is checked again, because a first build that failed has no protection Command to check it.
  await checkDestroy(context, ownerId);
  const record = await context.store.read();
  if (!record) return deleteEverything(context, undefined);
  await withLock(context, { id: randomUUID(), purpose: "destroy", release: "always" }, async () => {
    await deleteEverything(context, record.run?.plan.spec);
    // Reset the blob, so that an `up` after an interrupted destroy builds a new cluster.
    await context.store.update(() => emptyRecord(ownerId, record.apiAddress));
  });
}

// The cloud controller manager's resources are deleted after the control plane, or it would create them again.
async function deleteEverything(context: CloudContext, spec: ClusterSpec | undefined): Promise<void> {
  const { cloudProviderResources, azureInventory, progress } = context;
  await deleteEveryMachine(context);
  for (const name of await cloudProviderResources.deleteLoadBalancers()) progress.event(`deleted ${name}`);
  const { subnetId } = existingIdsOf(spec);
  if (!subnetId || spec?.networkPlugin !== "kubenet") return;
  try {
    const { routeTableId } = await azureInventory.existing.subnet(subnetId);
    if (routeTableId) await cloudProviderResources.deleteRoutes(routeTableId, spec.network.podCidr);
  } catch (thrown) {
    // Only the control plane's identity needed rights on the route table, so this may be refused.
    progress.event(
      `warning: the routes for ${spec.network.podCidr} could not be deleted from your route table: ` +
        `${asFailure(thrown).message}`,
    );
  }
}

export async function deleteEveryMachine({ cloud, progress }: CloudContext): Promise<void> {
  const [vms, scaleSets] = await Promise.all([cloud.listVms(), cloud.listScaleSets()]);
  const deleted = (name: string) => (): void => progress.event(`deleted ${name}`);
  await Promise.all([
    ...vms.map(({ name }) => cloud.deleteVm(name).then(deleted(name))),
    ...scaleSets.map(({ name }) => cloud.deleteScaleSet(name).then(deleted(name))),
  ]);
  await Promise.all((await cloud.listLooseNics()).map((name) => cloud.deleteNic(name)));
}
