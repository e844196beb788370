// Carries out the steps that `nextStep` decides, for a control plane node and a worker alike.
import type { Done, Evidence, Question } from "../../model/guard/request";
import { nextStep, type RetirementStep } from "../../model/guard/retirement";
import type { PermitFor } from "../../model/guard/verdict";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { withoutMarkForReplacement } from "../../model/stored/record";
import { NOT_SEEN } from "../../model/util/seen";
import { SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { changeRecord } from "../common/record";
import { Drain } from "../drain/drain";
import { backoff } from "../support/clock";
import { Failure } from "../support/failure";
import { moveLeadershipFrom, removeMember, stopApiServer } from "./control-plane-steps";
import { failureOf, PATIENCE } from "./permits";

/** The control plane or a pool: how its machines are looked at, and how one is deleted. */
export interface Group {
  readonly settings: UpgradeSettings;
  read(name: string, done: readonly Done[]): Promise<Evidence>;
  /** What is known without asking Azure again. Only a drain begins on it, and the Node of a deleted machine goes. */
  recall?(name: string): Evidence;
  /** If the deletion has to wait for its turn, the permit is asked for again then. Returns false if that is refused. */
  deleteMachine(
    permit: PermitFor<"machine">,
    askAgain: () => Promise<PermitFor<"machine"> | undefined>,
  ): Promise<boolean>;
}

export interface Circumstances extends Pick<Question, "hasFailed" | "isGone" | "alsoLeaving"> {
  readonly signal?: AbortSignal;
}

/**
 * Takes a machine out of the cluster, or clears away what it has left. It is safe to run again from any point. After a
 * failure, the caller removes the drain markers.
 */
export async function retire(
  context: PlanContext,
  live: LiveWorkloads,
  group: Group,
  name: string,
  circumstances: Circumstances = {},
): Promise<void> {
  const { asker, clock, kubernetes, progress } = context;
  const { signal, ...question } = circumstances;
  const done: Done[] = [];
  const decide = (evidence: Evidence): RetirementStep => nextStep(name, { ...question, asker, done }, evidence);
  const askAgain = async (): Promise<PermitFor<"machine"> | undefined> => {
    const step = decide(await group.read(name, done));
    return step.action === "delete machine" ? step.permit : undefined;
  };

  /** Returns why it could not, if waiting may help. */
  const take = async (step: RetirementStep, evidence: Evidence): Promise<Failure | undefined> => {
    if (step.action === "refuse") {
      if (step.refusal.isFinal) throw failureOf(context, step.refusal, evidence);
      return failureOf(context, step.refusal, evidence);
    }
    if (step.action === "drain") {
      const isRepeated = done.includes("drained");
      if (!isRepeated) progress.event(`draining ${name}`);
      await moveLeadershipFrom(context, name, evidence);
      await new Drain(context, live, name, group.settings).run(signal);
      done.push("drained");
      return isRepeated
        ? new Failure("undrained", `${name} was uncordoned, or got new pods, after each drain.`)
        : undefined;
    }
    if (step.action === "stop API server") {
      // Leadership may have come back during the drain. Afterwards this member can no longer be reached.
      await moveLeadershipFrom(context, name, evidence);
      await stopApiServer(context, live, step.permit);
      done.push("stopped");
    }
    if (step.action === "remove member") return removeMember(context, step.permit, evidence);
    if (step.action === "delete machine") {
      if (!(await group.deleteMachine(step.permit, askAgain)))
        return new Failure("refused", `${name} may no longer go.`);
      done.push("deleted");
    }
    return undefined;
  };

  let [attempt, deadline, mayRecall] = [0, clock.now() + PATIENCE, true];
  for (;;) {
    const [evidence, step] = await look(group, name, done, decide, mayRecall);
    if (step.action === "finish" || step.action === "delete Node") {
      if (step.action === "delete Node") await kubernetes.deleteNode(step.permit);
      // Azure may give the name to a later instance.
      if (done.includes("deleted") && evidence.record !== NOT_SEEN && evidence.record.condemned.includes(name))
        await changeRecord(context, (record) => withoutMarkForReplacement(record, name));
      return;
    }
    const obstacle = await take(step, evidence);
    mayRecall = !obstacle;
    if (!obstacle) [attempt, deadline] = [0, clock.now() + PATIENCE];
    else if (clock.now() >= deadline && step.action !== "delete machine") throw obstacle;
    else {
      progress.waiting(`waiting: ${obstacle.message}`);
      await clock.sleep(backoff(++attempt, 10 * SECOND), signal);
      signal?.throwIfAborted();
    }
  }
}

async function look(
  group: Group,
  name: string,
  done: readonly Done[],
  decide: (evidence: Evidence) => RetirementStep,
  mayRecall: boolean,
): Promise<[Evidence, RetirementStep]> {
  const recalled = mayRecall ? group.recall?.(name) : undefined;
  const step = recalled && decide(recalled);
  if (recalled && step && (["drain", "delete machine"].includes(step.action) || done.includes("deleted")))
    return [recalled, step];
  const evidence = await group.read(name, done);
  return [evidence, decide(evidence)];
}
