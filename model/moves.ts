// The pods that an update moves.
import { type Change, groupsOf, type GroupChange } from "./change";
import { treatmentOf } from "./drain";
import { isDead } from "./repair";
import type { PodDetails, WorkloadSurvey } from "./survey";
import { groupBy } from "./text";

export interface Move {
  readonly pod: PodDetails;
  readonly group: GroupChange;
  /** False on a dead machine, which is deleted with no drain. */
  readonly isDrained: boolean;
}

/** Every pod that a drain would evict or wait for, finished ones apart. */
export function movesOf(change: Change, { pods, daemonSets }: WorkloadSurvey): Move[] {
  const now = change.observation?.observedAt ?? 0;
  const podsByNode = groupBy(pods, ({ nodeName }) => nodeName ?? "");
  return groupsOf(change).flatMap((group) =>
    group.leaving.flatMap((machine) =>
      (podsByNode.get(machine.name) ?? [])
        .filter(
          (pod) => machine.node && !pod.finished && treatmentOf(pod, machine.node, daemonSets, now).action !== "skip",
        )
        .map((pod) => ({ pod, group, isDrained: !isDead(machine) })),
    ),
  );
}

/** Those that are asked to leave, rather than already going or lost. */
export function evictionsOf(change: Change, workloads: WorkloadSurvey): Move[] {
  return movesOf(change, workloads).filter(({ pod, isDrained }) => isDrained && pod.deletionDeadline === undefined);
}
