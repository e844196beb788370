import { MINUTE, SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import { backoff } from "../support/clock";
import type { CloudContext, ClusterContext } from "./context";

const SHORTEST_PAUSE = SECOND / 2;
const LONGEST_PAUSE = 5 * SECOND;
const LONGEST_LIST_DELAY = 2 * MINUTE;

/**
 * Polls `pendingReason` at each change in the cluster until it returns undefined. At the timeout, returns the last
 * reason.
 */
export async function waitWhile(
  { clock, progress }: ClusterContext,
  live: LiveWorkloads,
  within: number,
  pendingReason: () => Promise<string | undefined>,
  machine?: string,
): Promise<string | undefined> {
  const deadline = clock.now() + within;
  for (let attempt = 0; ; attempt++) {
    const reason = await pendingReason();
    if (reason === undefined || clock.now() >= deadline) return reason;
    progress.waiting(`waiting: ${reason}`, machine);
    // A timer polls too, because some answers, such as etcd's, do not come from a watch.
    const pause = Math.min(backoff(attempt / 4, LONGEST_PAUSE), deadline - clock.now());
    await Promise.all([live.changed(pause), clock.sleep(SHORTEST_PAUSE)]);
  }
}

/**
 * Waits until Azure lists a new VM or scale set. The cloud controller manager deletes a Node whose machine is not in
 * those lists, and a kubelet registers only once. A boot takes minutes, so it may go ahead if the list is later still.
 */
export async function awaitListed(
  { cloud, clock, progress }: CloudContext,
  list: "listVms" | "listScaleSets",
  name: string,
): Promise<void> {
  const deadline = clock.now() + LONGEST_LIST_DELAY;
  for (let attempt = 0; clock.now() < deadline; attempt++) {
    if ((await cloud[list]()).some((each) => each.name === name)) return;
    progress.waiting(`waiting: Azure does not list ${name} yet`);
    await clock.sleep(backoff(2 + attempt / 2, LONGEST_PAUSE));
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
