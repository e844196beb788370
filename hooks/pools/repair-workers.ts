import { isHeld } from "../../model/spec/cluster-spec";
import { poolOfSlot } from "../../model/spec/names";
import type { Plan } from "../../model/stored/plan";
import type { Observation } from "../../model/update/observation";
import { workersToRemove } from "../../model/update/repair";
import { goalOf, type PoolGoal } from "../../model/update/slot-choice";
import type { PlanContext } from "../common/context";
import type { Evictions } from "../drain/evictions";
import { withEvictions } from "../drain/undo";
import { rollAtItsSize } from "./autoscaled";
import { removeLostWorkers } from "./lost-workers";
import { sideBySide } from "./side-by-side";

/** Deletes the broken workers, and fills the pools up again. The plan must hold every pool as it stands. */
export async function repairWorkers(context: PlanContext, observation: Observation): Promise<void> {
  const repair = async (evictions: Evictions): Promise<void> => {
    await removeLostWorkers(context, evictions, observation);
    await sideBySide(context, Object.keys(context.plan.machines ?? {}).filter(poolOfSlot), async (ofPool, slot) => {
      const goal = goalOfRepair(context.plan, slot, observation);
      if (!goal) return;
      // The machines are known to work, so they need no check.
      const settings = { ...goal.pool.upgradeSettings, canarySoakInMinutes: 0, healthCheckCommand: undefined };
      await rollAtItsSize(ofPool, evictions, slot, settings, goal);
    });
  };
  await withEvictions(context, repair, "fresh");
}

/** Undefined for a pool that needs no repair. */
function goalOfRepair({ spec, machines }: Plan, slot: string, { record, workers }: Observation): PoolGoal | undefined {
  const goal = isHeld(spec, slot) ? goalOf(spec, slot, machines?.[slot] ?? "", record) : undefined;
  const own = workers.filter((worker) => worker.slot === slot);
  const broken = workersToRemove(own, record.condemned);
  const left = own.filter((worker) => !broken.includes(worker));
  const sound = left.filter(({ name }) => !record.condemned.includes(name));
  if (!goal || sound.length >= Math.max(own.length, goal.pool.count)) return undefined;
  // A pool above its count is not shrunk, and the autoscaler decides for itself whether to make up for a worker.
  const count = goal.pool.maxCount === undefined ? Math.max(goal.pool.count, left.length) : goal.pool.count;
  return { ...goal, pool: { ...goal.pool, count } };
}
