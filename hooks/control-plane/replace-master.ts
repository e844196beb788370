import type { VmFacts } from "../../model/cluster/facts";
import { replacesEverything } from "../../model/guard/verdict";
import { masterSlotsOf } from "../../model/spec/cluster-spec";
import { slotOfMachine } from "../../model/spec/names";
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
  withMarkForReplacement,
  withSlotBinding,
  withSuccessor,
} from "../../model/stored/record";
import { NOT_SEEN } from "../../model/util/seen";
import { deleteRunCommands } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/user-commands";
import { expectedVms, listVms } from "../common/machines";
import { readControlPlane } from "../common/observe";
import { changeHeldRecord, changeRecord, readRecord } from "../common/record";
import { requireTags } from "../common/tags";
import { watching } from "../common/wait";
import { requireTimeForHandover } from "../common/window";
import type { Evictions } from "../drain/evictions";
import { withEvictions } from "../drain/undo";
import { deleteVmsOutright } from "../retire/permits";
import { asFailure, Failure } from "../support/failure";
import { awaitHealthy } from "./await-healthy";
import { bootMaster, install } from "./join";
import { removeMaster } from "./remove-master";

/** For a VM that is built beside others. The slot's binding stays with the old node until the handover. */
export async function installAhead(
  context: PlanContext,
  slot: string,
  name: string,
  cloud: CloudSettings,
): Promise<void> {
  const record = await readRecord(context);
  const vm = await requireVm(context, await listVms(context, [name]), slot, name);
  await discardingIfItFails(context, record, name, () => install(context, { ...vm, cloud }));
  context.progress.machine("booting", name, `${name} is ready to join`);
}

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

/** Deletes the VM and the Node that a handover has taken out of etcd. It runs beside the next handover. */
export async function deletePredecessors(context: PlanContext, slot: string, name: string): Promise<void> {
  const record = await readRecord(context);
  const binding = bindingOf(record, slot);
  if (binding?.machine !== name || !binding.proved) return;
  const clear = async (evictions: Evictions): Promise<void> => {
    const { nodes } = evictions.live;
    const known = expectedVms(record, nodes.values());
    const vms = await listVms(context, known);
    const names = new Set([...known.filter((each) => nodes.has(each)), ...vms.map((vm) => vm.name)]);
    for (const other of names)
      if (other !== name && slotOfMachine(other) === slot) await removeMaster(context, evictions, other);
  };
  // The stored baseline of workloads is the next handover's to write.
  await withEvictions(context, clear, "fresh");
}

async function requireVm(context: PlanContext, vms: readonly VmFacts[], slot: string, name: string): Promise<VmFacts> {
  const vm = vms.find((each) => each.name === name && each.slot === slot);
  if (vm) return vm;
  await requireTags(context);
  throw new Failure("machine-missing", `${name} does not exist in Azure, so it cannot become ${slot}.`);
}

async function discardingIfItFails(
  context: PlanContext,
  before: ClusterRecord,
  name: string,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (thrown) {
    const failure = asFailure(thrown);
    if (["boot-failed", "unhealthy-successor"].includes(failure.kind)) await discard(context, before, name, failure);
    throw failure;
  }
}

// A failed node is removed at once, because an unhealthy voter weakens etcd. If that fails too, the node stays marked
// for replacement, and the next preflight removes it.
async function discard(context: PlanContext, before: ClusterRecord, name: string, failure: Failure): Promise<void> {
  const { asker } = context;
  try {
    const marked = await changeHeldRecord(context, (current) => withMarkForReplacement(current, name));
    if (replacesEverything(asker, before)) await deleteVmsOutright(context, { asker, hasFailed: true }, { only: name });
    else if (successorsOf(marked).includes(name)) await removeUnjoined(context, name);
    else await removeFromCluster(context, before, name);
    failure.undone.push(`${name} was deleted, and its log kept.`);
  } catch (thrown) {
    failure.undone.push(`Nothing: ${name} could not be removed (${asFailure(thrown).message}).`);
  }
}

// Another node may be joining meanwhile, so nothing but this VM is touched.
function removeUnjoined(context: PlanContext, name: string): Promise<void> {
  return withEvictions(context, (evictions) => removeMaster(context, evictions, name, { hasFailed: true }), "fresh");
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
