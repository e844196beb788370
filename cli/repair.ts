// Replaces broken machines with the same again. It goes by the last update, so an edit that is waiting stays out of it.
import type { PlanContext } from "../hooks/common/context";
import { readActivity, UPDATE_RUNNING } from "../hooks/common/holder";
import { observeCluster } from "../hooks/common/observe";
import { withOutageExplained } from "../hooks/common/reading";
import { readRecord } from "../hooks/common/record";
import { safePointOf } from "../hooks/common/safe-point";
import { refuseMistagged } from "../hooks/common/tags";
import { refuseDuringRestore } from "../hooks/common/unfinished-restore";
import { completeInterruptedRuns } from "../hooks/journal/interrupted";
import { repairWorkers } from "../hooks/pools/repair-workers";
import { asFailure, Failure } from "../hooks/support/failure";
import { type ClusterShape, type ClusterSpec, shapeOf } from "../model/spec/cluster-spec";
import { STAGE_VARIABLE, type StageRequest } from "../model/stored/hook-protocol";
import { makePlan } from "../model/update/make-plan";
import type { Observation } from "../model/update/observation";
import { correlatedFailures } from "../model/update/repair";
import { type RepairsDue, repairsDueIn } from "../model/update/repairs-due";
import { standingOf } from "../model/update/standing";
import { someOf } from "../model/util/text";
import { MINUTE } from "../model/util/time";
import {
  exclusively,
  findCluster,
  lastRunOf,
  openSession,
  type Session,
  type StackOptions,
  upCommand,
} from "./session";
import { machineTargetsOf } from "./targets";
import type { Terminal } from "./terminal";

interface Survey extends RepairsDue {
  readonly observation: Observation;
  readonly spec: ClusterSpec;
}

/** Returns false if a broken machine is left, unless an update is running, which repairs by itself. */
export async function repair(terminal: Terminal, options: StackOptions): Promise<boolean> {
  const session = await openSession(terminal, options, "repair", 3 * MINUTE);
  const { context, print } = session;
  const standBack = (holder: string): boolean => {
    print(`Nothing was changed. ${holder}`);
    return true;
  };
  const activity = await readActivity(context);
  if (activity) return standBack(`The cluster is held by ${activity.description}.`);
  const due = await survey(session);
  for (const reason of [...due.slots, ...due.workers]) print(`To repair: ${reason}`);
  try {
    if (due.slots.length > 0) await rebuildSlots(session, shapeOf(due.spec), options);
    else if (due.workers.length > 0) await exclusively(session, "repair", (id) => rebuildWorkers(session, id));
  } catch (thrown) {
    const { kind, message } = asFailure(thrown);
    if (kind === UPDATE_RUNNING || kind === "locked") return standBack(message);
    throw thrown;
  }
  const hasWorked = due.slots.length + due.workers.length > 0;
  const left = hasWorked ? await survey(session) : due;
  const suspects = Object.values(correlatedFailures(left.observation.workers)).flat();
  const together = `${someOf(suspects)} are down together, so none is replaced. Fix what they have in common, or mark each with baton replace`;
  const problems = [...left.slots, ...left.workers, ...(suspects.length > 0 ? [together] : [])];
  for (const problem of problems) print(`Still broken: ${problem}.`);
  if (problems.length === 0) print(hasWorked ? "The repair is done." : "No machine is broken.");
  return problems.length === 0;
}

async function survey(session: Session): Promise<Survey> {
  const { context } = session;
  const record = await readRecord(context);
  refuseDuringRestore(context, record);
  lastRunOf({ record });
  const notBuilt = new Failure("no-cluster", "The cluster is not built yet.", `Run ${upCommand(session)}`);
  if (!record.founded) throw notBuilt;
  const observation = await observeCluster(context, record).catch(async (thrown: unknown) => {
    throw await withOutageExplained(context, record, thrown);
  });
  refuseMistagged(context, observation.mistagged);
  if (observation.lostIdentities.length > 0)
    throw new Failure(
      "identity-missing",
      "A managed identity was deleted.",
      `Run pulumi refresh, then ${upCommand(session)}`,
    );
  const spec = standingOf(observation)?.spec;
  if (!spec) throw notBuilt;
  return { observation, spec, ...repairsDueIn(spec, observation) };
}

/** A scale set can grow without Pulumi. The cluster is read again, since an update may have ended meanwhile. */
async function rebuildWorkers(session: Session, id: string): Promise<void> {
  const { observation, spec } = await survey(session);
  const context: PlanContext = {
    ...session.context,
    plan: makePlan({ spec, nonce: id }, observation),
    asker: { id, purpose: "update", spec },
    attachments: session.attachments,
    safePoint: safePointOf(session.context, id, "obeyed"),
  };
  await context.safePoint();
  await completeInterruptedRuns(context, id);
  await repairWorkers(context, observation);
}

async function rebuildSlots(
  { context, pulumi, print }: Session,
  shape: ClusterShape,
  options: StackOptions,
): Promise<void> {
  const targets = machineTargetsOf((await findCluster(pulumi, options.cluster)).component.urn, shape);
  const request: StageRequest = { purpose: "repair", clusterName: context.target.clusterName, shape };
  const before = (await readRecord(context)).run?.plan.id;
  if (await pulumi.up({ [STAGE_VARIABLE]: JSON.stringify(request) }, targets)) return;
  const activity = await readActivity(context);
  if (activity) throw new Failure(UPDATE_RUNNING, `The cluster is held by ${activity.description}.`);
  const { run } = await readRecord(context);
  if (run?.stage !== "settled" || run.plan.id === before)
    throw new Failure(
      "repair-failed",
      "The update that was to rebuild the machine failed.",
      "Fix the cause above, then run this again",
    );
  // The engine fails at its very end if the stack file has dropped a resource that the targets leave out.
  print("Pulumi's error came after the repair had finished, and it has deleted nothing.");
}
