import { randomUUID } from "node:crypto";
import { emptyRecord } from "../model/record";
import type { CloudContext } from "./context";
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
  if (!record) return deleteEveryMachine(context);
  if (record.ownerId !== ownerId) return;
  await withLock(context, { id: randomUUID(), purpose: "destroy", release: "always" }, async () => {
    await deleteEveryMachine(context);
    // So that an `up` after half a destroy builds anew.
    await context.store.update(() => emptyRecord(ownerId, record.apiAddress));
  });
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
