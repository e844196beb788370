import { randomUUID } from "node:crypto";
import { emptyRecord } from "../model/record";
import type { ClusterSpec } from "../model/spec";
import type { CloudContext } from "./context";
import { asFailure } from "./failure";
import { withLock } from "./lock";
import { findRecord } from "./records";

/** Makes the record, or takes over an existing one. Only the Command that printed the returned id may tear down. */
export async function claim(context: CloudContext, apiAddress: string): Promise<string> {
  const ownerId = randomUUID();
  await findRecord(context);
  await context.store.update((record) =>
    record ? { ...record, ownerId, apiAddress } : emptyRecord(ownerId, apiAddress),
  );
  return ownerId;
}

/** Serves `pulumi destroy`, with no need of a live API server. A Command that was merely replaced deletes nothing. */
export async function tearDown(context: CloudContext, ownerId: string): Promise<void> {
  const record = await context.store.read();
  if (!record) return deleteEverything(context, undefined);
  if (record.ownerId !== ownerId) return;
  await withLock(context, { id: randomUUID(), purpose: "destroy", release: "always" }, async () => {
    await deleteEverything(context, record.run?.plan.spec);
    // So that an `up` after half a destroy builds anew.
    await context.store.update(() => emptyRecord(ownerId, record.apiAddress));
  });
}

// The cloud controller's work goes after the masters, or it would make it again.
async function deleteEverything(context: CloudContext, spec: ClusterSpec | undefined): Promise<void> {
  const { controllerWorks, catalogue, progress } = context;
  await deleteEveryMachine(context);
  for (const name of await controllerWorks.deleteBalancers()) progress.event(`deleted ${name}`);
  if (!spec?.lent?.subnetId || spec.networkPlugin !== "kubenet") return;
  try {
    const { routeTableId } = await catalogue.lent.subnet(spec.lent.subnetId);
    if (routeTableId) await controllerWorks.deleteRoutes(routeTableId, spec.network.podCidr);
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
