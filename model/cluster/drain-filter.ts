// Which pods a drain moves. It treats them as Cluster API does, and honours that project's opt-out label.
import { SECOND } from "../util/time";
import type { NodeFacts, PodFacts } from "./facts";
import { daemonSetOf } from "./health";

export const DRAIN_LABEL = "cluster.x-k8s.io/drain";

/** An unreachable kubelet never confirms that a pod has stopped. Its pods get this long, and are then ignored. */
export const UNREACHABLE_GRACE_SECONDS = 1;

export type Treatment =
  | { readonly action: "skip" }
  | { readonly action: "wait"; readonly until: string }
  | { readonly action: "evict"; readonly warning?: string };

export function runsNoWorkload(pods: readonly PodFacts[]): boolean {
  return pods.every((pod) => pod.isMirror || pod.finished || daemonSetOf(pod) !== undefined);
}

/** `mayBeLost` means that a waiver allows this pod to be evicted even if it has no controller. */
export function treatmentOf(
  pod: PodFacts,
  node: NodeFacts,
  daemonSets: ReadonlySet<string>,
  now: number,
  mayBeLost = false,
): Treatment {
  if (pod.isMirror || pod.drainLabel === "skip") return { action: "skip" };
  const daemonSet = daemonSetOf(pod);
  if (daemonSet && daemonSets.has(daemonSet) && !pod.finished) return { action: "skip" };
  if (pod.deletionDeadline !== undefined) {
    const abandoned = node.ready === "unknown" && now > pod.deletionDeadline + UNREACHABLE_GRACE_SECONDS * SECOND;
    return abandoned ? { action: "skip" } : { action: "wait", until: "it has stopped" };
  }
  if (pod.finished) return { action: "evict" };
  if (pod.drainLabel === "wait-completed") return { action: "wait", until: "it has completed" };
  if (daemonSet) return { action: "evict", warning: "its DaemonSet is gone" };
  if (!pod.controller && !mayBeLost)
    return {
      action: "wait",
      until: "you delete it, or waive bare-pod for it, because it has no controller to recreate it",
    };
  if (!pod.controller) return { action: "evict", warning: "it has no controller, and will not come back" };
  return pod.hasEmptyDir ? { action: "evict", warning: "the data in its emptyDir is lost" } : { action: "evict" };
}
