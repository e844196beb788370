import { type Treatment, treatmentOf, UNREACHABLE_GRACE_SECONDS } from "../../model/cluster/drain-filter";
import { type NodeFacts, type PodFacts, podName } from "../../model/cluster/facts";
import { barePod } from "../../model/rules/workloads";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { waiverFor } from "../../model/spec/waivers";
import { counted, someOf } from "../../model/util/text";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { ClusterContext, PlanContext } from "../common/context";
import { TIME_BETWEEN_LOOKS } from "../common/safe-point";
import { backoff } from "../support/clock";
import { asFailure, Failure } from "../support/failure";
import { awaitAnotherBackend, isBehindLoadBalancer } from "./load-balancers";

const LONGEST_EVICTION_PAUSE = 5 * SECOND;

/** The description is built only when it is printed, because building it may search every pod. */
type Obstacle = () => string;

interface Attempts {
  readonly count: number;
  readonly nextAt: number;
  readonly refusal?: string;
}

/**
 * Empties one node through the Eviction API, and waits for its disks to detach. At the timeout it fails, and it never
 * forces a pod out. It leaves the drain markers on the node, for the caller to remove after a failure.
 */
export class Drain {
  private readonly attempts = new Map<string, Attempts>();
  private daemonSets: ReadonlySet<string> = new Set();
  private isLoadBalanced = false;
  private awaitsVolumes = false;

  constructor(
    private readonly context: PlanContext,
    private readonly live: LiveWorkloads,
    private readonly nodeName: string,
    private readonly settings: UpgradeSettings,
  ) {}

  /** Rejects with the signal's reason if it fires first. */
  async run(signal?: AbortSignal): Promise<void> {
    const { kubernetes, clock, progress } = this.context;
    if (!this.live.nodes.has(this.nodeName)) return;
    this.isLoadBalanced = await isBehindLoadBalancer(this.context, this.live, this.nodeName);
    if (this.isLoadBalanced) await awaitAnotherBackend(this.context, this.live, this.nodeName, signal);
    const timeout = this.settings.drainTimeoutInMinutes * MINUTE;
    const deadline = clock.now() + timeout;
    await kubernetes.addDrainMarkers(this.nodeName, ["exclude", "cordon"]);
    this.daemonSets = await kubernetes.listDaemonSets();
    for (;;) {
      signal?.throwIfAborted();
      await this.context.safePoint();
      // No watch reports on load balancers or on attachments. Otherwise only a pause calls for a timer.
      const longest = Math.min(this.isLoadBalanced ? SECOND : TIME_BETWEEN_LOOKS, Math.max(0, deadline - clock.now()));
      const changed = this.live.changed(longest, this.nodeName);
      const obstacle = await this.pass();
      if (!obstacle) return;
      if (clock.now() >= deadline) {
        const cause = `${this.nodeName} could not be drained in ${describeDuration(timeout)}. ${obstacle()}`;
        throw new Failure(
          "drain-blocked",
          cause,
          "Fix what blocks the drain, or raise upgradeSettings.drainTimeoutInMinutes",
        );
      }
      progress.waiting(() => `draining ${this.nodeName} (up to ${describeDuration(timeout)}). ${obstacle()}`);
      const now = clock.now();
      const due = [...this.attempts.values()].filter(({ nextAt }) => nextAt > now).map(({ nextAt }) => nextAt - now);
      await Promise.race([changed, clock.sleep(Math.min(this.awaitsVolumes ? SECOND : longest, ...due), signal)]);
    }
  }

  /** Evicts the pods that are due, and returns what still blocks the drain. */
  private async pass(): Promise<Obstacle | undefined> {
    const node = this.live.nodes.get(this.nodeName);
    if (!node) return undefined;
    this.isLoadBalanced &&= await isBehindLoadBalancer(this.context, this.live, node.name);
    if (this.isLoadBalanced)
      return () => "The cloud controller manager has not yet removed the node from the load balancers of Services.";
    let pods = this.live.podsOn(node.name);
    // Confirm with a fresh list, because the watch may lag and the machine is about to be deleted.
    if (!pods.some((pod) => this.mustLeave(pod, node))) pods = await this.context.kubernetes.listPodsOn(node.name);
    const leaving = pods.filter((pod) => this.mustLeave(pod, node));
    const [first] = leaving;
    this.awaitsVolumes = !first;
    if (!first) return this.attachedVolumes(node, pods);
    await Promise.all(leaving.map((pod) => this.advance(pod, node)));
    const named = leaving.find((pod) => this.attempts.get(pod.uid)?.refusal) ?? first;
    return () => `${this.describe(named, node)} ${counted(leaving.length, "pod")} left.`;
  }

  private mustLeave(pod: PodFacts, node: NodeFacts): boolean {
    return this.treatmentOf(pod, node).action !== "skip";
  }

  // The waiver is checked here too, because the preview cannot see a pod that starts during the update.
  private treatmentOf(pod: PodFacts, node: NodeFacts): Treatment {
    const now = this.context.clock.now();
    const isWaived = waiverFor(barePod.name, podName(pod), this.context.plan.spec, now) !== undefined;
    return treatmentOf(pod, node, this.daemonSets, now, isWaived);
  }

  private async advance(pod: PodFacts, node: NodeFacts): Promise<void> {
    const { kubernetes, clock, progress } = this.context;
    const treatment = this.treatmentOf(pod, node);
    const { count, nextAt } = this.attempts.get(pod.uid) ?? { count: 0, nextAt: 0 };
    if (treatment.action === "evict" && clock.now() >= nextAt) {
      const answer = await kubernetes.evict(pod, node.ready === "unknown" ? UNREACHABLE_GRACE_SECONDS : undefined);
      const pause = answer.accepted
        ? LONGEST_EVICTION_PAUSE
        : Math.max(answer.retryAfter, backoff(count / 2, LONGEST_EVICTION_PAUSE));
      this.attempts.set(pod.uid, {
        count: count + 1,
        nextAt: clock.now() + pause,
        refusal: answer.accepted ? undefined : answer.reason,
      });
      if (answer.accepted && treatment.warning)
        progress.event(`warning: evicted ${podName(pod)}; ${treatment.warning}`);
    }
  }

  private describe(pod: PodFacts, node: NodeFacts): string {
    const treatment = this.treatmentOf(pod, node);
    if (treatment.action === "wait") return `Pod ${podName(pod)} stays until ${treatment.until}.`;
    const refusal = this.attempts.get(pod.uid)?.refusal;
    return refusal
      ? `Pod ${podName(pod)} may not leave: ${refusal.replace(/\.$/, "")}${this.unreadySiblings(pod)}.`
      : `Pod ${podName(pod)} is stopping.`;
  }

  private unreadySiblings(pod: PodFacts): string {
    const isSibling = (other: PodFacts): boolean =>
      other.uid !== pod.uid && other.namespace === pod.namespace && other.controller?.name === pod.controller?.name;
    const unready = pod.controller
      ? [...this.live.allPods()].filter((other) => !other.ready && !other.finished && isSibling(other))
      : [];
    const states = unready.map(
      ({ name, state, nodeName }) => `${name} is not ready (${state}) on ${nodeName ?? "no node"}`,
    );
    return states.length > 0 ? `, because ${someOf(states)}` : "";
  }

  private async attachedVolumes(node: NodeFacts, staying: readonly PodFacts[]): Promise<Obstacle | undefined> {
    // An unreachable kubelet unmounts nothing. Its disks are released when the machine is deleted.
    if (node.ready === "unknown") return undefined;
    const volumes = await this.context.kubernetes.listAttachedVolumes(node.name, staying);
    if (volumes.length > 0) return () => `These volumes are still attached: ${someOf(volumes)}.`;
    const reported = node.attachedVolumes > 0 && staying.every((pod) => pod.claims.length === 0);
    return reported ? () => `It still reports ${counted(node.attachedVolumes, "attached volume")}.` : undefined;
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
