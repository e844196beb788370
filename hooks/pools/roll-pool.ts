import { tokenPath } from "../../model/boot/cluster-objects";
import type { ScaleSetFacts } from "../../model/cluster/facts";
import { DISCOVERY_TAGS } from "../../model/spec/autoscaler-tags";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { poolSlot } from "../../model/spec/names";
import { bootstrapToken } from "../../model/stored/keys";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { deleteStrayNodes, requireTags } from "../common/lost-machines";
import { Failure } from "../support/failure";
import type { PoolGoal } from "./members";
import { PoolRoll } from "./roll-loop";
import { ScaleSet } from "./scale-set";

/**
 * Brings a pool to its goal: grows the current scale set, and drains and deletes everything else in the pool. Returns
 * the number of outdated machines that it deleted.
 */
export async function rollPool(
  context: PlanContext,
  live: LiveWorkloads,
  slot: string,
  settings: UpgradeSettings,
  goal?: PoolGoal,
): Promise<number> {
  const { cloud } = context;
  const [listed] = await Promise.all([cloud.listScaleSets(), requireTags(context, live.nodes.values())]);
  const sets = listed.filter((set) => set.slot === slot).map((set) => new ScaleSet(context, set));
  await Promise.all(sets.map(({ facts }) => hideFromAutoscaler(context, facts)));
  await Promise.all(sets.map((set) => set.refresh()));
  const current = sets.find(({ facts }) => facts.name === goal?.scaleSet);
  if (goal && !current) throw new Failure("machine-missing", `The scale set ${goal.scaleSet} is not in Azure.`);
  const deleteEmptySets = async (): Promise<void> => {
    for (const set of sets.filter((other) => other !== current && other.instances.length === 0)) {
      await context.kubernetes.remove(tokenPath(bootstrapToken(context.keys, set.facts.name)));
      await cloud.deleteScaleSet(set.facts.name);
      sets.splice(sets.indexOf(set), 1);
    }
  };
  await deleteEmptySets();
  let deleted = 0;
  // The autoscaler takes up to a minute to notice that its tags are gone, and may grow an old scale set meanwhile.
  do {
    deleted += await new PoolRoll(context, live, sets, current, settings, goal).run();
    await Promise.all(sets.filter((set) => set !== current).map((set) => set.refresh()));
    await deleteEmptySets();
  } while (sets.some((set) => set !== current));
  await deleteNodesOfLostMachines(context, live, slot, current);
  return deleted;
}

async function hideFromAutoscaler({ cloud }: PlanContext, { name, tags }: ScaleSetFacts): Promise<void> {
  const found = Object.entries(tags).filter(([key]) => DISCOVERY_TAGS.includes(key));
  if (found.length === DISCOVERY_TAGS.length)
    await cloud.changeTags("virtualMachineScaleSets", name, "Delete", Object.fromEntries(found));
}

// The cloud controller manager would leave these Nodes for minutes, during which they stall every DaemonSet's rollout.
async function deleteNodesOfLostMachines(
  context: PlanContext,
  live: LiveWorkloads,
  slot: string,
  set: ScaleSet | undefined,
): Promise<void> {
  const isLost = (name: string): boolean => !set?.instances.some((instance) => instance.name === name);
  const candidates = [...live.nodes.values()]
    .filter(({ name, pool }) => pool !== undefined && poolSlot(pool) === slot && isLost(name))
    .map(({ name }) => name);
  if (candidates.length > 0) await set?.refresh();
  await deleteStrayNodes(context, live, candidates.filter(isLost));
}
