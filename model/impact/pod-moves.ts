// The pods that an update moves.
import { isDead } from "../cluster/facts";
import { evictingTaintsIn, isEvictedBy } from "../cluster/node-changes";
import { isLive, isReplica, type PodFacts, workloadKeyOf, workloadOf } from "../cluster/pod";
import { type Change, type GroupChange, groupsOf, taintedIn } from "../update/machine-changes";
import { groupBy } from "../util/text";
import { obstacleToSecondPod } from "../workloads/lone-replica";
import { type Loss, type Treatment, treatmentOf } from "../workloads/treatment";
import type { WorkloadInventory } from "./inventory";

export interface Move {
  readonly pod: PodFacts;
  readonly group: GroupChange;
  readonly treatment: Treatment;
  /** False on a dead machine, which is deleted with no drain. */
  readonly isDrained: boolean;
}

/** Every pod that a drain would evict or wait for, before a machine goes or a taint comes. */
export function movesOf(change: Change, workloads: WorkloadInventory): Move[] {
  const [{ spec }, now] = [change, change.observation?.observedAt ?? 0];
  const podsByNode = groupBy(workloads.pods, ({ nodeName }) => nodeName ?? "");
  return groupsOf(change).flatMap((group) =>
    [...group.leaving, ...taintedIn(group)].flatMap((machine, index) => {
      const [{ node }, neighbours] = [machine, podsByNode.get(machine.name) ?? []];
      if (!node) return [];
      const setting = { ...workloads, node, neighbours, spec, now };
      const taints = index < group.leaving.length ? undefined : evictingTaintsIn(group.nodeChange);
      return neighbours
        .filter((pod) => !taints || isEvictedBy(taints, pod))
        .map((pod) => ({ pod, group, treatment: treatmentOf(pod, setting), isDrained: !isDead(machine) }))
        .filter(({ treatment }) => treatment.action !== "skip");
    }),
  );
}

/** This leaves out pods that are already terminating, or on a dead machine. */
export function drainedOf(change: Change, workloads: WorkloadInventory): Move[] {
  return movesOf(change, workloads).filter(({ pod, isDrained }) => isDrained && isLive(pod));
}

/** The pods that are evicted, or would be with a waiver. Those that are left to complete are not among them. */
export function evictionsOf(change: Change, workloads: WorkloadInventory): Move[] {
  return drainedOf(change, workloads).filter(
    ({ pod, treatment }) => treatment.action === "evict" || !(pod.runsToCompletion || pod.drainLabel),
  );
}

/** One move for each target at which this rule is at stake. */
export function lossesIn(moves: readonly Move[], rule: Loss["rule"]): (Move & Loss)[] {
  const all = moves.flatMap((move) =>
    move.treatment.losses.filter((loss) => loss.rule === rule).map((loss) => ({ ...move, ...loss })),
  );
  return [...groupBy(all, ({ target }) => target).values()].map(([first]) => first);
}

export interface MovedWorkload {
  readonly name: string;
  readonly moves: readonly [Move, ...Move[]];
  /** All of its pods, wherever they are. */
  readonly pods: readonly PodFacts[];
  /** The move of its only ready pod, and why a second cannot be started first. */
  readonly lone?: Move & { readonly obstacle: string | undefined };
}

/** Of a pod that a killed run has detached and its replacement, preflight leaves one. */
function afterPreflight(pods: readonly PodFacts[]): readonly PodFacts[] {
  const [detached, others] = [
    pods.filter(({ isDetached }) => isDetached),
    pods.filter(({ isDetached }) => !isDetached),
  ];
  return detached.length > 0 && !others.some(({ ready }) => ready) ? detached : others;
}

/** The replicated workloads that have a pod evicted. */
export function movedWorkloadsOf(change: Change, workloads: WorkloadInventory): MovedWorkload[] {
  const replicas = groupBy(
    workloads.pods.filter((pod) => isReplica(pod) && isLive(pod)),
    workloadKeyOf,
  );
  const podsByKey = new Map([...replicas].map(([key, pods]) => [key, afterPreflight(pods)]));
  const counted = new Set([...podsByKey.values()].flat());
  const evictions = evictionsOf(change, workloads).filter(({ pod }) => counted.has(pod));
  return [...groupBy(evictions, ({ pod }) => workloadKeyOf(pod))].map(([key, moves]) => {
    const [name, pods] = [workloadOf(moves[0].pod), podsByKey.get(key) ?? []];
    const only = pods.filter(({ ready }) => ready).length === 1 ? moves.find(({ pod }) => pod.ready) : undefined;
    if (!only) return { name, moves, pods };
    const deployment = only.pod.controller?.kind === "Deployment" ? workloads.deployments.get(name) : undefined;
    const obstacle = obstacleToSecondPod(only.pod, deployment, workloads, workloads.budgets);
    return { name, moves, pods, lone: { ...only, obstacle } };
  });
}
