import { SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import { backoff } from "../support/clock";
import type { ClusterContext } from "./context";

const SHORTEST_PAUSE = SECOND / 2;
const LONGEST_PAUSE = 5 * SECOND;

/**
 * Polls `pendingReason` at each change in the cluster until it returns undefined. At the timeout, returns the last
 * reason.
 */
export async function waitWhile(
  { clock, progress }: ClusterContext,
  live: LiveWorkloads,
  within: number,
  pendingReason: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const deadline = clock.now() + within;
  for (let attempt = 0; ; attempt++) {
    const reason = await pendingReason();
    if (reason === undefined || clock.now() >= deadline) return reason;
    progress.waiting(`waiting: ${reason}`);
    // A timer polls too, because some answers, such as etcd's, do not come from a watch.
    const pause = Math.min(backoff(attempt / 4, LONGEST_PAUSE), deadline - clock.now());
    await Promise.all([live.changed(pause), clock.sleep(SHORTEST_PAUSE)]);
  }
}

export async function watching<T>(context: ClusterContext, work: (live: LiveWorkloads) => Promise<T>): Promise<T> {
  const live = await context.kubernetes.watch();
  try {
    return await work(live);
  } finally {
    live.close();
  }
}
