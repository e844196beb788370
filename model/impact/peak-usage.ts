// How many more cores or addresses an update needs at its peak than the cluster has now.
import { type Change, type GroupChange, type Machine, poolStagesOf } from "../update/machine-changes";
import { machinesIn } from "../update/rollout-step";
import { sum } from "../util/text";

/** How much of the resource one machine of a size takes. */
export type Weight = (size: string, group: GroupChange) => number;

interface Demand {
  readonly peak: number;
  /** The change in usage once the update is done. */
  readonly net: number;
}

export function extraAtPeak(change: Change, weight: Weight): number {
  const { controlPlane, pools } = change;
  // A VM that waits to join is either deleted first, or is one of those that count as built.
  let held =
    -sum([controlPlane, ...pools], (group) => weightOf(group.cleared, group, weight)) -
    weightOf(change.observation?.successors ?? [], controlPlane, weight);
  let peak = 0;
  const stages = [
    [mastersDemand(controlPlane, weight, change.isSideBySide)],
    ...poolStagesOf(change).map((stage) => stage.map((pool) => poolDemand(pool, weight))),
  ];
  for (const stage of stages) {
    peak = Math.max(peak, held + sum(stage, (demand) => demand.peak));
    held += sum(stage, ({ net }) => net);
  }
  return peak;
}

function weightOf(machines: readonly Pick<Machine, "size">[], group: GroupChange, weight: Weight): number {
  return sum(machines, ({ size }) => weight(size, group));
}

function drainedIn({ leaving, cleared }: GroupChange): Machine[] {
  return leaving.filter((machine) => !cleared.includes(machine));
}

// In each slot, the new node is built before the old one is deleted.
function mastersDemand(group: GroupChange, weight: Weight, isSideBySide = false): Demand {
  const drained = drainedIn(group);
  const each = weight(group.wanted?.vmSize ?? "", group);
  let [held, peak] = [0, 0];
  for (let index = 0; index < group.built; index++) {
    peak = Math.max(peak, held + each);
    held += each - weightOf(drained.slice(index, index + 1), group, weight);
  }
  return { peak: isSideBySide ? group.built * each : peak, net: group.built * each - weightOf(drained, group, weight) };
}

// For each number of new machines, assume that as many old ones still exist as the surge allows.
function poolDemand(group: GroupChange, weight: Weight): Demand {
  const { built, kept, wanted, settings } = group;
  const old = drainedIn(group)
    .map(({ size }) => weight(size, group))
    .sort((a, b) => b - a);
  const each = weight(wanted?.vmSize ?? "", group);
  const count = built + kept.length;
  const room = built + machinesIn(settings.maxSurge, count);
  let peak = 0;
  for (let added = 1; added <= built; added++) {
    // The canary comes before any old machine goes, also in a pool that shrinks, unless there is no surge.
    const gone = added === 1 && room > built ? [] : old.slice(room - added);
    peak = Math.max(peak, added * each - sum(gone, (amount) => amount));
  }
  return { peak, net: built * each - sum(old, (amount) => amount) };
}
