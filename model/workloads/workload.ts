// One workload during a roll: which of its pods have left, and which have come back.
import { type Controller, isLive, podName, type PodFacts, problemOf, workloadKeyOf } from "../cluster/pod";
import { counted } from "../util/text";
import { SECOND } from "../util/time";
import { isKeptOutByNode, isUnschedulable, type Room } from "./pending";
import type { ControllerFacts } from "./surroundings";

/** A container with no readiness probe is ready for a moment before each crash. */
const READY_AFTER_A_RESTART = 30 * SECOND;
/** How long the first pod that moves must stay ready before the others follow. */
const CANARY_READY_TIME = 5 * SECOND;
/** The scheduler tries again as other pods are placed, so its first refusal means little. */
const LASTINGLY_PENDING = 10 * SECOND;

export function isSteady({ ready, restarts, readyChangedAt }: PodFacts, now: number): boolean {
  return ready && (restarts === 0 || now - readyChangedAt >= READY_AFTER_A_RESTART);
}

/** A pod is evicted, or is detached so that its replacement starts first, or stays and stops with its node. */
export type Departure = "evict" | "detach" | "stay";

export interface Move {
  readonly pod: PodFacts;
  readonly how: Departure;
  /** How many pods had been seen by then. Only a later one can be the replacement. */
  readonly podsSeen: number;
  replacement?: PodFacts;
  /** Since when a replacement could have been starting. A StatefulSet makes none until the old pod has gone. */
  since?: number;
}

interface Sighting {
  readonly ordinal: number;
  state: string;
  since: number;
  isReplacement?: boolean;
}

export class Workload {
  /** From `workloadKeyOf`. */
  readonly key: string;
  controller: ControllerFacts | undefined;
  /** How long a pod may take to come back. */
  timeout = Infinity;
  /** False once a waiver has said that it need not come back. */
  isAwaited = true;
  /** The ready pods that have left, and whose replacements are not ready yet. */
  moves: Move[] = [];
  /** Its pods that are not on their way out. */
  staying: readonly PodFacts[] = [];
  /** Those of them that count as ready. */
  serving: readonly PodFacts[] = [];
  /** A pod that has moved is ready on a node that stays. */
  hasCanaryPassed = false;
  private readonly sightings = new Map<string, Sighting>();
  /** A watch shows a departure only later, so they are noted here before they are asked for. */
  private readonly departures = new Map<string, Departure>();
  private readonly podsAtStart: number;
  private now = 0;
  /** What the last judgement rested on, unless the passing of time can change it. */
  private judged?: {
    readonly pods: readonly PodFacts[];
    readonly controller?: ControllerFacts;
    readonly target: number;
  };
  private shortSince?: number;
  private excusedUntil = 0;

  /**
   * `expected` is how many of its pods were ready before the roll. `isLeaving` tells of a node that the roll deletes.
   */
  constructor(
    readonly id: Controller & { readonly namespace: string },
    private expected: number,
    pods: readonly PodFacts[],
    private readonly isLeaving: (node: string) => boolean,
  ) {
    this.key = workloadKeyOf({ namespace: id.namespace, controller: id });
    this.podsAtStart = pods.length;
  }

  get name(): string {
    return podName(this.id);
  }

  /** How many pods must be ready. It may have been scaled down meanwhile. */
  get target(): number {
    return this.isAwaited ? Math.min(this.expected, this.controller?.replicas ?? Infinity) : 0;
  }

  get isWhole(): boolean {
    return this.serving.length >= this.target;
  }

  get isMoving(): boolean {
    return this.moves.length > 0;
  }

  /** Its pods that are not ready, or are so only between two crashes. */
  get failing(): PodFacts[] {
    return this.staying.filter((pod) => !isSteady(pod, this.now));
  }

  /**
   * Whether its number of pods disagrees with its controller as last read, or the controller decides about a lone pod.
   */
  get needsController(): boolean {
    const pods = this.staying.length + this.moves.filter(({ replacement }) => !replacement).length;
    const isUnreplaced = this.moves.some(({ since, replacement }) => since !== undefined && !replacement);
    return this.target === 1 || isUnreplaced || pods !== (this.controller?.replicas ?? Math.max(pods, this.expected));
  }

  /** Every node that waits for it calls this, so the same array of pods is not judged again. */
  observe(pods: readonly PodFacts[], now: number): this {
    const { judged, controller, target } = this;
    this.now = now;
    if (judged?.pods === pods && judged.controller === controller && judged.target === target) return this;
    for (const pod of pods) {
      const state = pod.ready ? "ready" : pod.state;
      const seen = this.sightings.get(pod.uid) ?? { ordinal: this.sightings.size, state, since: now };
      if (seen.state !== state) Object.assign(seen, { state, since: now });
      this.sightings.set(pod.uid, seen);
    }
    this.staying = pods.filter((pod) => isLive(pod) && !pod.isDetached && !this.departures.has(pod.uid));
    this.serving = this.staying.filter((pod) => this.serves(pod));
    this.hasCanaryPassed ||= this.serving.some((pod) => this.isNew(pod) && !this.isLeaving(pod.nodeName ?? ""));
    for (const move of this.moves) this.follow(move, pods);
    this.moves = this.moves.filter(({ replacement }) => !this.isWhole && !(replacement && this.serves(replacement)));
    // A workload that has grown or recovered since is protected as it is now.
    if (!this.isMoving)
      this.expected = Math.max(this.expected, Math.min(this.serving.length, this.controller?.replicas ?? Infinity));
    const isShort = this.serving.length + this.moves.length < this.target;
    this.shortSince = isShort ? (this.shortSince ?? now) : undefined;
    const isSettling = this.staying.filter(({ ready }) => ready).length > this.serving.length;
    this.judged = isSettling || !this.hasCanaryPassed ? undefined : { pods, controller, target };
    return this;
  }

  depart(pod: PodFacts, how: Departure): void {
    if (this.departures.get(pod.uid) === how) return;
    const isReplaced = pod.isDetached || this.departures.has(pod.uid);
    this.departures.set(pod.uid, how);
    this.judged = undefined;
    if (pod.ready && !isReplaced) this.moves.push({ pod, how, podsSeen: this.sightings.size });
  }

  /** Takes back a departure that was refused or undone. */
  withdraw(pod: PodFacts, to?: Departure): void {
    this.judged = undefined;
    if (to) return void this.departures.set(pod.uid, to);
    this.departures.delete(pod.uid);
    this.moves = this.moves.filter((move) => move.pod.uid !== pod.uid);
  }

  departureOf({ uid }: PodFacts): Departure | undefined {
    return this.departures.get(uid);
  }

  /** The node has gone, and with it whatever pod was still on it. */
  startTiming(node: string): void {
    for (const move of this.moves) if (move.pod.nodeName === node) move.since ??= this.now;
  }

  /** Whether a drained node is no longer needed as this workload's way back. */
  letsGo(node: string, room: Room): boolean {
    if (this.isWhole) return true;
    const excused = this.keptOutBy(room);
    const awaited = this.moves.filter(({ replacement }) => !replacement || !excused.includes(replacement));
    const isOwn = ({ pod, how }: Move): boolean => pod.nodeName === node && how !== "stay";
    const pods = this.serving.length + excused.length;
    return pods >= this.target || (!awaited.some(isOwn) && pods + awaited.length >= this.target);
  }

  /** The node that keeps pods Pending is about to go. They get this much longer, for the machine that follows it. */
  allowForRoom(room: Room, time: number): void {
    if (!this.isWhole && this.keptOutBy(room).length > 0) this.excusedUntil = this.now + time;
  }

  /** Its pods that have found no node for a while. */
  lastinglyPending(): PodFacts[] {
    return this.staying.filter((pod) => isUnschedulable(pod) && this.timeInState(pod) >= LASTINGLY_PENDING);
  }

  /** Its pods that are Pending only because a drained node still exists. */
  keptOutBy(room: Room): PodFacts[] {
    const hasSibling = this.serving.some(({ nodeName = "" }) => !this.isLeaving(nodeName));
    return this.lastinglyPending().filter((pod) => isKeptOutByNode(pod, room, hasSibling));
  }

  /** Whether it came after Baton first looked at this workload. */
  isNew({ uid }: PodFacts): boolean {
    return (this.sightings.get(uid)?.ordinal ?? Infinity) >= this.podsAtStart;
  }

  /** Whether its timeout is running. */
  get isTimed(): boolean {
    return this.lackingSince < Infinity;
  }

  get isOverdue(): boolean {
    return this.now > Math.max(this.lackingSince, this.excusedUntil) + this.timeout;
  }

  private get lackingSince(): number {
    return Math.min(this.shortSince ?? Infinity, ...this.moves.map(({ since = Infinity }) => since));
  }

  /** Says what it lacks, in words that follow "did not come back". */
  describeLack(): string {
    const lacking = this.staying.filter((pod) => !this.serves(pod));
    const pod = lacking.find((each) => this.isNew(each)) ?? lacking[0];
    if (!pod)
      return `: ${this.controller?.createFailure?.replace(/\.$/, "") ?? `its ${this.id.kind} has made no new pod`}.`;
    const doubt =
      pod.restarts > 0 ? `it has restarted ${counted(pod.restarts, "time")}` : "it has not been ready for long";
    const problem = pod.ready ? doubt : problemOf(pod);
    return `${pod.nodeName ? ` on ${pod.nodeName}` : ""}: ${problem}. The pod is ${pod.name}.`;
  }

  private follow(move: Move, pods: readonly PodFacts[]): void {
    const isUnclaimed = ({ uid }: PodFacts): boolean => {
      const seen = this.sightings.get(uid);
      return seen !== undefined && seen.ordinal >= move.podsSeen && !seen.isReplacement;
    };
    move.replacement = this.staying.find(({ uid }) => uid === move.replacement?.uid) ?? this.staying.find(isUnclaimed);
    const seen = this.sightings.get(move.replacement?.uid ?? "");
    if (seen) seen.isReplacement = true;
    const hasGone = !pods.some(({ uid, finished }) => uid === move.pod.uid && !finished);
    if (move.replacement || move.how === "detach" || hasGone) move.since ??= this.now;
  }

  private serves(pod: PodFacts): boolean {
    const readyTime = Math.max(this.controller?.minReadyTime ?? 0, this.hasCanaryPassed ? 0 : CANARY_READY_TIME);
    return isSteady(pod, this.now) && (!this.isNew(pod) || this.timeInState(pod) >= readyTime);
  }

  private timeInState({ uid }: PodFacts): number {
    return this.now - (this.sightings.get(uid)?.since ?? this.now);
  }
}
