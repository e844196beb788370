import { masterSlotsOf } from "../../model/spec/cluster-spec";
import type { CloudSettings } from "../../model/stored/hook-protocol";
import type { Plan } from "../../model/stored/plan";
import {
  bindingOf,
  type ClusterRecord,
  durationKeyOf,
  HANDOVER,
  isRestoring,
  slotBindingFor,
  successorsOf,
  withDuration,
  withSlotBinding,
  withSuccessor,
} from "../../model/stored/record";
import { deleteRunCommands } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { expectedVms, listVms } from "../common/machines";
import { changeHeldRecord, changeRecord, readRecord } from "../common/record";
import { runHealthCheck } from "../common/user-commands";
import { watching } from "../common/wait";
import { requireTimeForHandover } from "../common/window";
import { withEvictions } from "../drain/undo";
import { awaitHealthy } from "./await-healthy";
import { discardingIfItFails } from "./discard";
import { bootMaster, install, requireVm } from "./join";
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
  const { plan, clock } = context;
  const [record, startedAt] = [await readRecord(context), clock.now()];
  const vms = await listVms(context, [name, ...expectedVms(record)]);
  const successor = { ...(await requireVm(context, vms, slot, name)), cloud };
  const isInstalled = successorsOf(record).includes(name);
  if (isInstalled) {
    await context.safePoint();
    requireTimeForHandover(context, record, slot);
  }

  // A restore deletes every old node before the new one starts, and leaves the slot's binding alone until then.
  const restores = isRestoring(plan, record);
  const predecessors = restores ? [] : vms.filter((vm) => vm.slot === slot && vm.name !== name).map((vm) => vm.name);
  const resumed = bindingOf(record, slot)?.machine === name;
  const hasServed = resumed && bindingOf(record, slot)?.proved === true;
  const holding = (current: ClusterRecord, passedHealthCheck: boolean): ClusterRecord =>
    withSlotBinding(withSuccessor(current, slot, undefined), slot, slotBindingFor(plan, slot, name, passedHealthCheck));
  if (!restores) await changeHeldRecord(context, (current) => holding(current, hasServed));
  const prove = (): Promise<void> => watching(context, (live) => awaitHealthy(context, live, successor, predecessors));
  if (hasServed) await prove();
  else
    await discardingIfItFails(context, record, name, async () => {
      if (!isInstalled) await install(context, successor);
      await bootMaster(context, record, successor, resumed);
      await prove();
    });
  const proved = await changeHeldRecord(context, (current) => ({
    ...holding(current, true),
    founded: true,
    restore: current.restore && { ...current.restore, isServing: true },
  }));
  context.progress.machine("healthy", name, `${name} is healthy`);
  await deleteRunCommands(context, name);
  // The deletion can overlap the next join. But after a failure elsewhere, Pulumi would start neither.
  const mayLeaveVm = successorsOf(proved).length > 0 && proved.holder?.until !== undefined;
  for (const predecessor of predecessors)
    await withEvictions(context, async (evictions) => {
      await removeMaster(context, evictions, predecessor, { mayLeaveVm });
      await evictions.awaitAll();
    });
  if (predecessors.length > 0 || hasServed)
    await runHealthCheck(context, plan.spec.controlPlane.upgradeSettings, "master", name);
  if (predecessors.length === 0 || resumed) return;
  // A whole turn counts from the VM's creation, so it is recorded only if the VM waited for no other.
  const isFirst = !isInstalled || (slot === firstBuiltIn(plan) && plan.sideBySide?.built[slot] === undefined);
  await changeRecord(context, (current) => {
    const timed = isFirst ? withDuration(current, durationKeyOf(slot), clock.now() - successor.createdAt) : current;
    return isInstalled ? withDuration(timed, HANDOVER, clock.now() - startedAt) : timed;
  });
}

function firstBuiltIn({ spec, replacements }: Plan): string | undefined {
  return masterSlotsOf(spec).find((slot) => Object.hasOwn(replacements, slot));
}
