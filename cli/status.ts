import { observeCluster } from "../hooks/common/observe";
import { restoreUnfinished } from "../hooks/common/unfinished-restore";
import { asFailure } from "../hooks/support/failure";
import { dateOf, describeExpiry, WARN_WITHIN } from "../model/kubernetes/certificate-expiry";
import type { Run } from "../model/stored/record";
import { describeState } from "../model/update/describe-state";
import { driftOf } from "../model/update/drift";
import { summarise } from "../model/update/make-plan";
import type { Observation } from "../model/update/observation";
import { alignColumns } from "../model/util/text";
import { describeDuration, MINUTE } from "../model/util/time";
import { lastRunOf, openSession, type Session, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

const ACTIONS_SHOWN = 20;
const CLOCK_SKEW = 5 * MINUTE;
const PROGRESS = {
  started: "in preflight",
  prepared: "at the control plane",
  gated: "at the addons and pools",
} as const;

/** Returns false if something needs action. */
export async function status(terminal: Terminal, options: StackOptions & { json?: boolean }): Promise<boolean> {
  const session = await openSession(terminal, options, "status");
  const { context, record } = session;
  const run = lastRunOf(session);
  const [result, holder, snapshots] = await Promise.all([
    record.founded ? observeCluster(context, record).catch(asFailure) : undefined,
    context.store.lockHolder(),
    context.snapshots.list(),
  ]);
  const observation = result instanceof Error ? undefined : result;
  const unreadable = result instanceof Error ? [`${result.message}${result.remedy ? ` ${result.remedy}.` : ""}`] : [];
  const expiresAt = observation && summarise(observation).certificatesExpireAt;
  const now = context.clock.now();
  const own = snapshots.filter(({ isOwnerUnknown }) => !isOwnerUnknown);
  const snapshot = own.findLast(({ takenAt }) => takenAt <= now + CLOCK_SKEW);
  const actions = [...unreadable, ...actionsDue(session, run, observation, holder)];
  if (expiresAt && expiresAt - now <= WARN_WITHIN) actions.push(describeExpiry(expiresAt));

  for (const { name } of own.filter(({ takenAt }) => takenAt > now + CLOCK_SKEW))
    actions.push(
      `Snapshot ${name} is dated in the future. Correct the clock of the computer that took it, and delete that blob.`,
    );
  const interval = run.plan.spec.etcdBackup.intervalInMinutes * MINUTE;
  if (
    interval > 0 &&
    now - Math.max(snapshot?.takenAt ?? 0, run.startedAt > now ? 0 : run.startedAt) > 2 * interval + 10 * MINUTE
  )
    actions.push("Scheduled snapshots have stopped. See journalctl -u baton-backup on the control plane nodes.");

  if (options.json) {
    const machines = [...(observation?.masters ?? []), ...(observation?.workers ?? [])].map(
      ({ name, slot, node, health }) => ({ name, slot, kubernetesVersion: node?.kubeletVersion, ...health }),
    );
    const update = {
      stage: run.stage,
      startedAt: new Date(run.startedAt),
      kubernetesVersion: run.plan.spec.controlPlane.kubernetesVersion,
      holder,
    };
    const newest = snapshot && { name: snapshot.name, takenAt: new Date(snapshot.takenAt) };
    const report = {
      serving: observation !== undefined,
      machines,
      update,
      certificatesExpireAt: expiresAt && new Date(expiresAt),
      snapshot: newest,
      actions,
    };
    terminal.print(JSON.stringify(report, undefined, 2));
    return actions.length === 0;
  }
  const facts = alignColumns([
    ["last update", `began ${describeDuration(now - run.startedAt)} ago; ${describeProgress(run, holder)}`],
    ["certificates", expiresAt ? `expire on ${dateOf(expiresAt)}` : "could not be read"],
    ["snapshot", snapshot ? `${snapshot.name}, ${describeDuration(now - snapshot.takenAt)} old` : "none"],
  ]);
  const more = actions.length > ACTIONS_SHOWN ? [`and ${actions.length - ACTIONS_SHOWN} more`] : [];
  const due =
    actions.length > 0
      ? ["Action is needed:", ...actions.slice(0, ACTIONS_SHOWN), ...more].join("\n  ")
      : "No action is needed.";
  terminal.print([...(observation ? [...describeState(observation), ""] : []), ...facts, "", due].join("\n"));
  return actions.length === 0;
}

function describeProgress({ stage }: Run, holder: string | undefined): string {
  if (stage === "settled") return "finished";
  return holder ? `running, ${PROGRESS[stage]}: ${holder}` : `unfinished, ${PROGRESS[stage]}`;
}

function actionsDue(
  session: Session,
  run: Run,
  observation: Observation | undefined,
  holder: string | undefined,
): string[] {
  const { pause, restore } = session.record;
  const unfinishedRestore = restore && restoreUnfinished(session.context, restore);
  const asked = [
    ...(pause ? [`The cluster was paused by ${pause}. To continue, run baton pause --clear.`] : []),
    ...(unfinishedRestore ? [`${unfinishedRestore.message} ${unfinishedRestore.remedy}.`] : []),
  ];
  // A running update is already fixing whatever differs.
  if (restore || (holder && run.stage !== "settled")) return asked;
  const drift = observation ? driftOf(run.plan.spec, observation).map((line) => `${line}.`) : [];
  return [
    ...asked,
    ...drift,
    ...(run.stage === "settled" && drift.length === 0
      ? []
      : [`To finish the update or repair the cluster, run ${upCommand(session)}`]),
  ];
}
