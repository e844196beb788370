import type { InstanceFacts } from "../../model/cluster/facts";
import { autoscalerTagsOf, discoveryTagsOf, sizeToKeep } from "../../model/spec/autoscaler-tags";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { labelOfSlot } from "../../model/spec/names";
import { isPlannedStop, withSizeBeforeRoll } from "../../model/stored/record";
import { limitsOf } from "../../model/update/pool-size";
import { isCurrentWorker, type PoolGoal } from "../../model/update/slot-choice";
import { oldestWorkerIn } from "../../model/update/standing";
import type { PlanContext } from "../common/context";
import { listInstances, listScaleSets } from "../common/machines";
import { changeHeldRecord, readRecord } from "../common/record";
import type { Evictions } from "../drain/evictions";
import { asFailure } from "../support/failure";
import { rollPool } from "./roll-pool";

export interface Rolled {
  readonly count: number;
  /** How many outdated machines were deleted. */
  readonly deleted: number;
}

/** Rolls a pool at its count or, if it is autoscaled, at its live size. It then gives the pool back to the autoscaler. */
export async function rollAtItsSize(
  context: PlanContext,
  evictions: Evictions,
  slot: string,
  settings: UpgradeSettings,
  goal: PoolGoal,
): Promise<Rolled> {
  const { cloud, plan, progress } = context;
  const { pool, scaleSet, isHeld } = goal;
  const rollAt = (count: number): Promise<number> =>
    rollPool(context, evictions, slot, settings, { ...goal, pool: { ...pool, count } });
  if (pool.maxCount === undefined) {
    const instances = isHeld ? (await instancesOf(context, slot, scaleSet)).flat() : [];
    const count = sizeToKeep(limitsOf(goal, instances), instances.length, undefined);
    return { count, deleted: await rollAt(count) };
  }

  const bySet = await instancesOf(context, slot, scaleSet);
  const instances = bySet.flat();
  const sizeBeforeRoll = (await readRecord(context)).notedSizes?.[slot];
  const count = sizeToKeep(limitsOf(goal, instances), instances.length, isHeld ? undefined : sizeBeforeRoll);
  const isAnyOutdated = instances.some(
    (each) => !isCurrentWorker({ ...each, node: evictions.live.nodes.get(each.name) }, goal),
  );
  const isAnyCordoned = instances.some(({ name }) => evictions.live.nodes.get(name)?.cordonedFor);
  const isUnfinished = isHeld
    ? bySet.length > 1 && bySet.some((own) => own.length === 0)
    : sizeBeforeRoll !== undefined || isAnyCordoned || bySet.length !== 1;
  let deleted = 0;
  if (isUnfinished || isAnyOutdated || count !== instances.length) {
    await changeHeldRecord(context, (record) => withSizeBeforeRoll(record, slot, count));
    progress.note(`keeping the pool's size at ${count}, with autoscaling off until the roll ends`);
    deleted = await rollAt(count).catch(async (thrown: unknown) => {
      if (isPlannedStop(asFailure(thrown).kind)) await scaleUnfinished(context, evictions, slot, goal);
      throw thrown;
    });
    await changeHeldRecord(context, (record) => withSizeBeforeRoll(record, slot, undefined));
  }
  const tags = autoscalerTagsOf(plan.spec.clusterName, labelOfSlot(slot), pool);
  if (isHeld) await scaleUnfinished(context, evictions, slot, goal);
  else await cloud.changeTags("virtualMachineScaleSets", scaleSet, "Merge", tags);
  return { count, deleted };
}

/**
 * Lets the autoscaler work on a pool whose roll will go on later. It gets the old scale set, whose machines are known to
 * work. The noted size is dropped, or the rest of the roll would undo what the autoscaler does meanwhile.
 */
async function scaleUnfinished(context: PlanContext, { live }: Evictions, slot: string, goal: PoolGoal): Promise<void> {
  const instances = (await instancesOf(context, slot, goal.scaleSet)).flat();
  const workers = instances.map((instance) => ({ ...instance, node: live.nodes.get(instance.name) }));
  const scaleSet = (!goal.isHeld && oldestWorkerIn(slot, workers)?.scaleSet) || goal.scaleSet;
  const elsewhere = workers.filter((worker) => worker.scaleSet !== scaleSet).length;
  await changeHeldRecord(context, (record) => withSizeBeforeRoll(record, slot, undefined));
  const tags = discoveryTagsOf(context.plan.spec.clusterName, goal.pool, elsewhere);
  await context.cloud.changeTags("virtualMachineScaleSets", scaleSet, "Merge", tags);
}

/** A list for each of the pool's scale sets. */
async function instancesOf(context: PlanContext, slot: string, expected: string): Promise<InstanceFacts[][]> {
  const sets = (await listScaleSets(context, [expected])).filter((set) => set.slot === slot);
  const lists = await Promise.all(sets.map((set) => listInstances(context, set)));
  return lists.map((instances) => instances.filter(({ provisioning }) => provisioning !== "deleting"));
}
