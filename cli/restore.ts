import { withLock } from "../hooks/common/lock";
import { listMachines } from "../hooks/common/machines";
import { changeRecord, readRecord } from "../hooks/common/record";
import { verifySnapshot } from "../hooks/control-plane/etcd-snapshot";
import { asFailure, Failure } from "../hooks/support/failure";
import { RESTORE_VARIABLE, type RestoreRequest } from "../model/stored/hook-protocol";
import type { Snapshot } from "../model/stored/plan";
import { type ClusterRecord, restoreCommandOf } from "../model/stored/record";
import { clustersIn } from "../model/stored/stack-state";
import { someOf } from "../model/util/text";
import { describeDuration } from "../model/util/time";
import type { ConfirmOptions } from "./confirm";
import { OVER_EXISTING_OBJECTS } from "./pulumi";
import { exclusively, journaled, openSession, type Session, type StackOptions, upCommand } from "./session";
import { snapshotNow } from "./snapshot";
import { findSnapshotFrom, type SourceOptions } from "./snapshot-source";
import type { Terminal } from "./terminal";

/** Runs the update that rebuilds the control plane from a snapshot. It needs no API server. */
export async function restore(
  terminal: Terminal,
  name: string,
  options: StackOptions & ConfirmOptions & SourceOptions,
): Promise<boolean> {
  if (options.from) await buildIfNew(terminal, options);
  const session = await openSession(terminal, options, "restore");
  const { context, record, pulumi } = session;
  const answers = (): Promise<boolean> =>
    context.kubernetes.listNodes().then(
      () => true,
      () => false,
    );
  const isServing = record.restore?.name === name && record.restore.isServing === true && (await answers());
  const { from } = isServing && record.restore ? record.restore : await restoreControlPlane(session, name, options);

  // The state still lists the objects that were made after the snapshot, so an update would not make them again.
  terminal.print("The control plane runs on the snapshot. Next, the objects that the program declares are put back.");
  // The lease shows `baton status` that the restore is still at work.
  const lock = { id: context.host.randomId(), purpose: "baton restore", release: "always" } as const;
  if (!(await withLock(context, lock, () => pulumi.refresh()))) throw unfinished(session, { name, from });
  await changeRecord(context, (current) => ({
    ...current,
    restore: current.restore?.isServing ? undefined : current.restore,
  }));
  if (await pulumi.up()) return true;
  const cause = "The snapshot is restored, but the update after it failed.";
  throw new Failure("update-failed", cause, `Fix the cause above, then run ${upCommand(session)}`);
}

export async function cancelRestore(terminal: Terminal, options: StackOptions): Promise<boolean> {
  const session = await openSession(terminal, options, "restore");
  const cancel = async (): Promise<void> => {
    const { restore: left } = await withdraw(session);
    const cause = "The restore has already deleted control plane nodes, so it cannot be cancelled.";
    if (left) throw new Failure("restore-unfinished", cause, `Finish it with ${restoreCommand(session, left)}`);
  };
  await (session.record.restore ? journaled(session, "restore --cancel", cancel) : cancel());
  terminal.print(
    session.record.restore
      ? `The restore is cancelled, and has deleted no control plane node. To clean up, run ${upCommand(session)}`
      : "No restore is under way.",
  );
  return true;
}

/** A restore replaces a control plane, so a new stack first gets an empty cluster. */
async function buildIfNew(terminal: Terminal, options: ConfirmOptions): Promise<void> {
  const { pulumi, print } = terminal;
  if (clustersIn(await pulumi.exportState("encrypted")).some(({ teardown }) => teardown)) return;
  print("This stack has no cluster yet, so the one in its stack file is built first.");
  await terminal.confirm(await pulumi.selectedStack(), options, "stack");
  if (!(await pulumi.up()))
    throw new Failure(
      "update-failed",
      "The new cluster is not built.",
      "Fix the cause above, then run pulumi up, and then this again",
    );
}

async function findOwnSnapshot({ context }: Session, name: string): Promise<Snapshot> {
  const kept = (await context.snapshots.list()).find((candidate) => candidate.name === name);
  if (!kept) throw new Failure("no-snapshot", `No snapshot is named ${name}.`, "See baton snapshot --list");
  await verifySnapshot(context, name);
  return kept;
}

async function restoreControlPlane(
  session: Session,
  name: string,
  options: ConfirmOptions & SourceOptions,
): Promise<Snapshot> {
  const { context, record, pulumi, print } = session;
  const { clusterName } = context.target;
  const kept = await (options.from ? findSnapshotFrom(session, name, options) : findOwnSnapshot(session, name));
  print(await describeLoss(session, kept));
  await session.confirm(clusterName, options);
  await exclusively(session, `restore ${name}`, async () => {
    // This command may have waited behind that restore, and whoever cancelled it wants neither.
    if (record.restore && !(await readRecord(context)).restore)
      throw new Failure(
        "restore-refused",
        `The restore of ${record.restore.name} was cancelled or finished meanwhile, so this one did not begin.`,
        "If you still want it, run baton restore again",
      );
    await snapshotNow(context, record, `before a restore of ${name}`).then(
      (last) => print(`Saved the current state of the cluster as snapshot ${last.name}.`),
      (thrown: unknown) => print(`Could not save the current state of the cluster: ${asFailure(thrown).message}`),
    );
  });

  const { takenAt, kubernetesVersion, etcdVersion, from } = kept;
  const request: RestoreRequest = { clusterName, snapshot: { name, takenAt, kubernetesVersion, etcdVersion, from } };
  await pulumi.up({ [RESTORE_VARIABLE]: JSON.stringify(request), ...OVER_EXISTING_OBJECTS });
  const after = await readRecord(context);
  const hasBegun = after.run?.plan.id !== record.run?.plan.id && after.run?.plan.restore?.name === name;
  // A later step may have failed for want of an object that the snapshot lacks.
  if (hasBegun && after.restore?.isServing) return kept;
  if (hasBegun && (await withdraw(session)).restore) throw unfinished(session, kept);
  throw new Failure(
    "restore-refused",
    hasBegun
      ? "The restore was cancelled. The control plane nodes and their data are unchanged."
      : "The restore did not begin, and nothing was changed.",
    "Fix the cause above, then run baton restore " +
      `again${hasBegun ? `. To continue without a restore, run ${upCommand(session)}` : ""}`,
  );
}

function withdraw({ context }: Session): Promise<ClusterRecord> {
  return changeRecord(context, (record) =>
    record.restore?.hasRemovedMasters ? record : { ...record, restore: undefined },
  );
}

function unfinished(session: Session, snapshot: Pick<Snapshot, "name" | "from">): Failure {
  const cause = "The restore has begun, and has not finished.";
  return new Failure("restore-unfinished", cause, `Fix the cause above, then run ${restoreCommand(session, snapshot)}`);
}

function restoreCommand({ context }: Session, snapshot: Pick<Snapshot, "name" | "from">): string {
  return `${restoreCommandOf(snapshot)} -s ${context.target.stack}`;
}

async function describeLoss(
  { context }: Session,
  { name, takenAt, kubernetesVersion, from }: Snapshot,
): Promise<string> {
  const machines = await listMachines(context);
  const names = (kept: typeof machines): string =>
    someOf(
      kept.map((machine) => machine.name),
      10,
    ) || "none";
  return [
    `Snapshot ${name} is ${describeDuration(context.clock.now() - takenAt)} old, from Kubernetes ` +
      `${kubernetesVersion}. Its checksum is valid, and it was taken from ${from ? `the cluster ${from.clusterName}` : "this cluster"}.`,
    `Lost     ${from ? `every object that ${context.target.clusterName} has now` : `every change to the cluster's objects since ${new Date(takenAt).toISOString()}`}`,
    `Deleted  every control plane node: ${names(machines.filter((machine) => !("scaleSet" in machine)))}`,
    `         ${from ? "every worker" : "workers built since"}, undrained: ${names(machines.filter((machine) => "scaleSet" in machine && (from || machine.createdAt > takenAt)))}`,
    `Kept     the keys, the API server endpoint, ${from ? "" : "the other workers, "}and the data on persistent volumes`,
  ].join("\n");
}
