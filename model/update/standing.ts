// A cluster as it stands, in the form of a spec. Stages start from it, and a repair builds from it.
import { changeTo, evictingTaintsIn } from "../cluster/node-changes";
import { distinctVersions, minorsBetween } from "../kubernetes/versions";
import { type ClusterSpec, destinationOf, masterSlotsOf, poolInSlot, type PoolSpec } from "../spec/cluster-spec";
import { labelOfSlot, poolSlot, TAGS } from "../spec/names";
import { describedRevisionsOf, holdsOutdatedSlot, revisionsOf, withRevisionsFrom } from "../spec/revision";
import type { Running } from "../stored/plan";
import { bindingOf, finalizedSpecOf } from "../stored/record";
import { appliedTo } from "./applied-to-nodes";
import { outdatedBecause } from "./drift";
import { summarise } from "./make-plan";
import type { Master, Observation, Worker } from "./observation";
import { reasonToRepair } from "./slot-choice";

export interface Standing {
  /** It holds every slot whose VM or scale set needs no repair. */
  readonly spec: ClusterSpec;
  readonly running: Running;
  /** The held slots that have machines to replace even if their settings stay, as in the middle of a roll. */
  readonly unfinished: readonly string[];
  /** Whether an update has finished with these keys and issuers on every machine, so that the next step may follow. */
  readonly hasKeysEverywhere: boolean;
}

/** A cluster that is as this spec says. */
export function standingAt(spec: ClusterSpec, running: Running, unfinished: readonly string[] = []): Standing {
  const stage = { held: revisionsOf(spec), destination: destinationOf(spec) };
  return { spec: { ...spec, stage }, running, unfinished, hasKeysEverywhere: !holdsOutdatedSlot(spec) };
}

/** Undefined until an update has begun. */
export function standingOf(observation: Observation): Standing | undefined {
  const { record, scaleSets, observedAt } = observation;
  const last = record.run?.plan.spec;
  if (!last) return undefined;
  const [finalized, running] = [finalizedSpecOf(record) ?? last, summarise(observation)];
  const masters = masterSlotsOf(last).flatMap((slot) => workingMasterIn(slot, observation) ?? []);
  // Once one node has the last update's settings, a repair takes them too. A newer minor version allows no other.
  const hasMovedOn =
    masters.some(({ slot, revision }) => revision === describedRevisionsOf(last)[slot]) ||
    minorsBetween(finalized.controlPlane.kubernetesVersion, record.newestApiServer ?? "0.0.0") > 0;
  const base = hasMovedOn ? last : finalized;

  const lasting = Object.keys(last.nodePools).filter((name) => Object.hasOwn(finalized.nodePools, name));
  const slots = new Set([...lasting.map(poolSlot), ...scaleSets.map(({ slot }) => slot)]);
  const pools = [...slots].sort().flatMap((slot) => standingPoolIn(slot, observation, finalized, last) ?? []);
  const { controlPlane } = base;
  const [oldest] = distinctVersions([running.apiServerVersions[0], controlPlane.kubernetesVersion]);
  const stage = {
    held: Object.fromEntries(
      [...masters, ...pools].flatMap(({ slot, revision }) => (revision ? [[slot, revision]] : [])),
    ),
    destination: destinationOf(last),
    ...(oldest !== controlPlane.kubernetesVersion && { addonsVersion: oldest }),
  };
  const spec = {
    ...base,
    controlPlane: { ...controlPlane, count: last.controlPlane.count },
    nodePools: Object.fromEntries(pools.map(({ slot, pool }) => [labelOfSlot(slot), pool])),
    poolOrder: base.poolOrder.filter((name) => pools.some(({ slot }) => slot === poolSlot(name))),
    // Every machine accepts these, and one may already depend on them.
    keys: last.keys,
    publicIssuer: last.publicIssuer,
    stage,
  };
  const unfinished = [
    ...masters.filter((master) => outdatedBecause(master, { ...base, stage: undefined }, observedAt)),
    ...pools.filter(({ isUnfinished }) => isUnfinished),
  ];
  return {
    spec: withRevisionsFrom(spec, [finalized, last]),
    running,
    unfinished: unfinished.map(({ slot }) => slot),
    hasKeysEverywhere: record.run?.stage === "settled" && !holdsOutdatedSlot(last),
  };
}

/** What `baton repair` applies. On a cluster that is as its last update left it, that is the same spec again. */
export function repairSpecOf({ record: { run } }: Observation, { spec, unfinished }: Standing): ClusterSpec {
  return run?.stage === "settled" && !run.plan.spec.stage && unfinished.length === 0 ? run.plan.spec : spec;
}

function workingMasterIn(slot: string, observation: Observation): (Master & { revision?: string }) | undefined {
  const binding = bindingOf(observation.record, slot);
  const working = observation.masters.filter(
    (master) => master.slot === slot && !reasonToRepair(slot, master.name, observation),
  );
  const bound = working.find(({ name, isServing }) => name === binding?.machine && (binding.proved || isServing));
  if (bound) return { ...bound, revision: binding?.revision };
  const other = working.find(({ isServing }) => isServing);
  return other && { ...other, revision: other.tags[TAGS.revision] };
}

/** The worker that has been in a pool longest. Its scale set is the one that is known to work. */
export function oldestWorkerIn<W extends Pick<Worker, "slot" | "node" | "createdAt">>(
  slot: string,
  workers: readonly W[],
): W | undefined {
  return workers.filter((worker) => worker.slot === slot && worker.node).sort((a, b) => a.createdAt - b.createdAt)[0];
}

interface StandingPool {
  readonly slot: string;
  readonly pool: PoolSpec;
  /** Absent if its scale set must be built again. */
  readonly revision?: string;
  readonly isUnfinished: boolean;
}

function standingPoolIn(
  slot: string,
  observation: Observation,
  finalized: ClusterSpec,
  last: ClusterSpec,
): StandingPool | undefined {
  const { record, scaleSets, workers } = observation;
  const [oldest, binding] = [oldestWorkerIn(slot, workers), bindingOf(record, slot)];
  const set = scaleSets.find(({ name }) => name === (oldest?.scaleSet ?? binding?.machine));
  const isFit = set !== undefined && !reasonToRepair(slot, set.name, observation);
  const revision = isFit ? (set.name === binding?.machine ? binding.revision : set.tags[TAGS.revision]) : undefined;
  const source = [last, finalized].find((spec) => revision && revisionsOf(spec)[slot] === revision);
  const [asked, settled] = [poolInSlot(last, slot), poolInSlot(finalized, slot)];
  const described = source ? poolInSlot(source, slot) : (settled ?? asked);
  if (!described) return undefined;
  const kubernetesVersion = (!source && isFit && oldest?.node?.kubeletVersion) || described.kubernetesVersion;
  const isMixed = workers.some(
    ({ slot: own, scaleSet, node }) =>
      own === slot && (scaleSet !== set?.name || (node && node.kubeletVersion !== kubernetesVersion)),
  );
  const isHalfTainted = evictingTaintsIn(set && changeTo(described, appliedTo(set.name, record))).length > 0;
  const pool = withSizeOf({ ...described, kubernetesVersion }, asked ?? described);
  return { slot, pool, revision, isUnfinished: isMixed || isHalfTainted };
}

/** The pool's machines as they are, with the settings of `wanted` that replace none. */
export function withSizeOf(pool: PoolSpec, { count, maxCount, tags, upgradeSettings }: PoolSpec): PoolSpec {
  return { ...pool, count, maxCount, tags, upgradeSettings };
}
