import { upgradeSettingsOf } from "../../model/spec/cluster-spec";
import { poolSlot } from "../../model/spec/names";
import { finalizedSpecOf } from "../../model/stored/record";
import type { Observation, Worker } from "../../model/update/observation";
import { workersToRemove } from "../../model/update/repair";
import { groupBy } from "../../model/util/text";
import type { PlanContext } from "../common/context";
import type { Evictions } from "../drain/evictions";
import { undoingDrainMarkersOnFailure } from "../drain/undo";
import { retire } from "../retire/retire";
import { allOf } from "../support/all-of";
import { Pool } from "./pool";

/** A broken machine goes before its successor is built, so its pods may have nowhere to go until then. */
export const BEFORE_ITS_SUCCESSOR = { isHeld: true, hasSurge: false };

/** Deletes the broken workers, and the Nodes of those that are gone. */
export async function removeLostWorkers(
  context: PlanContext,
  evictions: Evictions,
  { workers, record, strayNodes }: Observation,
): Promise<void> {
  const { cloud, plan, progress, store } = context;
  const { live } = evictions;
  const strays = strayNodes.flatMap((name) => {
    const pool = live.nodes.get(name)?.pool;
    return pool === undefined ? [] : [{ name, slot: poolSlot(pool) }];
  });
  for (const [slot, lost] of groupBy([...strays, ...workersToRemove(workers, record.condemned)], (each) => each.slot)) {
    const pool = await Pool.open(context, live, slot, upgradeSettingsOf(plan.spec, slot, finalizedSpecOf(record)));
    await allOf(
      lost.map(async (worker: Worker | { name: string }) => {
        const { name } = worker;
        if (!("health" in worker)) return retire(context, evictions, pool, name, { isGone: true });
        const reason = worker.health.state === "healthy" ? undefined : worker.health.reason;
        if (reason) progress.note(`removing ${name}: ${reason}`);
        await store.saveLog(name, await cloud.bootOutputOf(worker));
        return undoingDrainMarkersOnFailure(context, live, name, () =>
          retire(context, evictions, pool, name, { room: () => BEFORE_ITS_SUCCESSOR, reason }),
        );
      }),
    );
  }
}
