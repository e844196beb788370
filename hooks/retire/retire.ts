// Carries out the steps that `nextStep` decides, for a control plane node and a worker alike.
import { isLive, isPerNode } from "../../model/cluster/pod";
import type { Done, Evidence, Question } from "../../model/guard/request";
import { nextStep, type RetirementStep } from "../../model/guard/retirement";
import type { PermitFor, Refusal } from "../../model/guard/verdict";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { isMarked, keepingMarks } from "../../model/stored/record";
import { NOT_SEEN } from "../../model/util/seen";
import { SECOND } from "../../model/util/time";
import { NO_ROOM_HELD, type Room } from "../../model/workloads/pending";
import type { PlanContext } from "../common/context";
import { SLOW_READING } from "../common/observe";
import { changeRecord, readRecord } from "../common/record";
import { stopDaemons } from "../drain/daemons";
import { Drain } from "../drain/drain";
import type { Evictions } from "../drain/evictions";
import { backoff } from "../support/clock";
import { Failure } from "../support/failure";
import { moveLeadershipFrom, removeMember, stopApiServer } from "./control-plane-steps";
import { failureOf, PATIENCE } from "./permits";

const LONGEST_PAUSE = 10 * SECOND;

/** The control plane or a pool: how its machines are looked at, and how one is deleted. */
export interface Group {
  readonly settings: UpgradeSettings;
  read(name: string, done: readonly Done[]): Promise<Evidence>;
  /** What is known without asking again. It is enough to begin a drain, to join the queue for a deletion, and to delete the Node afterwards. */
  recall?(name: string): Evidence;
  /** If the deletion has to wait for its turn, the permit is asked for again then. Returns false if that is refused. */
  deleteMachine(
    permit: PermitFor<"machine">,
    askAgain: () => Promise<PermitFor<"machine"> | undefined>,
  ): Promise<boolean>;
}

export interface Circumstances extends Pick<Question, "hasFailed" | "isGone" | "alsoLeaving"> {
  readonly signal?: AbortSignal;
  room?(): Room;
  /** Once a control plane node has left etcd, a later hook may delete it, unless pods are waiting for that. */
  readonly mayLeaveVm?: boolean;
  /** Why it goes, if the plan does not tell. */
  readonly reason?: string;
  /** Is called once it is deleted, for the words that follow its name. */
  tally?(): string;
}

/**
 * Takes a machine out of the cluster, or clears away what it has left. It is safe to run again from any point. After a
 * failure, the caller removes the drain markers.
 */
export function retire(
  context: PlanContext,
  evictions: Evictions,
  group: Group,
  name: string,
  circumstances: Circumstances = {},
): Promise<void> {
  const reason = circumstances.hasFailed ? "it did not become healthy" : circumstances.reason;
  if (reason) evictions.departures.explain(name, reason);
  return new Retirement(context, evictions, group, name, circumstances).run();
}

class Retirement {
  private readonly done: Done[] = [];
  private hasStoppedDaemons = false;

  constructor(
    private readonly context: PlanContext,
    private readonly evictions: Evictions,
    private readonly group: Group,
    private readonly name: string,
    private readonly circumstances: Circumstances,
  ) {}

  async run(): Promise<void> {
    const { clock, progress } = this.context;
    const { signal } = this.circumstances;
    for (let [waits, deadline] = [0, clock.now() + PATIENCE]; ;) {
      const [evidence, step] = await this.look(waits === 0);
      if (step.action === "finish" || step.action === "delete Node") return this.finish(step, evidence);
      if (step.action === "delete machine" && this.circumstances.mayLeaveVm && !this.holdsPodsBack()) return;
      const obstacle = await this.take(step, evidence);
      if (!obstacle) {
        [waits, deadline] = [0, clock.now() + PATIENCE];
        continue;
      }
      // A deletion may have waited long for its turn. If it is refused then, the objection is new, and so is the patience.
      if (step.action === "delete machine") deadline = clock.now() + PATIENCE;
      else if (clock.now() >= deadline) throw obstacle;
      progress.waiting(`waiting: ${obstacle.message}`, this.name);
      await clock.sleep(backoff(++waits, LONGEST_PAUSE), signal);
      signal?.throwIfAborted();
    }
  }

  private async look(mayRecall: boolean): Promise<[Evidence, RetirementStep]> {
    const { group, name, done } = this;
    if (mayRecall && group.recall) {
      // A deletion takes a while, and another run may have taken over meanwhile.
      const fresh = done.includes("deleted") && { record: await readRecord(this.context) };
      const recalled = { ...group.recall(name), ...fresh };
      const step = this.decide(recalled, this.circumstances.alsoLeaving);
      if (["drain", "await workloads", "delete machine"].includes(step.action) || done.includes("deleted"))
        return [recalled, step];
    }
    const { clock } = this.context;
    const startedAt = clock.now();
    let [evidence, alsoLeaving] = await this.read();
    // One part may have waited for an outage to end, while the others grew old.
    if (clock.now() - startedAt > SLOW_READING) [evidence, alsoLeaving] = await this.read();
    return [evidence, this.decide(evidence, alsoLeaving)];
  }

  /**
   * A machine that begins to leave during the reading has a successor that the reading may miss, so it is left out.
   * Its own verdict counts this one.
   */
  private async read(): Promise<[Evidence, alsoLeaving: ReadonlySet<string>]> {
    const alsoLeaving = new Set(this.circumstances.alsoLeaving);
    return [await this.group.read(this.name, this.done), alsoLeaving];
  }

  private decide(evidence: Evidence, alsoLeaving: Question["alsoLeaving"]): RetirementStep {
    const { evictions, name, done } = this;
    const { hasFailed, isGone } = this.circumstances;
    const pods = evidence.pods === NOT_SEEN ? [] : evidence.pods;
    const stopWithNode = pods.filter((pod) => evictions.stopsWithNode(pod)).map(({ uid }) => uid);
    // A machine that has failed is no way back.
    const awaitedWorkloads = hasFailed ? [] : evictions.awaitedBy(name, this.room()).map((workload) => workload.name);
    return nextStep(
      name,
      { asker: this.context.asker, hasFailed, isGone, alsoLeaving, done, stopWithNode },
      { ...evidence, awaitedWorkloads },
    );
  }

  private holdsPodsBack(): boolean {
    const { live, workloads } = this.evictions;
    return workloads.lacking().length > 0 || live.podsOn(this.name).some((pod) => isLive(pod) && !isPerNode(pod));
  }

  private room(): Room {
    return this.circumstances.room?.() ?? NO_ROOM_HELD;
  }

  /** Returns why it could not, if waiting may help. */
  private async take(step: RetirementStep, evidence: Evidence): Promise<Failure | undefined> {
    const { context, evictions, name, done } = this;
    if ((step.action === "delete machine" || step.action === "stop API server") && done.includes("drained")) {
      evictions.allowForRoom(name, this.room(), this.group.settings);
      const wasDue = !this.hasStoppedDaemons;
      this.hasStoppedDaemons = true;
      // That takes time, so the guard is asked again.
      if (wasDue && (await stopDaemons(context, evictions, name, this.group.settings))) return undefined;
    }
    switch (step.action) {
      case "refuse":
        if (step.refusal.isFinal) throw failureOf(context, step.refusal, evidence);
        return failureOf(context, step.refusal, evidence);
      case "drain":
        return this.drain(step.refusal, evidence);
      case "await workloads":
        await evictions.awaitWorkloads(() => evictions.awaitedBy(name, this.room()), this.circumstances.signal, name);
        return undefined;
      case "stop API server":
        // Leadership may have come back during the drain, and afterwards this member can no longer be reached.
        await moveLeadershipFrom(context, name, evidence);
        await stopApiServer(context, evictions.live, step.permit);
        this.done.push("stopped");
        return undefined;
      case "remove member":
        return removeMember(context, step.permit, evidence);
      case "delete machine":
        return this.deleteMachine(step.permit);
      default:
        return undefined;
    }
  }

  private async drain(because: Refusal, evidence: Evidence): Promise<Failure | undefined> {
    const { context, evictions, group, name, done } = this;
    const isRepeated = done.includes("drained");
    await moveLeadershipFrom(context, name, evidence);
    // A new machine that has failed never took up the work that the user's command guards, and it must not stay.
    const settings = { ...group.settings, ...(this.circumstances.hasFailed && { beforeDrainCommand: undefined }) };
    await new Drain(context, evictions, name, settings, () => this.room()).run(this.circumstances.signal);
    if (isRepeated) return failureOf(context, because, evidence);
    done.push("drained");
    return undefined;
  }

  private async deleteMachine(permit: PermitFor<"machine">): Promise<Failure | undefined> {
    const askAgain = async (): Promise<PermitFor<"machine"> | undefined> => {
      const [, step] = await this.look(false);
      return step.action === "delete machine" ? step.permit : undefined;
    };
    const { departures, live } = this.evictions;
    const deletion = (): Promise<boolean> => this.group.deleteMachine(permit, askAgain);
    if (!(await departures.deleteMachine(this.name, live.podsOn(this.name), deletion)))
      return new Failure("refused", `${this.name} may no longer go.`);
    this.done.push("deleted");
    this.context.progress.machine("deleted", this.name, `deleted ${this.name}${this.circumstances.tally?.() ?? ""}`);
    return undefined;
  }

  private async finish(step: RetirementStep, { record }: Evidence): Promise<void> {
    const { context, name } = this;
    if (step.action === "delete Node") await context.kubernetes.deleteNode(step.permit);
    this.evictions.forget(name);
    // Azure may give the name to a later instance.
    if (this.done.includes("deleted") && record !== NOT_SEEN && isMarked(record, name))
      await changeRecord(context, (current) => keepingMarks(current, (other) => other !== name));
  }
}
