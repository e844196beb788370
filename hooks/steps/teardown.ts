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
 * Makes the record, or takes over an existing one. Only the Command that printed the returned id may tear down.
 * `held` is what that Command printed last. It stays, so that an older copy of the stack's state can still destroy.
 */
export async function registerOwner(context: CloudContext, apiAddress: string, held?: string): Promise<string> {
  const found = await findRecord(context);
  const ownerId = found && found.ownerId === held ? held : randomUUID();
  await context.store.update((record) =>
    record ? { ...record, ownerId, apiAddress } : emptyRecord(ownerId, apiAddress),
  );
  return ownerId;
}

/** Changes nothing. It fails if a destroy would delete what is not this stack's: the engine then stops. */
export async function checkDestroy(context: CloudContext, ownerId: string): Promise<void> {
  const { cloud, store, target } = context;
  const record = await store.read();
  if (record && record.ownerId !== ownerId) {
    const cause = `Another stack has taken over the cluster ${target.clusterName}, and this one may not destroy it.`;
    throw new Failure("not-owner", cause, "Destroy it from that stack, and drop this one with pulumi stack rm --force");
  }
  await requireTags(context);
  if (target.isGroupLent ?? existingIdsOf(record?.run?.plan.spec).resourceGroupId) return;
  const others = othersAmong(await cloud.listGroup(), target);
  // What the program declares beside the cluster is Pulumi's to delete, which this destroy may not have come to yet.
  const declared = others.length > 0 ? await context.idsDeletedByStack() : [];
  const atRisk = others.filter(({ id }) => !declared.includes(id.toLowerCase()));
  if (atRisk.length > 0) throw new Failure("group-not-empty", describeOthers(atRisk, target), "Then destroy again");
}

/** Serves `pulumi destroy`, with no need of a live API server. */
export async function tearDown(context: CloudContext, ownerId: string): Promise<void> {
  // Again, since a first build that failed has nothing that checks before this.
  await checkDestroy(context, ownerId);
  const record = await context.store.read();
  if (!record) return deleteEverything(context, undefined);
  await withLock(context, { id: randomUUID(), purpose: "destroy", release: "always" }, async () => {
    await deleteEverything(context, record.run?.plan.spec);
    // So that an `up` after half a destroy builds anew.
    await context.store.update(() => emptyRecord(ownerId, record.apiAddress));
  });
}

// The cloud controller's work goes after the masters, or it would make it again.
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
    // Only the masters had to have rights on the table, and they are gone.
    progress.event(
      `warning: the routes into ${spec.network.podCidr} stay in your route table: ${asFailure(thrown).message}`,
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
