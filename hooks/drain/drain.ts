import { toleratesDrain } from "../../model/cluster/drain-markers";
import type { NodeFacts } from "../../model/cluster/facts";
import { podName, type PodFacts, workloadKeyOf } from "../../model/cluster/pod";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { counted, someOf } from "../../model/util/text";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import { rankOf } from "../../model/workloads/eviction-order";
import { isKeptOutByAffinity, NO_ROOM_HELD, type Room } from "../../model/workloads/pending";
import { Returns } from "../../model/workloads/returns";
import { budgetsOver, type Surroundings } from "../../model/workloads/surroundings";
import type { Treatment } from "../../model/workloads/treatment";
import type { PlanContext } from "../common/context";
import { TIME_BETWEEN_LOOKS } from "../common/safe-point";
import { runBeforeDrain } from "../common/user-commands";
import { Failure } from "../support/failure";
import type { Evictions, Request } from "./evictions";
import { LoadBalancerExit } from "./load-balancers";
import { TIME_BETWEEN_CHECKS } from "./workloads";

export const DRAIN_BLOCKED = "drain-blocked";

/** An operator may open its budget only once the node is empty, so its pod keeps the others back for this long only. */
const OPERATOR_GOES_FIRST = 2 * MINUTE;

interface Obstacle {
  /** The description is built only when it is printed, because building it may search a workload's pods. */
  describe(): string;
  /** How soon to look again, if no watch would report its end. */
  readonly pause?: number;
}

interface Tenant {
  readonly pod: PodFacts;
  readonly treatment: Treatment;
  readonly rank: number;
}

/**
 * Empties one node through the Eviction API, and waits for its disks to detach. At the timeout it fails, and it never
 * forces a pod out. It leaves the drain markers on the node, for the caller to remove after a failure.
 */
export class Drain {
  private readonly exit: LoadBalancerExit;
  private readonly timeout: number;
  private readonly returns = new Returns();

  constructor(
    private readonly context: PlanContext,
    private readonly evictions: Evictions,
    private readonly nodeName: string,
    private readonly settings: UpgradeSettings,
    private readonly room: () => Room = () => NO_ROOM_HELD,
    /** On a node that stays, only some pods have to go. */
    private readonly mustLeave: (pod: PodFacts) => boolean = () => true,
  ) {
    this.exit = new LoadBalancerExit(context, evictions, nodeName);
    this.timeout = settings.drainTimeoutInMinutes * MINUTE;
  }

  /** Rejects with the signal's reason if it fires first. */
  async run(signal?: AbortSignal): Promise<void> {
    const { kubernetes, clock, progress } = this.context;
    const { evictions, nodeName, timeout } = this;
    if (!evictions.live.nodes.has(nodeName)) return;
    const { departures } = evictions;
    if (!departures.hasBegun(nodeName)) await runBeforeDrain(this.context, this.settings, nodeName, signal);
    const named = departures.beginDrain(nodeName, evictions.live.podsOn(nodeName).filter(this.mustLeave));
    await evictions.workloads.begin(nodeName, this.settings);
    const isExcluded = await this.exit.begin(signal);
    const deadline = clock.now() + timeout;
    await kubernetes.addDrainMarkers(nodeName, isExcluded ? ["exclude", "cordon", "taint"] : ["cordon", "taint"]);
    await named;
    for (;;) {
      signal?.throwIfAborted();
      await this.context.safePoint();
      // With no surge, pods that wait for room are expected to, for as long as the drain takes.
      if (!this.room().hasSurge) evictions.allowForRoom(nodeName, this.room(), this.settings);
      await evictions.check();
      const longest = Math.min(TIME_BETWEEN_LOOKS, Math.max(TIME_BETWEEN_CHECKS, deadline - clock.now()));
      const changed = evictions.live.changed(longest, nodeName);
      const obstacle = await this.pass();
      if (!obstacle) return departures.endDrain(nodeName);
      // A pod that is on its way has a timeout of its own, and an error that says more.
      if (clock.now() >= deadline && !evictions.awaitedBy(nodeName, this.room()).some(({ isTimed }) => isTimed)) {
        const cause = `${nodeName} could not be drained in ${describeDuration(timeout)}. ${obstacle.describe()}`;
        throw new Failure(
          DRAIN_BLOCKED,
          cause,
          "Fix what blocks the drain, or raise upgradeSettings.drainTimeoutInMinutes",
        );
      }
      progress.waiting(
        () => `draining ${nodeName} (up to ${describeDuration(timeout)}). ${obstacle.describe()}`,
        nodeName,
      );
      await Promise.race([changed, clock.sleep(Math.min(longest, obstacle.pause ?? longest), signal)]);
    }
  }

  /** Moves the pods that are due, and returns what still blocks the drain. */
  private async pass(): Promise<Obstacle | undefined> {
    const { evictions, nodeName } = this;
    const surroundings = await evictions.surroundings();
    const node = evictions.live.nodes.get(nodeName);
    if (!node) return undefined;
    let pods = evictions.live.podsOn(nodeName);
    let tenants = this.tenantsAmong(pods, node, surroundings);
    // Confirm with a fresh list, because the watch may lag and the machine is about to be deleted.
    if (tenants.length === 0) {
      pods = await this.context.kubernetes.listPodsOn(nodeName);
      tenants = this.tenantsAmong(pods, node, surroundings);
    }
    await Promise.all(tenants.map(({ pod }) => evictions.workloads.track(pod, this.settings)));
    // While a pod holds the node anyway, giving up other pods to make room would only lengthen their downtime.
    const isHeldByPod = tenants.some(
      ({ pod, treatment }) => treatment.action === "wait" && pod.deletionDeadline === undefined,
    );
    const setting = { node, surroundings, room: isHeldByPod ? NO_ROOM_HELD : this.room() };
    const advance = (isItsTurn: (tenant: Tenant) => boolean): Promise<(string | undefined)[]> =>
      Promise.all(tenants.map((tenant) => this.advance(tenant, setting, isItsTurn(tenant))));

    // Second pods start first, because they may be what lets the node leave a load balancer.
    if (!evictions.excluded.has(nodeName)) await advance(() => false);
    const behind = await this.exit.advance();
    const firstRank = Math.min(...tenants.filter((tenant) => this.keepsOthersBack(tenant)).map(({ rank }) => rank));
    const holds = await advance(({ pod, rank }) => (behind ? pod.uid === behind.spare?.uid : rank <= firstRank));
    if (behind) return { describe: () => behind.why, pause: SECOND };

    const left = tenants
      .map((tenant, index) => ({ ...tenant, hold: holds[index] }))
      .filter(({ pod }) => !evictions.stopsWithNode(pod));
    const [first] = left;
    if (!first) return tenants.length > 0 ? this.pass() : this.attachedVolumes(node, pods);
    const now = this.context.clock.now();
    const retries = left.flatMap(({ pod }) => evictions.attemptsOn(pod) ?? []).filter(({ nextAt }) => nextAt > now);
    const isHeld = left.some(({ hold, treatment }) => hold !== undefined && treatment.action === "evict");
    const refusals = ({ pod }: Tenant): number =>
      evictions.isEvicted(pod) ? 0 : (evictions.attemptsOn(pod)?.count ?? 0);
    const named =
      left.toSorted((a, b) => refusals(b) - refusals(a)).find(refusals) ??
      left.find(({ pod, hold }) => hold && pod.deletionDeadline === undefined) ??
      first;
    return {
      describe: () => `${this.describe(named.pod, named.hold)} ${counted(left.length, "pod")} left.`,
      pause: Math.min(isHeld ? TIME_BETWEEN_CHECKS : Infinity, ...retries.map(({ nextAt }) => nextAt - now)),
    };
  }

  /** The pods that must leave, in their order. */
  private tenantsAmong(pods: readonly PodFacts[], node: NodeFacts, surroundings: Surroundings): Tenant[] {
    return pods
      .filter((pod) => this.mustLeave(pod) && !this.evictions.stopsWithNode(pod))
      .map((pod) => ({ pod, treatment: this.evictions.treatmentOf(pod, node, pods, surroundings) }))
      .filter(({ treatment }) => treatment.action !== "skip")
      .map((tenant) => ({ ...tenant, rank: rankOf(tenant.pod, surroundings) }))
      .sort((a, b) => a.rank - b.rank);
  }

  /** Returns what the pod waits for. */
  private async advance(
    { pod, treatment }: Tenant,
    setting: Pick<Request, "node" | "surroundings" | "room">,
    isItsTurn: boolean,
  ): Promise<string | undefined> {
    if (treatment.action !== "evict") return treatment.action === "wait" ? treatment.until : undefined;
    const mayStay = this.returns.includes(pod) && toleratesDrain(pod) && this.evictions.workloads.of(pod) !== undefined;
    if (!mayStay && this.returns.keepsReturning(pod)) return "its controller stops putting it back on this node";
    const { warning } = treatment;
    const hold = await this.evictions.advance({ ...setting, pod, warning, hasReturned: mayStay, isItsTurn });
    if (this.evictions.isEvicted(pod)) this.returns.noteDeparture(pod);
    return hold;
  }

  /** False for a pod that may be waiting for the very pods that would go after it. */
  private keepsOthersBack({ pod }: Tenant): boolean {
    const { evictions } = this;
    if (evictions.isEvicted(pod) || pod.deletionDeadline !== undefined) return true;
    if (
      pod.needsOtherPods &&
      !pod.isDetached &&
      evictions.workloads.of(pod)?.lastinglyPending().some(isKeptOutByAffinity)
    )
      return false;
    const refusedFor = this.context.clock.now() - (evictions.attemptsOn(pod)?.firstAt ?? Infinity);
    return (
      refusedFor < Math.min(OPERATOR_GOES_FIRST, this.timeout / 2) ||
      !budgetsOver(pod, evictions.live.budgetsIn(pod.namespace)).some(({ managedBy }) => managedBy)
    );
  }

  private describe(pod: PodFacts, hold: string | undefined): string {
    if (hold) return `Pod ${podName(pod)} stays until ${hold}.`;
    const refusal = this.evictions.attemptsOn(pod)?.refusal;
    if (!refusal) return `Pod ${podName(pod)} is stopping.`;
    const unready = this.evictions.live
      .podsOf(workloadKeyOf(pod))
      .filter((other) => other.uid !== pod.uid && !other.ready && !other.finished)
      .map(({ name, state, nodeName }) => `${name} is not ready (${state}) on ${nodeName ?? "no node"}`);
    const because = unready.length > 0 ? `, because ${someOf(unready)}` : "";
    return `Pod ${podName(pod)} may not leave: ${refusal.replace(/\.$/, "")}${because}.`;
  }

  private async attachedVolumes(node: NodeFacts, pods: readonly PodFacts[]): Promise<Obstacle | undefined> {
    // An unreachable kubelet unmounts nothing. Its disks are released when the machine is deleted.
    if (node.ready === "unknown") return undefined;
    const staying = pods.filter(({ finished }) => !finished);
    const volumes = await this.context.kubernetes.listAttachedVolumes(node.name, staying);
    if (volumes.length > 0)
      return { describe: () => `These volumes are still attached: ${someOf(volumes)}.`, pause: SECOND };
    const isReported = node.attachedVolumes > 0 && staying.every((pod) => pod.claims.length === 0);
    const describe = (): string => `It still reports ${counted(node.attachedVolumes, "attached volume")}.`;
    return isReported ? { describe, pause: SECOND } : undefined;
  }
}
