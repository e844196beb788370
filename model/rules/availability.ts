// The rules that name each workload that may not serve throughout, or that the roll may have to wait for.
import { toleratesDrain } from "../cluster/drain-markers";
import { HOSTNAME_LABEL, podName, type PodFacts, problemOf, workloadKeyOf } from "../cluster/pod";
import { type Move, type MovedWorkload, movedWorkloadsOf } from "../impact/pod-moves";
import { standingsOf } from "../stored/workload-baseline";
import { drainsNodes, type GroupChange } from "../update/machine-changes";
import { machinesIn } from "../update/rollout-step";
import { counted, groupBy } from "../util/text";
import { podsToKeep } from "../workloads/next-move";
import { type Budget, budgetsOver } from "../workloads/surroundings";
import { type LiveRule, violationBy } from "./rule";

function isOfDeployment({ pod }: Move): boolean {
  return pod.controller?.kind === "Deployment";
}

function rollsWithoutSurge({ built, kept, settings, path }: GroupChange): boolean {
  return built > 0 && path !== "baton:controlPlane" && machinesIn(settings.maxSurge, built + kept.length) === 0;
}

/** The most pods that one node gives up. */
function mostOnOneNode(moves: readonly Move[]): number {
  return Math.max(0, ...[...groupBy(moves, ({ pod }) => pod.nodeName ?? "").values()].map(({ length }) => length));
}

export const singleReplica: LiveRule<"workloads"> = {
  name: "single-replica",
  description: "Each workload that must move, and is not a Deployment, has another pod to serve meanwhile.",
  severity: "warning",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => ({
    summary: "each pod that moves has another replica, or gets one first",
    violations: movedWorkloadsOf(change, workloads).flatMap(({ name, lone }) =>
      lone && !isOfDeployment(lone)
        ? violationBy(
            name,
            `${name} has one pod, and will be down while it moves, because ${lone.obstacle}. Add a replica.`,
          )
        : [],
    ),
  }),
};

function crowdingOf(moves: readonly Move[], ready: number, hasBudget: boolean): string | undefined {
  const cramped = moves.filter(({ group }) => rollsWithoutSurge(group));
  // A pool that also shrinks gives up its old nodes first, and their pods gather on the last.
  const most = cramped.some(({ group }) => group.leaving.length > group.built)
    ? cramped.length
    : mostOnOneNode(cramped);
  if (most <= ready - podsToKeep(ready) || (hasBudget && ready > 1)) return undefined;
  return (
    `may have ${most} of its ${counted(ready, "ready pod")} on one node, and maxSurge is 0. If no other ` +
    "node has room, they will be down until a new one has booted. Raise maxSurge."
  );
}

function downtimeOf({ moves, pods, lone }: MovedWorkload, budgets: readonly Budget[]): string | undefined {
  const [{ pod }] = moves;
  if (lone?.obstacle)
    return isOfDeployment(lone) ? `has one pod and ${lone.obstacle}, so it will be down while it moves.` : undefined;
  if (toleratesDrain(pod))
    return (
      "tolerates a cordon, so its pod may come back to the node that is being drained. It then stops with that node, " +
      "and may be down until it has started again. Narrow its tolerations."
    );
  const isReady = ({ ready }: PodFacts): boolean => ready;
  const readyMoves = moves.filter((move) => isReady(move.pod));
  const hasBudget = budgetsOver(pod, budgets).length > 0;
  // A pod that is still starting may be ready by the time its pool rolls.
  const crowding =
    crowdingOf(readyMoves, pods.filter(isReady).length, hasBudget) ?? crowdingOf(moves, pods.length, hasBudget);
  if (crowding) return crowding;
  if (lone && (pod.needsOtherPods || pod.keepsApartBy.some((key) => key !== HOSTNAME_LABEL)))
    return "has one pod, and an affinity that may keep a second from starting. It will then be down while it moves.";
  return undefined;
}

export const downForATime: LiveRule<"workloads"> = {
  name: "down-for-a-time",
  description: "Each workload that must move can keep serving meanwhile.",
  severity: "warning",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => ({
    summary: "each workload keeps serving",
    violations: movedWorkloadsOf(change, workloads).flatMap((workload) => {
      const downtime = downtimeOf(workload, workloads.budgets);
      return downtime ? violationBy(workload.name, `${workload.name} ${downtime}`) : [];
    }),
  }),
};

/** The scheduler counts a drained node as one with no pods, so no other node may then take more than `maxSkew`. */
function deadlockOf({ name, moves }: MovedWorkload, budgets: readonly Budget[]): string | undefined {
  const [{ pod, group }] = moves;
  const spread = pod.spreads.find(
    ({ topologyKey, countsTaintedNodes }) => countsTaintedNodes && topologyKey === HOSTNAME_LABEL,
  );
  const hasNodeForEach = group.built >= group.leaving.length && !rollsWithoutSurge(group);
  if (!spread || (hasNodeForEach && mostOnOneNode(moves) <= spread.maxSkew)) return undefined;
  const [budget] = budgetsOver(pod, budgets);
  return (
    `${name} has a topology spread constraint on ${spread.topologyKey} (maxSkew: ${spread.maxSkew}, DoNotSchedule) that ` +
    "counts a drained node, so pods that move stay Pending until that node is deleted. " +
    (budget ? `Budget ${podName(budget)} may then block the drain, and stop the roll. ` : "") +
    "Set nodeTaintsPolicy: Honor in the constraint."
  );
}

export const spreadDeadlock: LiveRule<"workloads"> = {
  name: "spread-deadlock",
  description: "No topology spread constraint keeps moved pods Pending while their old node exists.",
  severity: "warning",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => ({
    summary: "no spread constraint is known to deadlock",
    violations: movedWorkloadsOf(change, workloads).flatMap((workload) => {
      const deadlock = deadlockOf(workload, workloads.budgets);
      return deadlock ? violationBy(workload.name, deadlock) : [];
    }),
  }),
};

function causeAmong(pods: readonly PodFacts[]): string {
  const unready = pods.find(({ ready }) => !ready);
  return unready ? ` (${unready.name}: ${problemOf(unready)})` : "";
}

export const workloadUnhealthy: LiveRule<"workloads" | "baseline"> = {
  name: "workload-unhealthy",
  description: "Each workload that must move has all of its pods ready.",
  severity: "warning",
  needs: ["workloads", "baseline"],
  ifUnread: { baseline: [] },
  applies: drainsNodes,
  check: (change, { workloads, baseline }) => {
    const moved = new Map(movedWorkloadsOf(change, workloads).map((each) => [workloadKeyOf(each.moves[0].pod), each]));
    const podsByKey = groupBy(workloads.pods, workloadKeyOf);
    const readyNow = new Map(
      standingsOf(workloads.pods, change.observation?.observedAt ?? 0).map((each) => [workloadKeyOf(each), each.ready]),
    );
    const damaged = baseline.filter((before) => {
      const key = workloadKeyOf(before);
      const hasUnready = podsByKey.get(key)?.some(({ ready, finished }) => !ready && !finished);
      return (
        (before.movedFrom !== undefined || moved.has(key)) && hasUnready && (readyNow.get(key) ?? 0) < before.ready
      );
    });
    const awaited = damaged.map((before) => {
      const [key, name] = [workloadKeyOf(before), podName({ ...before.controller, namespace: before.namespace })];
      moved.delete(key);
      return violationBy(
        name,
        `${name} had ${counted(before.ready, "ready pod")} before this roll began, and has ${readyNow.get(key) ?? 0}` +
          `${causeAmong(podsByKey.get(key) ?? [])}. The roll waits for it, and stops unless it recovers.`,
      );
    });
    const broken = [...moved.values()]
      .filter(({ pods }) => pods.some(({ ready }) => !ready))
      .map(({ name, pods }) =>
        violationBy(
          name,
          `${name} has ${pods.filter(({ ready }) => ready).length} of ${counted(pods.length, "pod")} ready` +
            `${causeAmong(pods)}. The roll does not wait for pods that were not ready before it.`,
        ),
      );
    return { summary: "each workload that moves is ready", violations: [...awaited, ...broken] };
  },
};
