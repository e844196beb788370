import { differencesOf } from "../cluster/node-changes";
import { labelOfSlot, poolOfSlot, poolSlot } from "../spec/names";
import { bindingOf } from "../stored/record";
import type { Change } from "../update/machine-changes";
import { workersToRemove } from "../update/repair";
import { SETTINGS_CHANGED } from "../update/slot-choice";
import { counted, someOf } from "../util/text";

const OLD_STATE =
  "The stack's state has not seen the last update. If it was imported, run pulumi refresh, or Pulumi may miss changes to addons.";

/** What the update rebuilds or adopts although the stack file does not ask for it. */
export function describeRepairs({ plan, observation, restore, isUpToDate, inState, pools }: Change): string[] {
  if (restore)
    return [`This update restores snapshot ${restore.name} on new control plane nodes, and then repairs the pools.`];
  if (!observation || isUpToDate) return [];
  const { record, workers } = observation;
  const adopted = Object.entries(plan.machines ?? {}).filter(([slot]) => plan.tickets[slot] === plan.id);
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
  const relabelled = pools.flatMap(({ kept, nodeChange }) =>
    kept.flatMap(({ name, node, health }) => {
      const isDue = node && nodeChange && !nodeChange.isEdit && health.state === "healthy";
      return (isDue ? differencesOf(node, nodeChange) : []).map((what) => `the ${what} of ${name}`);
    }),
  );
  return [
    ...(relabelled.length > 0 ? [`This update puts back ${someOf(relabelled)}, as the stack file declares.`] : []),
    ...(finalized && inState && inState.planId !== finalized.id ? [OLD_STATE] : []),
    ...adopted.map(([, name]) => `This update adopts ${name}, which exists and matches the stack file.`),
    ...[...slots, ...machines, ...missing].map((what) => `This update rebuilds ${what}.`),
  ];
}
