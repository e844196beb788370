import { DISCOVERY_LAG, DISCOVERY_TAGS, ENABLED_TAG } from "../../model/spec/autoscaler-tags";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { poolSlot, TAGS } from "../../model/spec/names";
import type { PoolGoal } from "../../model/update/slot-choice";
import { MINUTE, SECOND } from "../../model/util/time";
import type { PlanContext } from "../common/context";
import { requireTags } from "../common/tags";
import { waitWhile } from "../common/wait";
import type { Evictions } from "../drain/evictions";
import { retire } from "../retire/retire";
import { Failure } from "../support/failure";
import { Pool } from "./pool";
import { PoolRoll } from "./roll-loop";
import type { ScaleSet } from "./scale-set";

/**
 * Brings a pool to its goal: grows the current scale set, and drains and deletes everything else in the pool. Returns
 * the number of outdated machines that it deleted.
 */
export async function rollPool(
  context: PlanContext,
  evictions: Evictions,
  slot: string,
  settings: UpgradeSettings,
  goal?: PoolGoal,
): Promise<number> {
  const { live } = evictions;
  await requireTags(context, live.nodes.values());
  const pool = await Pool.open(context, live, slot, settings);
  await Promise.all(pool.sets.map((set) => hideFromAutoscaler(context, set, set.facts.name === goal?.scaleSet)));
  const current = pool.sets.find(({ facts }) => facts.name === goal?.scaleSet);
  if (goal && !current) throw new Failure("machine-missing", `The scale set ${goal.scaleSet} is not in Azure.`);
  const isWayBack = ({ facts, instances }: ScaleSet): boolean =>
    instances.length === 0 && goal?.wayBack !== undefined && facts.tags[TAGS.revision] === goal.wayBack;
  const others = (): ScaleSet[] => pool.sets.filter((set) => set !== current && !isWayBack(set));
  await pool.beginRoll(goal);
  if (!goal?.isHeld) await uncordonNewNodes(context, evictions, current);
  for (const set of others()) await pool.deleteIfEmpty(set);
  let deleted = 0;
  // The autoscaler takes a while to notice that its tags are gone, and may grow an old scale set meanwhile.
  do {
    deleted += await new PoolRoll(context, evictions, pool, current, goal).run();
    for (const set of others()) await pool.deleteIfEmpty(set);
  } while (others().length > 0 && !goal?.isHeld);
  // A held pool may be in the middle of a roll, which goes on from the same baseline.
  if (others().length === 0) await pool.endRoll();
  await deleteNodesOfLostMachines(context, evictions, pool);
  return deleted;
}

/** Deletes the empty scale set that a roll has kept to go back to. */
export async function giveUpWayBack(
  context: PlanContext,
  { live }: Evictions,
  slot: string,
  goal: PoolGoal,
): Promise<void> {
  const pool = await Pool.open(context, live, slot, goal.pool.upgradeSettings);
  for (const set of pool.sets.filter(({ facts }) => facts.name !== goal.scaleSet)) await pool.deleteIfEmpty(set);
}

/** Lifts the cordons that an earlier run left after it had brought a workload back. */
async function uncordonNewNodes(
  context: PlanContext,
  { live }: Evictions,
  current: ScaleSet | undefined,
): Promise<void> {
  const cordoned = (): string[] =>
    (current?.instances ?? []).map(({ name }) => name).filter((name) => live.nodes.get(name)?.cordonedFor);
  await Promise.all(cordoned().map((name) => context.kubernetes.removeDrainMarkers(name)));
  // The roll would take a cordon that its watch still shows for a person's.
  await waitWhile(context, live, MINUTE, async () => cordoned().map((name) => `${name} is still cordoned`)[0]);
}

/**
 * The autoscaler writes a whole capacity from its cache. If the roll has grown the scale set since, Azure deletes the
 * difference undrained. Only some versions send an ETag, so a scale set that may grow waits until it has let go.
 */
async function hideFromAutoscaler(context: PlanContext, set: ScaleSet, mayGrow: boolean): Promise<void> {
  const { cloud, clock, progress } = context;
  const { name, tags } = set.facts;
  if (!DISCOVERY_TAGS.every((key) => key === ENABLED_TAG || Object.hasOwn(tags, key))) return;
  const remove = async (keys: readonly string[]): Promise<void> => {
    const found = Object.entries(tags).filter(([key]) => keys.includes(key));
    if (found.length > 0) await cloud.changeTags("virtualMachineScaleSets", name, "Delete", Object.fromEntries(found));
  };
  if (!mayGrow) return remove(DISCOVERY_TAGS);
  // The other tags stay meanwhile, so that a rerun knows to wait too.
  await remove([ENABLED_TAG]);
  progress.note(`waiting ${DISCOVERY_LAG / SECOND} s for the autoscaler to let go of ${name}`);
  await clock.sleep(DISCOVERY_LAG);
  await remove(DISCOVERY_TAGS.filter((key) => key !== ENABLED_TAG));
  await set.refresh();
}

// The cloud controller manager would leave these Nodes for minutes, during which they stall every DaemonSet's rollout.
async function deleteNodesOfLostMachines(context: PlanContext, evictions: Evictions, pool: Pool): Promise<void> {
  const strays = (): string[] => {
    const machines = new Set(pool.instances().map(({ name }) => name));
    const nodes = [...evictions.live.nodes.values()].filter(
      (node) => node.pool !== undefined && poolSlot(node.pool) === pool.slot,
    );
    return nodes.map(({ name }) => name).filter((name) => !machines.has(name));
  };
  if (strays().length > 0) await pool.refresh();
  await Promise.all(strays().map((name) => retire(context, evictions, pool, name, { isGone: true })));
}
