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

/** Makes a new VM the master of its slot, then retires whatever else is in that slot. Safe to run again at any point. */
export async function replaceMaster(
  context: PlanContext,
  slot: string,
  name: string,
  cloud: CloudSettings,
): Promise<void> {
  const inSlot = (await context.cloud.listVms()).filter((vm) => vm.slot === slot);
  const successor = inSlot.find((vm) => vm.name === name);
  if (!successor) throw new Failure("machine-missing", `${name} is not in Azure, so it cannot take over ${slot}.`);

  const record = await readRecord(context);
  // A restore deletes every other master before its own starts.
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
  // From its VM's creation, unless a stop came in between.
  if (predecessors.length > 0 && !resumed)
    await changeRecord(context, (current) => withDuration(current, slot, context.clock.now() - successor.createdAt));
}

// At once, since a sick voter weakens etcd. If this fails too, the next preflight finds it condemned.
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
