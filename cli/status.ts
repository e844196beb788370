import { readActivity } from "../hooks/common/holder";
import { readCluster } from "../hooks/common/reading";
import { readRecord } from "../hooks/common/record";
import { dateOf, describeExpiry, WARN_WITHIN } from "../model/kubernetes/certificate-expiry";
import { binaryVersionOf, describeVersion } from "../model/spec/cluster-spec";
import type { Snapshot } from "../model/stored/plan";
import { finalizedSpecOf, type Run } from "../model/stored/record";
import { actionsDue } from "../model/update/actions-due";
import { describeEtcdUse, etcdFaults, etcdUseOf } from "../model/update/etcd-use";
import { type Applications, describeLack, judgeReading, namesOfDown } from "../model/update/judgement";
import { updateCommandFor } from "../model/update/last-failure";
import { summarise } from "../model/update/make-plan";
import type { Activity, Reading } from "../model/update/reading";
import { alignColumns, someOf } from "../model/util/text";
import { describeDuration, MINUTE } from "../model/util/time";
import { lastRunOf, openSession, type Session, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

const FAULTS_SHOWN = 10;
const CLOCK_SKEW = 5 * MINUTE;
const PROGRESS = {
  started: "in preflight",
  prepared: "at the control plane",
  gated: "at the addons and pools",
  settled: "at the final check",
} as const;

/** Returns false if something needs action. */
export async function status(terminal: Terminal, options: StackOptions & { json?: boolean }): Promise<boolean> {
  const session = await openSession(terminal, options, "status");
  const { context } = session;
  const [{ reading, activity }, snapshots] = await Promise.all([look(session), context.snapshots.list()]);
  const { record, observation, readAt: now } = reading;
  const run = lastRunOf({ record });
  const { controlPlane, stage } = run.plan.spec;
  const judgement = judgeReading(reading, context.target, activity);
  const { machines, applications } = judgement;
  const expiresAt = observation && summarise(observation).certificatesExpireAt;
  const own = snapshots.filter(({ isOwnerUnknown }) => !isOwnerUnknown);
  const snapshot = own.findLast(({ takenAt }) => takenAt <= now + CLOCK_SKEW);
  // A running update may be mending these, and a control plane that is down takes no snapshots.
  const reminders =
    observation && !activity
      ? [
          ...(expiresAt && expiresAt - now <= WARN_WITHIN ? [describeExpiry(expiresAt)] : []),
          ...snapshotFaults(own, snapshot, run, now),
        ]
      : [];
  const etcd = observation && etcdUseOf(observation.members, finalizedSpecOf(record) ?? run.plan.spec);
  const actions = [
    ...(etcd ? etcdFaults(etcd, context.target.stack) : []),
    ...actionsDue(reading, judgement, activity, context.target.stack),
    ...reminders,
  ];

  if (options.json) {
    const update = {
      stage: run.stage,
      state: stateOf(run, activity),
      startedAt: new Date(run.startedAt),
      kubernetesVersion: binaryVersionOf(controlPlane),
      emulatedVersion: controlPlane.binaryVersion && controlPlane.kubernetesVersion,
      destination: stage?.destination["baton:kubernetesVersion"],
      holder: activity?.description,
      commit: record.commit?.id,
      failures: run.failures ?? [],
    };
    const report = {
      cluster: context.target.clusterName,
      serving: judgement.isServing,
      api: { serving: reading.isApiServing },
      applications,
      machines,
      update,
      pause: record.pause,
      marks: { replace: record.condemned, remove: record.markedForRemoval ?? [] },
      etcd,
      certificatesExpireAt: expiresAt && new Date(expiresAt),
      snapshot: snapshot && { name: snapshot.name, takenAt: new Date(snapshot.takenAt) },
      actions,
    };
    terminal.print(JSON.stringify(report, undefined, 2));
    return actions.length === 0;
  }
  const facts = alignColumns([
    ["API", reading.isApiServing ? "serving" : record.founded ? "not answering" : "not built yet"],
    ["applications", describeApplications(applications)],
    ["last update", `began ${describeDuration(now - run.startedAt)} ago; ${describeProgress(run, activity)}`],
    ...(stage
      ? [["upgrade", `on its way to the stack file; ${updateCommandFor(record, context.target.stack)} goes on`]]
      : []),
    ...(controlPlane.binaryVersion ? [["emulation", `${describeVersion(controlPlane)}, which can be undone`]] : []),
    ...(activity ? [["held by", activity.description]] : []),
    ...(record.markedForRemoval?.length
      ? [["goes first", `${someOf(record.markedForRemoval)}, when the pool shrinks`]]
      : []),
    ...(etcd ? [["etcd", describeEtcdUse(etcd)]] : []),
    ["certificates", expiresAt ? `expire on ${dateOf(expiresAt)}` : "could not be read"],
    ["snapshot", snapshot ? `${snapshot.name}, ${describeDuration(now - snapshot.takenAt)} old` : "none"],
  ]);
  // Otherwise they are among the actions.
  const faults = activity && !activity.isSilent ? judgement.faults.slice(0, FAULTS_SHOWN) : [];
  const due =
    actions.length > 0
      ? ["Action is needed:", ...actions.flatMap((text) => text.split("\n"))].join("\n  ")
      : describeRest(activity, applications, context.target.stack);
  const paragraphs = [[...judgement.state, ...faults], facts, [due]].filter((lines) => lines.length > 0);
  terminal.print(paragraphs.map((lines) => lines.join("\n")).join("\n\n"));
  return actions.length === 0;
}

// A reading takes a while. An update that began or ended meanwhile must not be taken for one that has stopped.
async function look({ context }: Session): Promise<{ reading: Reading; activity: Activity | undefined }> {
  const before = await readActivity(context);
  const reading = await readCluster(context, await readRecord(context));
  return { reading, activity: before ?? (await readActivity(context)) };
}

function snapshotFaults(own: readonly Snapshot[], newest: Snapshot | undefined, run: Run, now: number): string[] {
  const faults = own
    .filter(({ takenAt }) => takenAt > now + CLOCK_SKEW)
    .map(
      ({ name }) =>
        `Snapshot ${name} is dated in the future. Correct the clock of the computer that took it, and delete that blob.`,
    );
  const interval = run.plan.spec.etcdBackup.intervalInMinutes * MINUTE;
  const since = Math.max(newest?.takenAt ?? 0, run.startedAt > now ? 0 : run.startedAt);
  if (interval > 0 && now - since > 2 * interval + 10 * MINUTE)
    faults.push("Scheduled snapshots have stopped. See journalctl -u baton-backup on the control plane nodes.");
  return faults;
}

function stateOf({ stage }: Run, activity: Activity | undefined): Activity["state"] | "finished" | "stopped" {
  if (activity?.isLastUpdate) return activity.state;
  return stage === "settled" ? "finished" : "stopped";
}

function describeProgress(run: Run, activity: Activity | undefined): string {
  const state = stateOf(run, activity);
  return state === "finished" ? state : `${state}, ${PROGRESS[run.stage]}`;
}

function describeApplications(applications: Applications): string {
  const { state, total, lacking } = applications;
  if (state === "unknown") return "could not be checked";
  if (state === "down") return `no pod of ${namesOfDown(applications)} is ready`;
  const summary = state === "serving" ? `${total} of ${total} serving` : "may be down, since the health check failed";
  return lacking.length > 0 ? `${summary}; ${someOf(lacking.map(describeLack))}` : summary;
}

function describeRest(activity: Activity | undefined, applications: Applications, stack: string): string {
  if (activity?.state === "running") return "It is still running. Wait for it to finish.";
  if (activity)
    return (
      "Between two hooks, Baton cannot tell from this computer whether that update still runs. Wait for it to finish.\n" +
      `If you are sure that it has ended, run baton recover --force -s ${stack}`
    );
  if (applications.state === "serving") return "No action is needed.";
  const but = applications.state === "unknown" ? "applications could not be checked" : "an application is down";
  return `The machines and addons are as declared, but ${but}.`;
}
