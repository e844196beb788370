// The most that an update needs at one moment beyond what the cluster holds now, of cores or of addresses.
import { type Change, type GroupChange, type Machine, poolStagesOf } from "./change";
import { surgeOf } from "./rollout";
import { sum } from "./text";

/** How much of the resource one machine of a size takes. */
export type Weight = (size: string) => number;

interface Demand {
  readonly peak: number;
  /** Once it is done. */
  readonly net: number;
}

export function extraAtPeak(change: Change, weight: Weight): number {
  const { controlPlane, pools } = change;
  let held = -sum([controlPlane, ...pools], ({ cleared }) => weightOf(cleared, weight));
  let peak = 0;
  const stages = [
    [mastersDemand(controlPlane, weight)],
    ...poolStagesOf(change).map((stage) => stage.map((pool) => poolDemand(pool, weight))),
  ];
  for (const stage of stages) {
    peak = Math.max(peak, held + sum(stage, (demand) => demand.peak));
    held += sum(stage, ({ net }) => net);
  }
  return peak;
}

function weightOf(machines: readonly Machine[], weight: Weight): number {
  return sum(machines, ({ size }) => weight(size));
}

function retiredIn({ leaving, cleared }: GroupChange): Machine[] {
  return leaving.filter((machine) => !cleared.includes(machine));
}

// Slot by slot, each successor is built before its predecessor goes.
function mastersDemand(group: GroupChange, weight: Weight): Demand {
  const retired = retiredIn(group);
  const each = weight(group.wanted?.vmSize ?? "");
  let [held, peak] = [0, 0];
  for (let index = 0; index < group.built; index++) {
    peak = Math.max(peak, held + each);
    held += each - weightOf(retired.slice(index, index + 1), weight);
  }
  return { peak, net: group.built * each - weightOf(retired, weight) };
}

// With each number of new machines, as many old ones may still stand as the surge allows.
function poolDemand(group: GroupChange, weight: Weight): Demand {
  const { built, kept, wanted, settings } = group;
  const old = retiredIn(group)
    .map(({ size }) => weight(size))
    .sort((a, b) => b - a);
  const each = weight(wanted?.vmSize ?? "");
  const count = built + kept.length;
  const room = built + surgeOf(settings.maxSurge, count);
  let peak = 0;
  for (let added = 1; added <= built; added++) {
    // The canary comes before any old machine goes, also in a pool that shrinks.
    const gone = added === 1 ? [] : old.slice(room - added);
    peak = Math.max(peak, added * each - sum(gone, (amount) => amount));
  }
  return { peak, net: built * each - sum(old, (amount) => amount) };
}
