// The pods that an update moves.
import { treatmentOf } from "../cluster/drain-filter";
import { isDead } from "../cluster/facts";
import { type Change, type GroupChange, groupsOf } from "../update/machine-changes";
import { groupBy } from "../util/text";
import type { PodDetails, WorkloadInventory } from "./inventory";

export interface Move {
  readonly pod: PodDetails;
  readonly group: GroupChange;
  /** False on a dead machine, which is deleted with no drain. */
  readonly isDrained: boolean;
}

/** Every pod that a drain would evict or wait for, finished ones apart. */
export function movesOf(change: Change, { pods, daemonSets }: WorkloadInventory): Move[] {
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

/** The pods that are evicted. This leaves out pods that are already terminating, or on a dead machine. */
export function evictionsOf(change: Change, workloads: WorkloadInventory): Move[] {
  return movesOf(change, workloads).filter(({ pod, isDrained }) => isDrained && pod.deletionDeadline === undefined);
}
