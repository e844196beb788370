import { replacesEverything } from "../../model/guard/verdict";
import type { CloudSettings } from "../../model/stored/hook-protocol";
import {
  bindingOf,
  type ClusterRecord,
  isRestoring,
  slotBindingFor,
  withDuration,
  withMarkForReplacement,
  withSlotBinding,
} from "../../model/stored/record";
import { NOT_SEEN } from "../../model/util/seen";
import { deleteRunCommands } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/user-commands";
import { expectedVms, listVms } from "../common/machines";
import { readControlPlane } from "../common/observe";
import { changeHeldRecord, changeRecord, readRecord } from "../common/record";
import { requireTags } from "../common/tags";
import { awaitListed, watching } from "../common/wait";
import { withEvictions } from "../drain/undo";
import { deleteVmsOutright } from "../retire/permits";
import { asFailure, Failure } from "../support/failure";
import { awaitHealthy } from "./await-healthy";
import { bootMaster } from "./join";
import { removeMaster } from "./remove-master";

/**
 * Makes a new VM the control plane node of its slot, then drains and deletes the others in that slot. It is safe to run
 * again from any point.
 */
export async function replaceMaster(
  context: PlanContext,
  slot: string,
  name: string,
  cloud: CloudSettings,
): Promise<void> {
  const { plan } = context;
  const record = await readRecord(context);
  const vms = await listVms(context, [name, ...expectedVms(record)]);
  const successor = vms.find((vm) => vm.name === name && vm.slot === slot);
  if (!successor) {
    await requireTags(context);
    throw new Failure("machine-missing", `${name} does not exist in Azure, so it cannot become ${slot}.`);
  }

  // A restore deletes every old node before the new one starts, and leaves the slot's binding alone until then.
  const restores = isRestoring(plan, record);
  const predecessors = restores ? [] : vms.filter((vm) => vm.slot === slot && vm !== successor).map((vm) => vm.name);
  const resumed = bindingOf(record, slot)?.machine === name;
  const hasServed = resumed && bindingOf(record, slot)?.proved === true;
  const holding = (current: ClusterRecord, passedHealthCheck: boolean): ClusterRecord =>
    withSlotBinding(current, slot, slotBindingFor(plan, slot, name, passedHealthCheck));
  if (!restores) await changeHeldRecord(context, (current) => holding(current, hasServed));
  if (!hasServed) await awaitListed(context, "listVms", name);
  try {
    if (!hasServed) await bootMaster(context, record, { ...successor, cloud, resumed });
    await watching(context, (live) => awaitHealthy(context, live, successor, predecessors));
  } catch (thrown) {
    const failure = asFailure(thrown);
    const isItsFault = ["boot-failed", "unhealthy-successor"].includes(failure.kind);
    if (isItsFault && !hasServed) await discard(context, record, name, failure);
    throw failure;
  }
  await changeHeldRecord(context, (current) => ({
    ...holding(current, true),
    founded: true,
    restore: current.restore && { ...current.restore, isServing: true },
  }));
  context.progress.machine("healthy", name, `${name} is healthy`);
  await deleteRunCommands(context, name);
  const settings = plan.spec.controlPlane.upgradeSettings;
  for (const predecessor of predecessors)
    await withEvictions(context, async (evictions) => {
      await removeMaster(context, evictions, predecessor);
      await evictions.awaitAll();
    });
  if (predecessors.length > 0 || hasServed) await runHealthCheck(context, settings, "master", name);
  // The duration counts from the VM's creation, so it is recorded only if the replacement was not interrupted.
  if (predecessors.length > 0 && !resumed)
    await changeRecord(context, (current) => withDuration(current, slot, context.clock.now() - successor.createdAt));
}

// A failed node is removed at once, because an unhealthy voter weakens etcd. If that fails too, the node stays marked
// for replacement, and the next preflight removes it.
async function discard(context: PlanContext, before: ClusterRecord, name: string, failure: Failure): Promise<void> {
  const { asker } = context;
  try {
    await changeHeldRecord(context, (current) => withMarkForReplacement(current, name));
    if (replacesEverything(asker, before)) await deleteVmsOutright(context, { asker, hasFailed: true }, { only: name });
    else await removeFromCluster(context, before, name);
    failure.undone.push(`${name} was deleted, and its log kept.`);
  } catch (thrown) {
    failure.undone.push(`Nothing: ${name} could not be removed (${asFailure(thrown).message}).`);
  }
}

async function removeFromCluster(context: PlanContext, before: ClusterRecord, name: string): Promise<void> {
  // An API server talks only to its own member, so one whose member never voted has written nothing.
  const { members } = await readControlPlane(context, before);
  if (members !== NOT_SEEN && !members.some((member) => member.name === name && !member.isLearner))
    await changeHeldRecord(context, (current) => ({ ...current, newestApiServer: before.newestApiServer }));
  await withEvictions(
    context,
    async (evictions) => {
      await removeMaster(context, evictions, name, { hasFailed: true });
      // kubeadm adds the member before it can start, and a member that never started has no name.
      await removeMaster(context, evictions, "", { isGone: true });
    },
    "fresh",
  );
}
