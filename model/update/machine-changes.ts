// What one update does to machines. The live rules and the report judge only this.
import { isCordonedByOthers, isDead } from "../cluster/facts";
import { evictingTaintsIn } from "../cluster/node-changes";
import { minorsBetween } from "../kubernetes/versions";
import { sizeToKeep } from "../spec/autoscaler-tags";
import {
  type ClusterSpec,
  isHeld,
  type MachineSpec,
  masterSlotsOf,
  type PeeringSpec,
  poolInSlot,
  poolPath,
  type UpgradeSettings,
  upgradeSettingsOf,
} from "../spec/cluster-spec";
import { labelOfSlot, masterSlot, poolOfSlot, poolSlot } from "../spec/names";
import { keepingRevisionsOf } from "../spec/revision";
import type { Intent } from "../stored/hook-protocol";
import type { Plan } from "../stored/plan";
import { type ClusterRecord, finalizedSpecOf, machineKeptIn } from "../stored/record";
import { digest, groupBy } from "../util/text";
import { changeDueIn, type DueChange } from "./applied-to-nodes";
import { makePlan } from "./make-plan";
import { type Way, wayOf } from "./next-stage";
import { type AzureObservation, isOfCluster, type Master, type Observation, type Worker } from "./observation";
import { limitsOf } from "./pool-size";
import { mastersToRemove, workersToRemove } from "./repair";
import { inScaleInOrder } from "./scale-in";
import { hasWorkBesidesMachines, onlyRaisesSizes } from "./scale-out";
import { goalOf, isCurrentWorker } from "./slot-choice";

export type Machine = Master | Worker;

export interface GroupChange {
  /** "control plane" or "pool apps". */
  readonly name: string;
  readonly path: string;
  /** For the control plane, this is its first slot. */
  readonly slot: string;
  /** Absent for a pool that is being removed. */
  readonly wanted: MachineSpec | undefined;
  readonly settings: UpgradeSettings;
  readonly kept: readonly Machine[];
  /** Every machine that is deleted. */
  readonly leaving: readonly Machine[];
  /** The leaving machines that preflight removes, before anything is built. */
  readonly cleared: readonly Machine[];
  readonly built: number;
  /** What becomes of the labels, taints and annotations of the Nodes that are kept. */
  readonly nodeChange?: DueChange;
}

export interface Change extends Intent, Way {
  /** The stack file's own spec. */
  readonly destination: ClusterSpec;
  readonly plan: Plan;
  /** Absent for a cluster that is not built yet. */
  readonly record: ClusterRecord | undefined;
  /** Also absent in a restore, which does not look at the cluster, and so cannot say what becomes of the workers. */
  readonly observation: Observation | undefined;
  readonly isUpToDate: boolean;
  /** Whether the new control plane VMs are built all at once. The review decides that, since it knows the quota. */
  readonly isSideBySide?: boolean;
  readonly controlPlane: GroupChange;
  readonly pools: readonly GroupChange[];
}

export function intentOf(spec: ClusterSpec, declared: Readonly<Record<string, PeeringSpec>>, nonce: string): Intent {
  const known = Object.entries(declared)
    .map(([name, { remoteVirtualNetworkId: id, ...flags }]) => ({
      name,
      id: typeof id === "string" ? id.toLowerCase() : null,
      ...flags,
    }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return {
    spec,
    nonce,
    peerings: Object.fromEntries(known.map(({ name, id }) => [name, id])),
    peeringsDigest: digest(known, 12),
  };
}

export function changeOf(intent: Intent, seen: AzureObservation | undefined): Change {
  const run = seen?.record.run;
  const destination = keepingRevisionsOf([run?.plan.spec, run?.from], intent.spec);
  return changeBy({ ...intent, ...wayOf({ ...intent, spec: destination }, seen), destination }, seen);
}

/** What each stage that is left would do, if the cluster were as it is now. */
export function changesAhead(change: Change): Change[] {
  const { stages, isWaiting, observation } = change;
  return [change, ...(isWaiting ? [] : stages.slice(1)).map(({ spec }) => changeBy({ ...change, spec }, observation))];
}

/** The whole way in one change, which is what the live rules judge before the first stage begins. */
export function wholeOf(change: Change): Change {
  const { stages, isWaiting, observation } = change;
  const last = isWaiting ? undefined : stages.slice(1).at(-1);
  return last ? changeBy({ ...change, spec: last.spec }, observation) : change;
}

function changeBy(intent: Intent & Way & Pick<Change, "destination">, seen: AzureObservation | undefined): Change {
  const { window, stages, isWaiting, purpose } = intent;
  const made = makePlan(intent, seen, purpose === "repair" ? intent.spec : intent.destination);
  const isUpToDate = made.id !== intent.nonce;
  const limit = window?.isOpen &&
    window.opening && { closesAt: window.opening.closesAt, slots: stages[0]?.disrupts ?? [] };
  const isUpkeep = isWaiting || purpose === "repair";
  const plan = isUpToDate ? made : { ...made, ...(limit && { window: limit }), ...(isUpkeep && { isUpkeep }) };
  const observation = isOfCluster(seen) ? seen : undefined;
  const workers = groupBy(observation?.workers ?? [], ({ slot }) => slot);
  const declared = intent.restore ? [] : Object.keys(plan.spec.nodePools).map(poolSlot);
  const slots = new Set([...declared, ...workers.keys()]);
  const change = {
    ...intent,
    plan,
    record: seen?.record,
    observation,
    isUpToDate,
    controlPlane: controlPlaneChange(plan, observation),
    pools: [...slots].map((slot) => poolChange(plan, slot, workers.get(slot) ?? [], observation)),
  };
  return isScaleOut(change) ? { ...change, plan: { ...plan, isScaleOut: true } } : change;
}

function isScaleOut(change: Change): boolean {
  const { observation, plan, spec, purpose, scalesOut, isUpToDate, stages } = change;
  if (!observation?.record.pause || isUpToDate) return false;
  const { record } = observation;
  const isWholeEdit = (!purpose || purpose === "preview") && stages.length === 1 && onlyRaisesSizes(spec, record);
  return (
    (scalesOut || isWholeEdit) &&
    Object.keys(plan.replacements).length === 0 &&
    groupsOf(change).every(({ leaving, nodeChange }) => leaving.length === 0 && !nodeChange?.isEdit) &&
    (buildsMachines(change) || hasWorkBesidesMachines(spec, record))
  );
}

function controlPlaneChange(plan: Plan, observation: Observation | undefined): GroupChange {
  const wanted = plan.spec.controlPlane;
  const masters = observation?.masters ?? [];
  const kept = masters.filter(
    ({ slot, name }) => observation && machineKeptIn(plan, observation.record, slot) === name,
  );
  return {
    name: "control plane",
    path: "baton:controlPlane",
    slot: masterSlot(0),
    wanted,
    settings: wanted.upgradeSettings,
    kept,
    leaving: masters.filter((master) => !kept.includes(master)),
    cleared: observation ? mastersToRemove(plan, observation.record, observation) : [],
    built: wanted.count - kept.length,
  };
}

function poolChange(
  plan: Plan,
  slot: string,
  workers: readonly Worker[],
  observation: Observation | undefined,
): GroupChange {
  const wanted = poolInSlot(plan.spec, slot);
  const markedForReplacement = observation?.record.condemned ?? [];
  const cleared = workersToRemove(workers, markedForReplacement);
  const scaleSet = observation && machineKeptIn(plan, observation.record, slot);
  const goal = scaleSet ? goalOf(plan.spec, slot, scaleSet, observation.record) : undefined;
  const left = workers.filter((worker) => !cleared.includes(worker));
  const isCurrent = (worker: Worker): boolean => isCurrentWorker(worker, goal) && !cleared.includes(worker);
  const noted = goal?.isHeld ? undefined : observation?.record.notedSizes?.[slot];
  const count = wanted ? sizeToKeep(goal ? limitsOf(goal, left) : wanted, left.length, noted) : 0;
  const diskZones = workers.flatMap(({ zone, node }) => (zone && node?.attachedVolumes ? zone : []));
  const current = workers.filter(isCurrent).map((worker) => {
    const { health, node, empty, zone, name } = worker;
    const goesFirst = observation?.record.markedForRemoval?.includes(name);
    return { worker, usable: health.state === "healthy", cordoned: isCordonedByOthers(node), empty, zone, goesFirst };
  });
  const surplus = inScaleInOrder(current, [...new Set(diskZones)]).slice(0, Math.max(0, current.length - count));
  const kept = new Set(current.filter((candidate) => !surplus.includes(candidate)).map(({ worker }) => worker));
  return {
    name: `pool ${labelOfSlot(slot)}`,
    path: poolPath(labelOfSlot(slot)),
    slot,
    wanted,
    settings: upgradeSettingsOf(plan.spec, slot, observation && finalizedSpecOf(observation.record)),
    kept: [...kept],
    leaving: workers.filter((worker) => !kept.has(worker)),
    cleared,
    built: count - kept.size,
    nodeChange: scaleSet ? changeDueIn(scaleSet, plan.spec, observation.record) : undefined,
  };
}

export function groupsOf({ controlPlane, pools }: Change): GroupChange[] {
  return [controlPlane, ...pools];
}

export type GrowingGroup = GroupChange & { readonly wanted: MachineSpec };

export function growingGroupsOf(change: Change): GrowingGroup[] {
  return groupsOf(change).filter((group): group is GrowingGroup => group.built > 0);
}

export function buildsMachines(change: Change): boolean {
  return growingGroupsOf(change).length > 0;
}

/** The running machines that a group drains. */
function drainedIn({ leaving }: GroupChange): Machine[] {
  return leaving.filter((machine) => machine.node !== undefined && !isDead(machine));
}

/** The machines that stay, and from which a new taint evicts pods. */
export function taintedIn({ kept, nodeChange }: GroupChange): readonly Machine[] {
  return evictingTaintsIn(nodeChange).length > 0 ? kept : [];
}

export function drainsNodes(change: Change): boolean {
  return groupsOf(change).some((group) => drainedIn(group).length + taintedIn(group).length > 0);
}

/** From the oldest API server to the target, if that is a move to a later minor. */
export function minorUpgradeIn(change: Change): { from: string; to: string } | undefined {
  const { plan, observation, isUpToDate, purpose } = change;
  // A repair builds only at a version that has already run.
  if (purpose === "repair") return undefined;
  // No version can be read while the only control plane node has lost its Node, and the rules must still apply.
  const { record } = observation ?? {};
  const recorded = record && (record.newestApiServer ?? finalizedSpecOf(record)?.controlPlane.kubernetesVersion);
  const [from, to] = [plan.running?.apiServerVersions[0] ?? recorded, plan.spec.controlPlane.kubernetesVersion];
  const isKept = masterSlotsOf(plan.spec).some((slot) => isHeld(plan.spec, slot));
  return !isUpToDate && !isKept && from && minorsBetween(from, to) > 0 ? { from, to } : undefined;
}

export function upgradesMinor(change: Change): boolean {
  return minorUpgradeIn(change) !== undefined;
}

/** The declared pools, grouped into stages in the order in which they roll. The pools of one stage roll in parallel. */
export function poolStagesOf({ spec, pools }: Change): GroupChange[][] {
  const declared = pools.filter(({ wanted }) => wanted);
  const inTurn = spec.poolOrder.map((name) => declared.filter(({ slot }) => slot === poolSlot(name)));
  return [...inTurn, declared.filter(({ slot }) => !spec.poolOrder.includes(poolOfSlot(slot) ?? ""))];
}
