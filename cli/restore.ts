import { changeRecord, readRecord } from "../hooks/common/record";
import { verifySnapshot } from "../hooks/control-plane/etcd-snapshot";
import { asFailure, Failure } from "../hooks/support/failure";
import type { Snapshot } from "../model/stored/plan";
import { someOf } from "../model/util/text";
import { describeDuration } from "../model/util/time";
import { confirm, type ConfirmOptions } from "./confirm";
import { listMachines } from "./machines";
import { exclusively, openSession, type Session, type StackOptions, upCommand } from "./session";
import { snapshotNow } from "./snapshot";

/** Notes the snapshot in the record and runs the update that rebuilds the masters from it. It needs no API server. */
export async function restore(name: string, options: StackOptions & ConfirmOptions): Promise<boolean> {
  const session = await openSession(options, "restore");
  const { context, record } = session;
  const kept = await context.snapshots.list();
  const snapshot = kept.find((candidate) => candidate.name === name);
  if (!snapshot) throw new Failure("no-snapshot", `No snapshot is named ${name}.`, "See baton snapshot --list");
  await verifySnapshot(context, name);
  console.log(await describeLoss(session, snapshot));
  await confirm(context.target.clusterName, options);

  await exclusively(session, "restore", async () => {
    await snapshotNow(context, record).then(
      (last) => console.log(`The cluster as it is now is kept in snapshot ${last.name}.`),
      (thrown: unknown) => console.log(`The cluster as it is now could not be kept: ${asFailure(thrown).message}`),
    );
    await changeRecord(context, (current) => ({ ...current, restore: snapshot, pause: undefined }));
  });
  const masters = await context.cloud.listVms();
  if (await session.pulumi.up()) return true;

  const [after, left] = await Promise.all([readRecord(context), context.cloud.listVms()]);
  const hasBegun = after.run?.plan.id !== record.run?.plan.id;
  const areAllLeft = masters.length > 0 && masters.every((vm) => left.some((other) => other.name === vm.name));
  if (hasBegun && !areAllLeft) {
    throw new Failure(
      "restore-unfinished",
      "The restore has begun, and has not finished.",
      `Mend the cause above, then run ${upCommand(session)}`,
    );
  }
  // Otherwise a later, innocent update would delete every master.
  await changeRecord(context, (current) => ({ ...current, restore: record.restore, pause: record.pause }));
  throw new Failure(
    "restore-refused",
    hasBegun
      ? "The restore was called off. The masters and their data are as before."
      : "The restore did not begin, and nothing was changed.",
    `Mend the cause above, then run baton restore again${hasBegun ? `. To go on without it, run ${upCommand(session)}` : ""}`,
  );
}

async function describeLoss({ context }: Session, { name, takenAt, kubernetesVersion }: Snapshot): Promise<string> {
  const machines = await listMachines(context);
  const names = (kept: typeof machines): string =>
    someOf(
      kept.map((machine) => machine.name),
      10,
    ) || "none";
  return [
    `Snapshot ${name} is ${describeDuration(context.clock.now() - takenAt)} old, from Kubernetes ${kubernetesVersion}. Its checksum is right, and its keys are this stack's.`,
    `Lost     every change to the cluster's objects since ${new Date(takenAt).toISOString()}`,
    `Deleted  every master: ${names(machines.filter((machine) => !("scaleSet" in machine)))}`,
    `         workers built since, undrained: ${names(machines.filter((machine) => "scaleSet" in machine && machine.createdAt > takenAt))}`,
    "Kept     the keys, the endpoint, the other workers, and the data on pods' disks",
  ].join("\n");
}
