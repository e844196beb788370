// The two ends of a replacement that need no turn, because neither touches etcd.
import { slotOfMachine } from "../../model/spec/names";
import type { CloudSettings } from "../../model/stored/hook-protocol";
import { bindingOf } from "../../model/stored/record";
import type { PlanContext } from "../common/context";
import { expectedVms, listVms } from "../common/machines";
import { readRecord } from "../common/record";
import type { Evictions } from "../drain/evictions";
import { withEvictions } from "../drain/undo";
import { discardingIfItFails } from "./discard";
import { install, requireVm } from "./join";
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
