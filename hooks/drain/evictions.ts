// The one queue through which all the drains of a process move pods. It decides on a pod and notes its departure in
// one step, so two drains never each count on the other's pod.
import { DRAIN_TAINT } from "../../model/cluster/drain-markers";
import type { NodeFacts } from "../../model/cluster/facts";
import { podName, type PodFacts } from "../../model/cluster/pod";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { waiverFor } from "../../model/spec/waivers";
import { MINUTE, SECOND } from "../../model/util/time";
import { obstacleToSecondPod } from "../../model/workloads/lone-replica";
import { nextMoveOf } from "../../model/workloads/next-move";
import type { Room } from "../../model/workloads/pending";
import { type Budget, budgetsOver, type Surroundings } from "../../model/workloads/surroundings";
import { type Treatment, treatmentOf, UNREACHABLE_GRACE_SECONDS } from "../../model/workloads/treatment";
import type { Workload } from "../../model/workloads/workload";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { backoff } from "../support/clock";
import { pacer } from "../support/pacer";
import type { Progress } from "../support/progress";
import { Departures } from "./departures";
import { type BaselineUse, TIME_BETWEEN_CHECKS, Workloads } from "./workloads";

const LONGEST_EVICTION_PAUSE = 5 * SECOND;
/** Each eviction updates its budget. Of those that try at the same moment, the API server makes all but one wait half a second. */
const TIME_BETWEEN_EVICTIONS = SECOND / 20;
/** A large pool has hundreds of drains at once, which share one reading for this long. */
const SURROUNDINGS_LAST = 15 * SECOND;

export interface Attempts {
  readonly count: number;
  readonly firstAt: number;
  readonly nextAt: number;
  readonly refusal?: string;
}

export interface Request {
  readonly pod: PodFacts;
  readonly node: NodeFacts;
  readonly warning?: string;
  readonly surroundings: Surroundings;
  readonly room: Room;
  readonly hasReturned: boolean;
  /** False while other pods go first. A second pod is started even so, because it stops nothing. */
  readonly isItsTurn: boolean;
}

export class Evictions {
  readonly workloads: Workloads;
  readonly departures: Departures;
  /** The nodes that drains have taken out of the load balancers, which a watch shows only later. */
  readonly excluded = new Set<string>();
  /** The new nodes of the pools that have stopped, and whether each pool can spare its node. */
  readonly newNodes = new Map<string, boolean>();
  private readonly attempts = new Map<string, Attempts>();
  private readonly detached = new Map<string, PodFacts>();
  /** Why a second pod has failed, by the uid of the first. */
  private readonly obstacles = new Map<string, string>();
  /** The node on which a workload's second pod has landed beside the first. */
  private readonly returnedTo = new Map<Workload, string>();
  /** By disruption budget. */
  private readonly pacers = new Map<string, () => Promise<void>>();
  private reading?: { readonly at: number; readonly surroundings: Promise<Surroundings> };

  constructor(
    private readonly context: PlanContext,
    readonly live: LiveWorkloads,
    baselineUse: BaselineUse = "stored",
  ) {
    this.workloads = new Workloads(context, live, baselineUse);
    this.departures = new Departures(context);
  }

  surroundings(): Promise<Surroundings> {
    const now = this.context.clock.now();
    if (!this.reading || now - this.reading.at >= SURROUNDINGS_LAST)
      this.reading = { at: now, surroundings: this.context.kubernetes.readSurroundings() };
    return this.reading.surroundings;
  }

  /** Waivers are checked here too, because the preview cannot see a pod that starts during the update. */
  treatmentOf(pod: PodFacts, node: NodeFacts, neighbours: readonly PodFacts[], surroundings: Surroundings): Treatment {
    const { plan, clock } = this.context;
    return treatmentOf(pod, { ...surroundings, node, neighbours, spec: plan.spec, now: clock.now() });
  }

  attemptsOn({ uid }: PodFacts): Attempts | undefined {
    return this.attempts.get(uid);
  }

  isEvicted(pod: PodFacts): boolean {
    const attempts = this.attempts.get(pod.uid);
    return this.workloads.of(pod)?.departureOf(pod) === "evict" || (attempts !== undefined && !attempts.refusal);
  }

  stopsWithNode(pod: PodFacts): boolean {
    return this.workloads.of(pod)?.departureOf(pod) === "stay";
  }

  /** Takes the pod's next step, if one is due. Returns what the pod waits for, if its workload holds it. */
  async advance(request: Request): Promise<string | undefined> {
    const { pod, node, surroundings, isItsTurn } = request;
    const workload = node.ready === "yes" ? this.workloads.of(pod) : undefined;
    if (!workload) return void (isItsTurn && (await this.evict(pod, node, request.warning)));
    const budgets = this.live.budgetsIn(pod.namespace);
    const decision = nextMoveOf(pod, this.workloads.current(workload), {
      room: request.room,
      hasReturned: request.hasReturned || this.returnedTo.get(workload) === node.name,
      budgets: budgetsOver(pod, budgets),
      obstacleToSecondPod: () =>
        this.obstacles.get(pod.uid) ?? obstacleToSecondPod(pod, workload.controller, surroundings, budgets),
    });
    if (decision.action === "hold") return decision.until;
    if (decision.action === "detach") return this.detach(pod, workload);
    if (decision.action === "reattach") {
      const { obstacle } = decision;
      if (obstacle) this.obstacles.set(pod.uid, obstacle);
      else this.returnedTo.set(workload, node.name);
      this.progressOf(pod).note(
        `taking back the second pod of ${workload.name}: ${obstacle ? `it has ${obstacle}` : "it landed on the same node"}`,
      );
      await this.reattach(pod);
      return `the second pod of ${workload.name} is taken back`;
    }
    if (!isItsTurn) return undefined;
    if (decision.action === "stay") {
      workload.depart(pod, "stay");
      return void this.progressOf(pod).warn(`left ${podName(pod)} on ${node.name}; ${decision.warning}`);
    }
    const isServingAlone = this.detached.has(pod.uid) && workload.target > 0 && !this.isEvicted(pod);
    if (isServingAlone && !this.mayBeDown(workload) && (await this.context.kubernetes.isOnlyEndpoint(pod)))
      return `the second pod of ${workload.name} is among the endpoints of its Services, or you waive down-for-a-time for it`;
    await this.evict(pod, node, decision.warning ?? request.warning, workload);
    return undefined;
  }

  /** Rejects if a workload has not come back in time. */
  async check(): Promise<void> {
    for (const workload of await this.workloads.check()) await this.moveBrokenPods(workload);
  }

  /** The workloads for which a drained node must still be kept. */
  awaitedBy(node: string, room: Room): Workload[] {
    if (this.live.nodes.get(node)?.ready !== "yes") return [];
    return this.workloads.movedFrom(node).filter((workload) => !workload.letsGo(node, room));
  }

  /** Waits until each of the workloads that `awaited` gives has come back. `node` is kept for them meanwhile. */
  async awaitWorkloads(awaited: () => Workload[], signal?: AbortSignal, node?: string): Promise<void> {
    const { clock, progress } = this.context;
    for (;;) {
      signal?.throwIfAborted();
      await this.check();
      const [first] = awaited();
      if (!first) return;
      await this.context.safePoint();
      progress.waiting(() => `waiting for ${first.name} to come back${first.describeLack()}`, node);
      await clock.sleep(TIME_BETWEEN_CHECKS, signal);
    }
  }

  /** A pod that stopped with its node, or whose node had to go first, comes back only after that node's deletion. */
  awaitAll(): Promise<void> {
    return this.awaitWorkloads(() => this.workloads.lacking().filter(({ isTimed }) => isTimed));
  }

  /** Gives the pods that this node keeps Pending the time for its deletion, and for the machine that follows it. */
  allowForRoom(node: string, room: Room, { readyTimeoutInMinutes }: UpgradeSettings): void {
    for (const workload of this.workloads.movedFrom(node)) workload.allowForRoom(room, readyTimeoutInMinutes * MINUTE);
  }

  /** To be called once a node's pods cannot go back to it. Azure may give a deleted node's name to a later instance. */
  forget(node: string): void {
    for (const workload of this.workloads.movedFrom(node)) workload.startTiming(node);
    this.workloads.leaving.delete(node);
    this.excluded.delete(node);
  }

  /** Undoes what was begun for the pods of a node that stays after all, or of every node. */
  async keep(node?: string): Promise<void> {
    this.departures.keep(node);
    for (const name of node === undefined ? [...this.workloads.leaving] : [node]) {
      this.excluded.delete(name);
      for (const pod of this.live.podsOn(name)) if (this.stopsWithNode(pod)) this.workloads.of(pod)?.withdraw(pod);
    }
    const detached = [...this.detached.values()].filter((pod) => pod.nodeName === (node ?? pod.nodeName));
    // What is left is drift, which the next run ends.
    await Promise.allSettled(detached.map((pod) => this.reattach(pod)));
  }

  private async evict(pod: PodFacts, node: NodeFacts, warning?: string, workload?: Workload): Promise<void> {
    const { clock } = this.context;
    const { count, firstAt, nextAt } = this.attempts.get(pod.uid) ?? { count: 0, firstAt: clock.now(), nextAt: 0 };
    if (clock.now() < nextAt) return;
    const [before, isRepeated] = [workload?.departureOf(pod), this.isEvicted(pod)];
    workload?.depart(pod, "evict");
    const [budget] = budgetsOver(pod, this.live.budgetsIn(pod.namespace));
    if (budget) await this.turnAt(budget);
    const answer = await this.departures.evict(pod, {
      grace: node.ready === "unknown" ? UNREACHABLE_GRACE_SECONDS : undefined,
    });
    if (answer.accepted || isRepeated) {
      this.attempts.set(pod.uid, { count: count + 1, firstAt, nextAt: clock.now() + LONGEST_EVICTION_PAUSE });
      this.detached.delete(pod.uid);
      if (warning && !isRepeated) this.progressOf(pod).warn(`evicted ${podName(pod)}; ${warning}`);
      return;
    }
    workload?.withdraw(pod, before);
    const pause = Math.max(answer.retryAfter, backoff(count / 2, LONGEST_EVICTION_PAUSE));
    this.attempts.set(pod.uid, { count: count + 1, firstAt, nextAt: clock.now() + pause, refusal: answer.reason });
  }

  private turnAt({ namespace, name }: Budget): Promise<void> {
    const key = `${namespace}/${name}`;
    const turn = this.pacers.get(key) ?? pacer(this.context.clock, 1, TIME_BETWEEN_EVICTIONS);
    this.pacers.set(key, turn);
    return turn();
  }

  // The preview did not foresee a refusal, and so has not said that the workload will be down.
  private async detach(pod: PodFacts, workload: Workload): Promise<string> {
    const { kubernetes, clock } = this.context;
    const { count = 0, firstAt = clock.now(), nextAt = 0, refusal: earlier } = this.attempts.get(pod.uid) ?? {};
    let refusal = earlier;
    if (clock.now() >= nextAt) {
      workload.depart(pod, "detach");
      this.detached.set(pod.uid, pod);
      refusal = await kubernetes.detachPod(pod, workload.controller?.uid ?? "");
      if (refusal === undefined) {
        this.attempts.delete(pod.uid);
        this.progressOf(pod).note(`starting a second pod of ${workload.name}, before ${pod.name} stops`);
        return `a second pod of ${workload.name} is ready`;
      }
      workload.withdraw(pod);
      this.detached.delete(pod.uid);
      if (this.mayBeDown(workload)) this.obstacles.set(pod.uid, "labels that Baton may not change");
      this.attempts.set(pod.uid, { count: count + 1, firstAt, nextAt: clock.now() + LONGEST_EVICTION_PAUSE, refusal });
    }
    return `Baton may change its labels to start a second pod (${refusal}), or you waive down-for-a-time for ${workload.name}`;
  }

  private progressOf({ nodeName = "" }: PodFacts): Progress {
    const [{ progress }, pool] = [this.context, this.live.nodes.get(nodeName)?.pool];
    return pool ? progress.about(pool) : progress;
  }

  private mayBeDown({ name }: Workload): boolean {
    return waiverFor("down-for-a-time", name, this.context.plan.spec, this.context.clock.now()) !== undefined;
  }

  private async reattach(pod: PodFacts): Promise<void> {
    await this.context.kubernetes.reattachPod(pod);
    this.detached.delete(pod.uid);
    this.workloads.of(pod)?.withdraw(pod);
  }

  // A pod that is broken on an old node would otherwise be waited for until that node's turn, which waits for it.
  private async moveBrokenPods(workload: Workload): Promise<void> {
    for (const pod of workload.staying.filter((each) => !each.ready && !workload.isNew(each))) {
      const node = this.live.nodes.get(pod.nodeName ?? "");
      if (!node?.taintKeys.includes(DRAIN_TAINT.key) || node.cordoned) continue;
      const { action } = this.treatmentOf(pod, node, this.live.podsOn(node.name), await this.surroundings());
      if (action === "evict") await this.evict(pod, node, undefined, workload);
    }
  }
}
