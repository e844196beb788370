import { backupSecret } from "../../model/boot/backup";
import type { ScaleSetFacts, VmFacts } from "../../model/cluster/facts";
import { poolInSlot, type Tags } from "../../model/spec/cluster-spec";
import { keyringIdOf } from "../../model/stored/keyring";
import { keepingMarks, keepingSlotBindings, withStage } from "../../model/stored/record";
import { snapshotFoldersOf } from "../../model/stored/snapshot-folders";
import { DAY } from "../../model/util/time";
import { deleteRunCommands } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { finishedHolder } from "../common/holder";
import {
  expectedScaleSets,
  expectedVms,
  listInstances,
  listLooseNics,
  listScaleSets,
  listVms,
} from "../common/machines";
import { publishRecord } from "../common/publish-record";
import { changeHeldRecord, readRecord, withStorage } from "../common/record";
import { requireTags } from "../common/tags";
import { awaitNewTokens } from "../control-plane/serve-keys";
import { withEvictions } from "../drain/undo";
import { removePools } from "../pools/remove-pools";

/** This outlasts the control plane's certificates. Renewing those takes an update, which issues a new SAS token too. */
const BACKUP_SAS_LIFETIME = 400 * DAY;

/**
 * The `settle` hook, which ends a plan. It drains and deletes removed pools, schedules snapshots and applies the user's
 * tags. It then records the plan, for the next preview to repeat.
 */
export async function finalize(context: PlanContext): Promise<void> {
  const { cloud, plan } = context;
  const { spec } = plan;
  await withEvictions(context, async (evictions) => {
    const [listed] = await Promise.all([listScaleSets(context), requireTags(context, evictions.live.nodes.values())]);
    const removedSlots = new Set(listed.map(({ slot }) => slot).filter((slot) => !poolInSlot(spec, slot)));
    if (removedSlots.size > 0) await removePools(context, evictions, [...removedSlots]);
  });
  await withStorage(context, () => context.store.saveWorkloadBaseline(undefined));
  await Promise.all((await listLooseNics(context)).map((name) => cloud.deleteNic(name)));
  const sasUrl = await context.snapshots.containerSasUrl(context.clock.now() + BACKUP_SAS_LIFETIME);
  await context.kubernetes.apply(
    backupSecret(sasUrl, snapshotFoldersOf(context.target, keyringIdOf(context.keys.keyring)).own, spec.etcdBackup),
  );

  const before = await readRecord(context);
  const { appliedTagNames } = before;
  const [vms, sets] = await Promise.all([
    listVms(context, expectedVms(before)),
    listScaleSets(context, expectedScaleSets(before)),
  ]);
  for (const vm of vms) await retag(context, "virtualMachines", vm, spec.controlPlane.tags, appliedTagNames);
  await Promise.all(vms.map(({ name }) => deleteRunCommands(context, name)));
  for (const set of sets)
    await retag(context, "virtualMachineScaleSets", set, poolInSlot(spec, set.slot)?.tags ?? {}, appliedTagNames);
  const instances = await Promise.all(sets.map((set) => listInstances(context, set)));
  const machines = new Set([...vms, ...sets, ...instances.flat()].map(({ name }) => name));
  // A restored snapshot brings back the tokens of scale sets that are gone.
  await context.credentials.deleteBootstrapTokens((holder) => !machines.has(holder));
  await awaitNewTokens(context, before);
  const groups = [spec.controlPlane, ...Object.values(spec.nodePools)];
  const finalized = await changeHeldRecord(context, (record) => ({
    ...withStage(
      // Machines that still exist were marked after this plan was made, so they stay marked for the next.
      keepingSlotBindings(
        keepingMarks(record, (name) => machines.has(name)),
        (slot) => slot in plan.tickets,
      ),
      "settled",
    ),
    holder: record.holder && finishedHolder(context, plan, record.holder),
    hasNodeAddons: !plan.restore?.from,
    hasOwnSnapshotFolder: true,
    notedSizes: undefined,
    rolledBack: spec.stage ? record.rolledBack : undefined,
    nodeSettings: Object.fromEntries(Object.entries(record.nodeSettings ?? {}).filter(([name]) => machines.has(name))),
    appliedTagNames: [...new Set(groups.flatMap(({ tags }) => Object.keys(tags)))],
  }));
  await publishRecord(context, finalized);
}

/** Leaves alone the tags that others, such as Azure Policy, have added. */
async function retag(
  { cloud }: PlanContext,
  kind: "virtualMachines" | "virtualMachineScaleSets",
  { name, tags }: VmFacts | ScaleSetFacts,
  wanted: Tags,
  appliedBefore: readonly string[],
): Promise<void> {
  const stale = Object.entries(tags).filter(([key]) => appliedBefore.includes(key) && !Object.hasOwn(wanted, key));
  const changed = Object.entries(wanted).filter(([key, value]) => tags[key] !== value);
  if (stale.length > 0) await cloud.changeTags(kind, name, "Delete", Object.fromEntries(stale));
  if (changed.length > 0) await cloud.changeTags(kind, name, "Merge", Object.fromEntries(changed));
}
