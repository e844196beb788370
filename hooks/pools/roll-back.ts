// Takes a pool back to the scale set that its roll began from. The next update adopts that set.
import { poolInSlot, type PoolSpec } from "../../model/spec/cluster-spec";
import { labelOfSlot } from "../../model/spec/names";
import { revisionsOf } from "../../model/spec/revision";
import { withSlotBinding } from "../../model/stored/record";
import { HEALTH_CHECK_FAILED } from "../../model/update/last-failure";
import { type WayBack, wayBackOf } from "../../model/update/way-back";
import type { PlanContext } from "../common/context";
import { observeCluster } from "../common/observe";
import { changeHeldRecord, readRecord } from "../common/record";
import { withEvictions } from "../drain/undo";
import { WORKLOAD_UNHEALTHY } from "../drain/workloads";
import { asFailure, type Failure } from "../support/failure";
import { rollAtItsSize } from "./autoscaled";

/** The failures that speak against a pool's new machines. A blocked drain would block the way back too. */
const OF_NEW_MACHINES = [
  "boot-failed",
  "unhealthy-successor",
  "unhealthy-node",
  "canary-failed",
  WORKLOAD_UNHEALTHY,
  HEALTH_CHECK_FAILED,
];

export async function rollBack(context: PlanContext, slot: string, pool: PoolSpec, wayBack: WayBack): Promise<void> {
  const { scaleSet, revision, kubernetesVersion, from } = wayBack;
  const { plan, asker } = context;
  const binding = { value: `${asker.id}-back`, revision, machine: scaleSet, proved: true };
  const record = await changeHeldRecord(context, (current) => ({
    ...withSlotBinding(current, slot, binding),
    ...(from && { rolledBack: { ...current.rolledBack, [slot]: from } }),
  }));
  // The old nodes need no canary and no window, and the health check that stopped the roll must not stop the rollback.
  const settings = { ...pool.upgradeSettings, canarySoakInMinutes: 0, healthCheckCommand: undefined };
  const atAnyTime = { ...context, plan: { ...plan, window: undefined } };
  const goal = { pool: { ...pool, kubernetesVersion }, scaleSet, markedForReplacement: record.condemned };
  // Nor must a workload that the roll has broken. Its pods go back with the others.
  await withEvictions(
    atAnyTime,
    async (evictions) => {
      evictions.departures.usualReason = `pool ${labelOfSlot(slot)} is rolled back to ${scaleSet}`;
      await rollAtItsSize(atAnyTime, evictions, slot, settings, goal);
      await evictions.awaitAll();
    },
    "fresh",
  );
}

/** Rolls back each pool with `onFailure: rollBack` that a failure speaks against, and notes that in the failure. */
export async function rollBackFailedPools(
  context: PlanContext,
  failure: Failure,
  begun: readonly string[],
): Promise<void> {
  const { spec } = context.plan;
  const failures = [failure, ...failure.alongside].filter(({ kind }) => OF_NEW_MACHINES.includes(kind));
  for (const slot of begun) {
    const [pool, name] = [poolInSlot(spec, slot), labelOfSlot(slot)];
    // Pools share their workloads, so whichever pool notices that one has not come back speaks for them all.
    const cause = failures.find(({ subject, kind }) => subject === `pool ${name}` || kind === WORKLOAD_UNHEALTHY);
    if (!cause || pool?.upgradeSettings.onFailure !== "rollBack") continue;
    try {
      const wayBack = wayBackOf(slot, await observeCluster(context, await readRecord(context)));
      if (!wayBack || wayBack.revision === revisionsOf(spec)[slot]) continue;
      const ofPool = { ...context, progress: context.progress.about(name) };
      ofPool.progress.note(`rolling back to ${wayBack.scaleSet}, because of ${cause.kind}`);
      await rollBack(ofPool, slot, pool, wayBack);
      // What the hook undid before is no longer how things stand.
      cause.undone.splice(0, Infinity, ...cause.undone.filter((line) => !line.includes("will stay cordoned")));
      cause.undone.push(`Pool ${name} is back on ${wayBack.scaleSet}, at ${wayBack.kubernetesVersion}.`);
    } catch (thrown) {
      cause.undone.push(`Pool ${name} could not be rolled back: ${asFailure(thrown).message}`);
    }
  }
}
