import { DRAIN_TAINT } from "../../model/cluster/drain-markers";
import { daemonSetOf } from "../../model/cluster/health";
import { isLive } from "../../model/cluster/pod";
import { tolerates } from "../../model/cluster/selectors";
import { groupBy } from "../../model/util/text";
import { MINUTE, SECOND } from "../../model/util/time";
import { rankOf } from "../../model/workloads/eviction-order";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import type { PlanContext } from "../common/context";
import type { Evictions } from "./evictions";

/** How long after a pod's grace period its kubelet may take to report that it has stopped. */
const TIME_TO_REPORT = 5 * SECOND;

/**
 * Stops a drained node's DaemonSet pods, which may have logs or traces to flush. One that tolerates the drain's taint
 * would be made again at once, so it is left to the kubelet's graceful shutdown, as is one that may not be evicted.
 * Returns whether there was any to stop.
 */
export async function stopDaemons(
  { clock }: PlanContext,
  evictions: Evictions,
  node: string,
  settings: UpgradeSettings,
): Promise<boolean> {
  const { live } = evictions;
  const daemons = live
    .podsOn(node)
    .filter(
      (pod) => daemonSetOf(pod) && isLive(pod) && pod.drainLabel !== "skip" && !tolerates(pod.tolerations, DRAIN_TAINT),
    );
  if (daemons.length === 0 || live.nodes.get(node)?.ready !== "yes") return false;
  const surroundings = await evictions.surroundings();
  const inOrder = daemons.toSorted((a, b) => rankOf(a, surroundings) - rankOf(b, surroundings));
  for (const pods of groupBy(inOrder, (pod) => String(rankOf(pod, surroundings))).values()) {
    const answers = await Promise.all(pods.map((pod) => evictions.departures.evict(pod)));
    const stopping = pods.filter((_, index) => answers[index]?.accepted);
    const longest = Math.max(0, ...stopping.map(({ gracePeriod }) => gracePeriod + TIME_TO_REPORT));
    const deadline = clock.now() + Math.min(longest, settings.drainTimeoutInMinutes * MINUTE);
    const isRunning = (): boolean =>
      live.podsOn(node).some(({ uid, finished }) => !finished && stopping.some((pod) => pod.uid === uid));
    while (isRunning() && clock.now() < deadline) await live.changed(deadline - clock.now(), node);
  }
  return true;
}
