// The rules on pods that cannot move, or whose move would lose something.
import { evictingTaintsIn, isEvictedBy } from "../cluster/node-changes";
import { isLive, podName, type PodFacts, workloadOf } from "../cluster/pod";
import { futureNodesOf } from "../impact/nodes-after-update";
import { drainedOf, evictionsOf, lossesIn, type Move, movesOf } from "../impact/pod-moves";
import { suits, unschedulableAmong } from "../impact/scheduling";
import { drainsNodes } from "../update/machine-changes";
import { counted, groupBy } from "../util/text";
import { describeDuration, MINUTE } from "../util/time";
import { DRAIN_LABEL } from "../workloads/treatment";
import { whyNoNode } from "./no-node";
import { type LiveRule, violationBy } from "./rule";

/** One move for each workload. */
function byWorkload(moves: readonly Move[]): Move[] {
  return [...groupBy(moves, ({ pod }) => workloadOf(pod)).values()].map(([first]) => first);
}

export const nowhereToGo: LiveRule<"workloads" | "sizes"> = {
  name: "nowhere-to-go",
  description: "Each pod that must move has a node to go to once the update is done.",
  severity: "error",
  needs: ["workloads", "sizes"],
  ifUnread: { sizes: [] },
  applies: drainsNodes,
  check: (change, { workloads, sizes }) => {
    const returning = evictionsOf(change, workloads)
      .map(({ pod }) => pod)
      .filter(({ controller, isDetached }) => controller && controller.kind !== "DaemonSet" && !isDetached);
    const nodes = futureNodesOf(change, workloads, sizes);
    const unschedulable = unschedulableAmong(returning, nodes, workloads.volumes);
    return {
      summary: `${returning.length} of the pods that move must be rescheduled, and all fit`,
      violations: [...groupBy(unschedulable, workloadOf)].map(([workload, pods]) =>
        violationBy(
          workload,
          `${counted(pods.length, "pod")} of ${workload} would have no node after this update. ` +
            whyNoNode(pods[0], { change, workloads, sizes, nodes }),
        ),
      ),
    };
  },
};

export const noLongerFits: LiveRule<"workloads" | "sizes"> = {
  name: "no-longer-fits",
  description:
    "A change of labels or taints stops no DaemonSet, and leaves each pod that stays a node to start on again.",
  severity: "warning",
  needs: ["workloads", "sizes"],
  ifUnread: { sizes: [] },
  applies: ({ pools }) => pools.some(({ nodeChange, kept }) => nodeChange?.isEdit && kept.length > 0),
  check: (change, { workloads, sizes }) => {
    const nodes = futureNodesOf(change, workloads, sizes);
    const [byName, podsByNode] = [
      new Map(nodes.map((node) => [node.name, node])),
      groupBy(workloads.pods, ({ nodeName }) => nodeName ?? ""),
    ];
    const violations = change.pools.flatMap(({ name, path, kept, nodeChange }) => {
      const pods = (nodeChange?.isEdit ? kept : []).flatMap((machine) => podsByNode.get(machine.name) ?? []);
      const effectOn = (pod: PodFacts): string | false => {
        const [isEvicted, own] = [isEvictedBy(evictingTaintsIn(nodeChange), pod), byName.get(pod.nodeName ?? "")];
        if (pod.controller?.kind === "DaemonSet")
          return (isEvicted || (!!own && !suits({ ...own, taints: [] }, pod, workloads.volumes))) && `stop on ${name}`;
        return (
          !isEvicted &&
          !nodes.some((node) => suits(node, pod, workloads.volumes)) &&
          "keep running, but have no node to start on again"
        );
      };
      const controlled = pods.filter((pod) => isLive(pod) && pod.controller && !pod.isMirror);
      return [...groupBy(controlled, workloadOf)].flatMap(([workload, [pod]]) => {
        const effect = effectOn(pod);
        const message = `With the new labels and taints of ${path}, the pods of ${workload} ${effect}. If that is not meant, change their selector or tolerations first.`;
        return effect ? violationBy(workload, message, path) : [];
      });
    });
    return { summary: "each pod that stays still fits a node", violations };
  },
};

/** This counts from the end of the grace period, by which time a kubelet has stopped the pod. */
const STUCK_AFTER = 5 * MINUTE;

export const stuckPod: LiveRule<"workloads"> = {
  name: "stuck-pod",
  description: "No pod on a node that must be drained is held in Terminating by a finalizer.",
  severity: "error",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => {
    const now = change.observation?.observedAt ?? 0;
    return {
      summary: "no pod is stuck in Terminating",
      violations: movesOf(change, workloads)
        .filter(
          ({ pod, isDrained }) =>
            isDrained && pod.finalizers.length > 0 && now - (pod.deletionDeadline ?? now) > STUCK_AFTER,
        )
        .map(({ pod }) =>
          violationBy(
            podName(pod),
            `Pod ${podName(pod)} has been Terminating for ${describeDuration(now - (pod.deletionDeadline ?? now))}, ` +
              `and would hold up the drain of ${pod.nodeName}. Fix the controller of its finalizer ` +
              `${pod.finalizers.join(", ")}, or remove the finalizer.`,
          ),
        ),
    };
  },
};

export const barePod: LiveRule<"workloads"> = {
  name: "bare-pod",
  description: "Each pod that must move has a controller to bring it back.",
  severity: "error",
  needs: ["workloads"],
  applies: drainsNodes,
  guardsIrreversibleStep: () => true,
  check: (change, { workloads }) => ({
    summary: "each pod that moves has a controller",
    violations: lossesIn(drainedOf(change, workloads), "bare-pod").map(({ target }) =>
      violationBy(
        target,
        `Pod ${target} has no controller, and would not come back. Put it in a Deployment or Job, delete it, ` +
          `or label it ${DRAIN_LABEL}=wait-completed to let it finish.`,
      ),
    ),
  }),
};

export const runningJob: LiveRule<"workloads"> = {
  name: "running-job",
  description: "No drain has to wait for a Job.",
  severity: "warning",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => ({
    summary: "no Job runs on a node that is drained",
    violations: lossesIn(drainedOf(change, workloads), "running-job").map(({ target, pod, group }) =>
      violationBy(
        target,
        `${pod.controller?.kind} ${target} is running on ${pod.nodeName}, which waits up to ` +
          `${describeDuration(group.settings.drainTimeoutInMinutes * MINUTE)} for it to finish. If it needs longer, raise ` +
          "drainTimeoutInMinutes, or waive this rule to have it evicted.",
      ),
    ),
  }),
};

function slownessOf({ pod, group }: Move): string | undefined {
  const timeout = group.settings.drainTimeoutInMinutes * MINUTE;
  if (pod.drainLabel === "wait-completed")
    return `must run to its end, and a drain waits ${describeDuration(timeout)}. Raise drainTimeoutInMinutes if it needs longer.`;
  if (pod.gracePeriod > timeout)
    return `may take ${describeDuration(pod.gracePeriod)} to stop, but a drain waits ${describeDuration(timeout)}. Raise drainTimeoutInMinutes.`;
  return undefined;
}

export const slowDrain: LiveRule<"workloads"> = {
  name: "slow-drain",
  description: "Each pod that must move can stop within the drain's timeout.",
  severity: "warning",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => ({
    summary: "each pod can stop within the timeout",
    violations: byWorkload(drainedOf(change, workloads).filter(slownessOf)).map((move) =>
      violationBy(workloadOf(move.pod), `${workloadOf(move.pod)} ${slownessOf(move)}`),
    ),
  }),
};
