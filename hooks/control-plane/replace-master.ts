import type { VmFacts } from "../../model/cluster/facts";
import type { CloudSettings } from "../../model/stored/hook-protocol";
import {
  bindingOf,
  type ClusterRecord,
  withDuration,
  withMarkForReplacement,
  withSlotBinding,
} from "../../model/stored/record";
import type { PlanContext } from "../common/context";
import { slotBindingFor } from "../common/generation";
import { runHealthCheck } from "../common/health-check";
import { changeRecord, readRecord } from "../common/record";
import { watching } from "../common/wait";
import { asFailure, Failure } from "../support/failure";
import { awaitHealthy } from "./await-healthy";
import { removeMember } from "./etcd-members";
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
  const inSlot = (await context.cloud.listVms()).filter((vm) => vm.slot === slot);
  const successor = inSlot.find((vm) => vm.name === name);
  if (!successor) throw new Failure("machine-missing", `${name} does not exist in Azure, so it cannot become ${slot}.`);

  const record = await readRecord(context);
  // A restore has no old nodes to remove here, because it deletes them all before the new one starts.
  const predecessors = record.restore ? [] : inSlot.filter((vm) => vm !== successor).map((vm) => vm.name);
  const resumed = bindingOf(record, slot)?.machine === name;
  const hasServed = resumed && bindingOf(record, slot)?.proved === true;
  const holding = (current: ClusterRecord, passedHealthCheck: boolean): ClusterRecord =>
    withSlotBinding(current, slot, slotBindingFor(context.plan, slot, name, passedHealthCheck));
  await changeRecord(context, (current) => holding(current, hasServed));
  try {
    if (!hasServed) await bootMaster(context, record, { name, cloud, resumed });
    await watching(context, (live) => awaitHealthy(context, live, record, successor, predecessors));
  } catch (thrown) {
    const failure = asFailure(thrown);
    const isItsFault = ["boot-failed", "unhealthy-successor"].includes(failure.kind);
    if (isItsFault && !hasServed) await discard(context, record, successor, failure);
    throw failure;
  }
  await changeRecord(context, (current) => ({ ...holding(current, true), founded: true, restore: undefined }));
  context.progress.event(`${name} is healthy`);
  for (const predecessor of predecessors) await watching(context, (live) => removeMaster(context, live, predecessor));
  const settings = context.plan.spec.controlPlane.upgradeSettings;
  if (predecessors.length > 0 || hasServed) await runHealthCheck(context, settings, "master", name);
  // The duration counts from the VM's creation, so it is recorded only if the replacement was not interrupted.
  if (predecessors.length > 0 && !resumed)
    await changeRecord(context, (current) => withDuration(current, slot, context.clock.now() - successor.createdAt));
}

// A failed node is removed at once, because an unhealthy voter weakens etcd. If that fails too, the node stays marked
// for replacement, and the next preflight removes it.
async function discard(
  context: PlanContext,
  record: ClusterRecord,
  successor: VmFacts,
  failure: Failure,
): Promise<void> {
  try {
    await changeRecord(context, (current) => withMarkForReplacement(current, successor.name));
    if (record.founded && !record.restore) await removeWithItsLearner(context, successor.name);
    else await context.cloud.deleteVm(successor.name);
    failure.undone.push(`${successor.name} was deleted, and its log kept.`);
  } catch (thrown) {
    failure.undone.push(`Nothing: ${successor.name} could not be removed (${asFailure(thrown).message}).`);
  }
}

// kubeadm adds the member before it can start, and a member that never started has no name.
async function removeWithItsLearner(context: PlanContext, name: string): Promise<void> {
  await watching(context, (live) => removeMaster(context, live, name));
  const others = (await context.cloud.listVms()).filter((vm) => !vm.stopped).map((vm) => vm.name);
  await removeMember(context, { name: "" }, others);
}
