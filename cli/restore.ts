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

/**
 * Notes the snapshot in the cluster state blob and runs the update that rebuilds the control plane nodes from it. It
 * needs no API server.
 */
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
      (last) => console.log(`Saved the current state of the cluster as snapshot ${last.name}.`),
      (thrown: unknown) => console.log(`Could not save the current state of the cluster: ${asFailure(thrown).message}`),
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
      `Fix the cause above, then run ${upCommand(session)}`,
    );
  }
  // Cancel the restore, or the next ordinary update would delete every control plane node.
  await changeRecord(context, (current) => ({ ...current, restore: record.restore, pause: record.pause }));
  throw new Failure(
    "restore-refused",
    hasBegun
      ? "The restore was cancelled. The control plane nodes and their data are unchanged."
      : "The restore did not begin, and nothing was changed.",
    "Fix the cause above, then run baton restore " +
      `again${hasBegun ? `. To continue without a restore, run ${upCommand(session)}` : ""}`,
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
    `Snapshot ${name} is ${describeDuration(context.clock.now() - takenAt)} old, from Kubernetes ` +
      `${kubernetesVersion}. Its checksum is valid, and it was taken from this cluster.`,
    `Lost     every change to the cluster's objects since ${new Date(takenAt).toISOString()}`,
    `Deleted  every control plane node: ${names(machines.filter((machine) => !("scaleSet" in machine)))}`,
    `         workers built since, undrained: ${names(machines.filter((machine) => "scaleSet" in machine && machine.createdAt > takenAt))}`,
    "Kept     the keys, the API server endpoint, the other workers, and the data on persistent volumes",
  ].join("\n");
}
