import { setMaxListeners } from "node:events";
import { computerNamePrefixOf } from "../../model/spec/names";
import { turnOf } from "../../model/update/durations";
import { decideRollout, machinesIn, type RolloutStep, roundsOf } from "../../model/update/rollout-step";
import { takesPods } from "../../model/update/scale-in";
import type { PoolGoal } from "../../model/update/slot-choice";
import { counted } from "../../model/util/text";
import { MINUTE, SECOND } from "../../model/util/time";
import type { Room } from "../../model/workloads/pending";
import type { PlanContext } from "../common/context";
import { closingTimeOf, windowClosed } from "../common/window";
import { DRAIN_BLOCKED } from "../drain/drain";
import type { Evictions } from "../drain/evictions";
import { undoDrainMarkers } from "../drain/undo";
import { type Circumstances, retire } from "../retire/retire";
import { asFailure, type Failure } from "../support/failure";
import { hasCanaryChecks, tryCanary } from "./canary";
import { type Member, PoolView } from "./members";
import type { Pool } from "./pool";
import { failureOf, noNodeInZoneFor, noRoomBeside } from "./roll-failures";
import type { ScaleSet } from "./scale-set";

// Azure is asked again when a write ends, when an unknown Node appears, and otherwise only to notice a lost machine.
const SHORTEST_TIME_BETWEEN_LISTS = 5 * SECOND;
const LONGEST_TIME_BETWEEN_LISTS = 30 * SECOND;
const SHORTEST_TIME_BETWEEN_STEPS = SECOND / 10;
/** Each step looks at every member, so a larger pool pauses longer between steps. */
const REST_FOR_EACH_MEMBER = SECOND / 1500;

/** Acts on `decideRollout` until it is done, with boots, drains and deletes side by side. */
export class PoolRoll {
  private readonly view: PoolView;
  private readonly count: number;
  private readonly surge: number;
  private readonly unavailable: number;
  private readonly capacityAtStart: number;
  private readonly tasks = new Set<Promise<void>>();
  private readonly stop = new AbortController();
  private readonly marked = new Set<string>();
  private readonly announced = new Map<string, "booting" | "healthy">();
  private failure?: Failure;
  private canary: "untried" | "on trial" | "passed";
  private tainted: Promise<unknown> = Promise.resolve();
  private readonly startedAt: number;
  private listedAt: number;
  private lastDeletionAt = 0;
  private deleted = 0;
  private isClosing = false;
  private room: Room;

  constructor(
    private readonly context: PlanContext,
    private readonly evictions: Evictions,
    private readonly pool: Pool,
    private readonly current: ScaleSet | undefined,
    private readonly goal: PoolGoal | undefined,
  ) {
    const { settings } = pool;
    // Every drain listens for it.
    setMaxListeners(0, this.stop.signal);
    this.view = new PoolView(pool, evictions.live, goal);
    this.count = goal?.pool.count ?? 0;
    this.startedAt = this.listedAt = context.clock.now();
    const members = this.view.members(this.listedAt);
    this.canary = goal && this.view.outdatedAtStart > 0 && hasCanaryChecks(settings) ? "untried" : "passed";
    this.surge = machinesIn(settings.maxSurge, this.count || members.length);
    this.unavailable = machinesIn(settings.maxUnavailable, this.count || members.length);
    this.room = this.roomAmong(members);
    this.capacityAtStart = members.filter(takesPods).length;
    for (const { name, usable } of members) if (usable) this.announced.set(name, "healthy");
  }

  async run(): Promise<number> {
    const { clock, plan } = this.context;
    const closesAt = closingTimeOf(plan, this.pool.slot);
    while (!this.failure) {
      const changed = this.evictions.live.changed(SECOND);
      const members = this.view.members(clock.now());
      this.room = this.roomAmong(members);
      for (const { name, current } of members) if (!current) this.evictions.workloads.leaving.add(name);
      const step = decideRollout({
        count: this.count,
        surge: this.surge,
        unavailable: this.unavailable,
        capacityAtStart: this.capacityAtStart,
        zoneCount: this.goal?.pool.availabilityZones.length,
        neededZones: [...this.view.neededZones],
        members,
        ordered: this.current?.ordered ?? 0,
        canaryPassed: this.canary === "passed",
        isClosing: (this.isClosing ||= clock.now() + this.timeOfNextRound() > closesAt),
      });
      this.report(members);
      if (step.done && this.tasks.size === 0) return this.deleted;
      const lost = members.find(
        (member) => member.givenUp && !member.leaving && !step.drainAndDelete.includes(member.name),
      );
      if (lost) this.fail(await failureOf(this.context, lost).catch(asFailure));
      else if (this.isOutOfTime(step, members, closesAt)) this.fail(windowClosed(plan));
      else if (step.noNodeInZone) this.fail(noNodeInZoneFor(step.noNodeInZone));
      else if (step.cordoned) this.fail(noRoomBeside(step.cordoned));
      else if (step.isBlocked) this.fail(this.view.blocked.failureAmong(members));
      else this.act(step, members);
      await Promise.all([this.context.safePoint(), this.evictions.check()]).catch((thrown: unknown) =>
        this.fail(asFailure(thrown)),
      );
      await Promise.all([
        Promise.race([changed, ...this.tasks]),
        clock.sleep(Math.max(SHORTEST_TIME_BETWEEN_STEPS, members.length * REST_FOR_EACH_MEMBER)),
      ]);
    }
    await this.backOut(this.failure);
    throw this.failure;
  }

  /** A roll that outlasts every window never stores its pace, so this roll's own rounds count too. */
  private timeOfNextRound(): number {
    const { record, slot, settings } = this.pool;
    const soak = (settings.canarySoakInMinutes ?? 0) * MINUTE;
    const own =
      (this.lastDeletionAt - this.startedAt - soak) / roundsOf(settings, this.count, Math.max(1, this.deleted));
    return Math.max(turnOf(record, slot), own) + (this.canary === "untried" ? soak : 0);
  }

  /** A round that runs late is given up when the window closes, unless no old node is left to drain. */
  private isOutOfTime({ isClosed }: RolloutStep, members: readonly Member[], closesAt: number): boolean {
    const isLate = this.context.clock.now() >= closesAt && members.some(({ current }) => !current);
    return isLate || (isClosed === true && this.tasks.size === 0);
  }

  private act(step: RolloutStep, members: readonly Member[]): void {
    const { current } = this;
    if (step.grow > 0 && current?.takesOrder(step.grow, this.count)) this.start(this.grow(current, step.grow));
    const canary =
      this.canary === "untried" && this.count > 0
        ? members.find((member) => member.current && takesPods(member))
        : undefined;
    if (step.taintOldNodes || canary) this.taintOldNodes(members);
    if (canary) this.start(this.tryCanary(canary, members));
    for (const member of members.filter(({ name }) => step.drainAndDelete.includes(name))) {
      this.view.leaving.add(member.name);
      const circumstances = { signal: this.stop.signal, room: () => this.room };
      const retirement = this.beforeEvictions().then(() => this.retire(member, circumstances));
      this.start(retirement.catch((thrown: unknown) => this.putLast(member, thrown)));
    }
    if (this.isListStale(members)) {
      this.listedAt = this.context.clock.now();
      this.start(this.pool.refresh());
    }
  }

  private roomAmong(members: readonly Member[]): Room {
    const staying = members.filter(({ current, leaving }) => current && !leaving);
    const isBooting = (this.current?.ordered ?? 0) > 0 || staying.some(({ usable }) => !usable);
    return { isHeld: staying.length < this.count && !isBooting, hasSurge: this.surge > 0 };
  }

  /** A blocked node would hold its place in the surge. So it serves again, and the others go first. */
  private async putLast({ name, current }: Member, thrown: unknown): Promise<void> {
    const { kubernetes, clock, progress } = this.context;
    const failure = asFailure(thrown);
    if (failure.kind !== DRAIN_BLOCKED) throw failure;
    progress.note(`putting ${name} last: ${failure.message}`);
    await this.evictions.keep(name);
    await kubernetes.removeDrainMarkers(name);
    // With no surge there may be no new node yet, and then the old ones are the only place for evicted pods.
    const hasNewNode = this.view.members(clock.now()).some((member) => member.current && takesPods(member));
    if (!current && hasNewNode) await kubernetes.addDrainMarkers(name, ["taint"]);
    else this.marked.delete(name);
    this.view.blocked.add(name, failure);
    this.view.leaving.delete(name);
  }

  // Drains wait for the taints, so that no pod moves to an outdated node.
  private beforeEvictions(): Promise<unknown> {
    return Promise.all([this.tainted, this.pool.saveServed()]);
  }

  private taintOldNodes(members: readonly Member[]): void {
    const names = members.filter(({ name, current }) => !current && !this.marked.has(name)).map(({ name }) => name);
    if (names.length === 0) return;
    for (const name of names) this.marked.add(name);
    this.tainted = Promise.all([
      this.tainted,
      ...names.map((name) => this.context.kubernetes.addDrainMarkers(name, ["taint"])),
    ]);
    this.start(this.tainted);
  }

  private async tryCanary({ name: canary, zone }: Member, members: readonly Member[]): Promise<void> {
    this.canary = "on trial";
    await this.beforeEvictions();
    const candidates = members.filter(
      (each) => !each.current && takesPods(each) && (!each.needsItsZone || each.zone === zone) && !each.blocked,
    );
    // Without a surge, a node has already gone to make room for the canary.
    const source = this.surge > 0 ? (candidates.find(({ isAtWork }) => !isAtWork) ?? candidates[0]) : undefined;
    try {
      await tryCanary(this.context, this.evictions, {
        canary,
        canarySourceNode: source?.name,
        settings: this.pool.settings,
        room: () => this.room,
        signal: this.stop.signal,
      });
      this.canary = "passed";
    } catch (thrown) {
      if (!source) throw thrown;
      await this.putLast(source, thrown);
      this.canary = "untried";
    }
  }

  private isListStale(members: readonly Member[]): boolean {
    const age = this.context.clock.now() - this.listedAt;
    if (age < SHORTEST_TIME_BETWEEN_LISTS || !this.current) return age >= LONGEST_TIME_BETWEEN_LISTS;
    const [prefix, known] = [computerNamePrefixOf(this.current.facts.name), new Set(members.map(({ name }) => name))];
    return (
      age >= LONGEST_TIME_BETWEEN_LISTS ||
      [...this.evictions.live.nodes.keys()].some((name) => name.startsWith(prefix) && !known.has(name))
    );
  }

  private async grow(set: ScaleSet, by: number): Promise<void> {
    this.context.progress.note(`adding ${counted(by, "machine")} to ${set.facts.name}`);
    try {
      await this.pool.grow(set, by);
    } catch (thrown) {
      const failed = this.view
        .members(this.context.clock.now())
        .find(({ instance, hasServed }) => instance.provisioning === "failed" && !hasServed);
      throw failed ? await failureOf(this.context, failed) : thrown;
    }
  }

  private async retire({ name, current }: Member, circumstances: Circumstances): Promise<void> {
    this.marked.add(name);
    await retire(this.context, this.evictions, this.pool, name, {
      ...circumstances,
      alsoLeaving: this.view.leaving,
      reason: this.goal?.markedForReplacement.includes(name) ? `${name} is marked for replacement` : undefined,
      tally: () => (current ? "" : ` (${++this.deleted} of ${counted(this.view.outdatedAtStart, "old node")})`),
    });
    // Azure may give the name to a later instance.
    for (const names of [this.marked, this.announced]) names.delete(name);
    this.view.forget(name);
    this.lastDeletionAt = this.context.clock.now();
  }

  private report(members: readonly Member[]): void {
    const { progress } = this.context;
    for (const { name, usable, current, leaving, fault, instance } of members) {
      const phase = usable ? "healthy" : "booting";
      if (!current || leaving) continue;
      if (![phase, "healthy"].includes(this.announced.get(name) ?? "")) {
        this.announced.set(name, phase);
        const createdAt = new Date(instance.createdAt).toISOString();
        progress.machine(phase, name, `${name} is ${phase}`, { createdAt });
      }
      if (fault) progress.waiting(`waiting for ${name}: ${fault}`, name);
    }
  }

  /**
   * Lets running writes end, deletes new machines that failed, and removes the drain markers from the nodes that stay.
   * The guard keeps a failed machine that has served.
   */
  private async backOut(failure: Failure): Promise<void> {
    const { clock, cloud, store } = this.context;
    await Promise.all(this.tasks);
    const failed = this.view.members(clock.now()).filter(({ givenUp }) => givenUp);
    await Promise.allSettled(
      failed.map(async (member) => {
        await store.saveLog(member.name, await cloud.bootOutputOf(member.instance));
        await this.retire(member, { hasFailed: true });
        failure.undone.push(`${member.name} was deleted, and its log kept.`);
      }),
    );
    await this.pool.saveServed().catch(() => undefined);
    await undoDrainMarkers(this.context, [...this.marked], failure);
    this.noteNewNodes();
  }

  /** The newest are the ones that the pool can spare, because they run the fewest pods. */
  private noteNewNodes(): void {
    const members = this.view.members(this.context.clock.now());
    const fresh = members.some(({ current }) => !current) ? members.filter(({ current }) => current).toReversed() : [];
    for (const [index, { name }] of fresh.entries())
      this.evictions.newNodes.set(name, index < members.length - this.count);
  }

  private start(work: Promise<unknown>): void {
    const task: Promise<void> = work.then(
      () => void this.tasks.delete(task),
      (thrown: unknown) => {
        this.tasks.delete(task);
        this.fail(asFailure(thrown));
      },
    );
    this.tasks.add(task);
  }

  private fail(failure: Failure): void {
    this.failure ??= failure;
    this.stop.abort();
  }
}
