import { SECOND } from "../util/time";
import type { PodFacts } from "./facts";
import { daemonSetOf } from "./health";

/** How long a usable node may lack a DaemonSet's pod before that DaemonSet is taken not to select the node. */
const PLACEMENT_ALLOWANCE = 15 * SECOND;

export function healthyDaemonSets(pods: readonly PodFacts[]): Set<string> {
  return new Set(pods.filter((pod) => pod.ready).flatMap((pod) => daemonSetOf(pod) ?? []));
}

/** A DaemonSet that was healthy on the predecessors and is not on the successor. */
export function daemonSetFault(
  required: ReadonlySet<string>,
  pods: readonly PodFacts[],
  usableFor: number,
): string | undefined {
  for (const daemonSet of required) {
    const own = pods.filter((pod) => daemonSetOf(pod) === daemonSet);
    if (own.some((pod) => pod.ready) || (own.length === 0 && usableFor >= PLACEMENT_ALLOWANCE)) continue;
    return `DaemonSet ${daemonSet} is not ready on it (${own[0]?.state ?? "no pod"})`;
  }
  return undefined;
}
