// What is undone when a roll stops.
import { isLive, podName, workloadKeyOf } from "../../model/cluster/pod";
import { counted, someOf } from "../../model/util/text";
import type { Workload } from "../../model/workloads/workload";
import type { ClusterContext, PlanContext } from "../common/context";
import { watching } from "../common/wait";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import { asFailure, type Failure } from "../support/failure";
import { Evictions } from "./evictions";
import { type BaselineUse, TIME_BETWEEN_CHECKS } from "./workloads";

/** Runs work that drains nodes. If a workload does not come back, its pods are brought back to the old nodes. */
export function withEvictions<T>(
  context: PlanContext,
  work: (evictions: Evictions) => Promise<T>,
  baselineUse?: BaselineUse,
): Promise<T> {
  return watching(context, async (live) => {
    const evictions = new Evictions(context, live, baselineUse);
    try {
      return await work(evictions);
    } catch (thrown) {
      const failure = asFailure(thrown);
      await evictions.keep();
      const ofWorkload = [failure, ...failure.alongside].find(({ workload }) => workload);
      if (ofWorkload)
        await bringBack(context, evictions, ofWorkload).catch((other: unknown) =>
          ofWorkload.undone.push(`Baton could not bring the pods back: ${asFailure(other).message}`),
        );
      throw failure;
    }
  });
}

/**
 * Pods do not return by themselves. So the new nodes are cordoned, and the pods that are not ready there are deleted.
 */
async function bringBack(context: PlanContext, evictions: Evictions, failure: Failure): Promise<void> {
  const { kubernetes, clock, progress } = context;
  const { live, workloads, newNodes } = evictions;
  const lacking = await workloads.lookAtLacking();
  const hasWayBack = [...workloads.leaving].some((name) => live.nodes.get(name)?.ready === "yes");
  const cordoned = new Set<string>();
  const cordon = async (nodes: readonly string[]): Promise<void> => {
    for (const node of nodes) cordoned.add(node);
    await Promise.all(nodes.map((node) => kubernetes.addDrainMarkers(node, ["cordon"], failure.workload)));
  };
  try {
    if (hasWayBack) await cordon([...newNodes.keys()]);
    const emptied = new Set<string>();
    const deadline = clock.now() + (hasWayBack ? Math.max(0, ...lacking.map(({ timeout }) => timeout)) : 0);
    for (let left = lacking; left.length > 0 && clock.now() < deadline; left = await workloads.lookAtLacking()) {
      progress.waiting(`bringing ${someOf(left.map(({ name }) => name))} back to the old nodes`);
      await context.safePoint();
      // Each node is emptied once, so a pod that tolerates the cordon is not deleted again and again.
      const stranded = left
        .flatMap((workload) => workload.failing)
        .filter(({ nodeName }) => nodeName !== undefined && !workloads.leaving.has(nodeName) && !emptied.has(nodeName));
      const nodes = [...new Set(stranded.map(({ nodeName = "" }) => nodeName))];
      for (const node of nodes) emptied.add(node);
      await cordon(nodes.filter((node) => !cordoned.has(node)));
      await Promise.all(
        stranded.map((pod) =>
          evictions.departures.delete(pod, "it was not ready there, and goes back to the old nodes"),
        ),
      );
      await clock.sleep(TIME_BETWEEN_CHECKS);
    }
  } finally {
    const needed = [...cordoned].filter((node) => newNodes.get(node) !== true);
    await Promise.allSettled(needed.map((node) => kubernetes.removeDrainMarkers(node)));
  }
  report(
    evictions,
    failure,
    lacking,
    [...cordoned].filter((node) => newNodes.get(node)),
  );
}

function report(
  { workloads }: Evictions,
  failure: Failure,
  lacking: readonly Workload[],
  cordoned: readonly string[],
): void {
  const left = workloads.lacking();
  const back = lacking.filter((workload) => !left.includes(workload)).map(({ name }) => name);
  for (const workload of lacking)
    failure.state.push(
      `${workload.name}  ${workload.serving.length} of ${workload.target} ready${workload.isWhole ? ", on old nodes" : ""}`,
    );
  if (back.length > 0) failure.undone.push(`The pods of ${someOf(back)} are back.`);
  if (cordoned.length > 0)
    failure.undone.push(
      `${counted(cordoned.length, "new node")} (${someOf(cordoned)}) will stay cordoned until the roll goes on.`,
    );
}

/**
 * Ends each pod that a killed run took out of its ReplicaSet: it is evicted if its replacement is ready, or else put
 * back.
 */
export async function endDetachedPods(
  { kubernetes, progress }: ClusterContext,
  { live, departures }: Evictions,
): Promise<void> {
  for (const pod of [...live.allPods()].filter((each) => each.isDetached && isLive(each))) {
    const isReplaced = live.podsOf(workloadKeyOf(pod)).some(({ ready, isDetached }) => ready && !isDetached);
    if (isReplaced && (await departures.evict(pod, { reason: "an earlier update had begun to move it" })).accepted)
      progress.note(`evicted ${podName(pod)}, which has a replacement`);
    else await kubernetes.reattachPod(pod);
  }
}

/** Runs work that puts drain markers on a node, and removes them if the work fails. */
export async function undoingDrainMarkersOnFailure(
  context: ClusterContext,
  live: LiveWorkloads,
  node: string,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (thrown) {
    const failure = asFailure(thrown);
    await undoDrainMarkers(context, live.nodes.get(node)?.hasDrainMarkers ? [node] : [], failure);
    throw failure;
  }
}

/** Removes Baton's drain markers from these nodes, and notes that in the failure. */
export async function undoDrainMarkers(
  { kubernetes }: ClusterContext,
  nodes: readonly string[],
  failure: Failure,
): Promise<void> {
  if (nodes.length === 0) return;
  const results = await Promise.allSettled(nodes.map((node) => kubernetes.removeDrainMarkers(node)));
  const left = nodes.filter((_, index) => results[index]?.status === "rejected");
  const except = left.length > 0 ? `, except on ${someOf(left)}` : "";
  failure.undone.push(
    `Baton removed its cordons, taints and load balancer exclusions${except}. No pod was forced out.`,
  );
}
