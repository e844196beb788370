import { labelOfSlot, poolOfSlot, poolSlot } from "../spec/names";
import type { Plan } from "../stored/plan";
import { bindingOf } from "../stored/record";
import { SETTINGS_CHANGED } from "../update/make-plan";
import type { Observation } from "../update/observation";
import { workersToRemove } from "../update/repair";
import { counted } from "../util/text";

/** What the update rebuilds although the stack file does not ask for it. */
export function describeRepairs(plan: Plan, { record, workers }: Observation): string[] {
  if (record.restore)
    return [
      `This update restores snapshot ${record.restore.name} on new control plane nodes, and then repairs the pools.`,
    ];
  if (plan.id === record.run?.plan.id) return [];
  const finalized = record.run?.stage === "settled" ? record.run.plan : undefined;
  const slots = Object.entries(plan.replacements)
    .filter(([slot, reason]) => reason !== SETTINGS_CHANGED && bindingOf(record, slot) !== undefined)
    .map(([slot, reason]) => `${poolOfSlot(slot) ? "pool " : ""}${labelOfSlot(slot)} (${reason})`);
  const broken = workersToRemove(workers, record.condemned);
  const machines = workers.flatMap((worker) => {
    if (broken.includes(worker) && worker.health.state !== "healthy")
      return [`${worker.name} (${worker.health.reason})`];
    return record.condemned.includes(worker.name) ? [`${worker.name} (it is marked for replacement)`] : [];
  });
  const missing = Object.entries(finalized?.spec.nodePools ?? {}).flatMap(([name, { count }]) => {
    const lost =
      Math.min(count, plan.spec.nodePools[name]?.count ?? 0) -
      workers.filter(({ slot }) => slot === poolSlot(name)).length;
    return lost > 0 ? [`${counted(lost, "machine")} of pool ${name} (gone)`] : [];
  });
  return [...slots, ...machines, ...missing].map((what) => `This update rebuilds ${what}.`);
}
