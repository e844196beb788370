import type { ClusterContext } from "../hooks/common/context";
import { readControlPlane } from "../hooks/common/observe";
import { takeSnapshot } from "../hooks/control-plane/etcd-snapshot";
import type { Snapshot } from "../model/stored/plan";
import type { ClusterRecord } from "../model/stored/record";
import { alignColumns } from "../model/util/text";
import { describeDuration } from "../model/util/time";
import { journaled, openSession, reasonIn, type StackOptions } from "./session";
import { listSnapshotsFrom, type SourceOptions } from "./snapshot-source";
import type { Terminal } from "./terminal";

export async function snapshot(
  terminal: Terminal,
  options: StackOptions & SourceOptions & { list?: boolean; json?: boolean; reason?: string },
): Promise<boolean> {
  const reason = reasonIn(options.reason);
  const session = await openSession(terminal, options, "snapshot");
  const { context, record } = session;
  const why = `by ${context.host.operator()}${reason ? `: ${reason}` : ""}`;
  const taken = options.list
    ? undefined
    : await journaled(session, `snapshot${reason ? ` (${reason})` : ""}`, () => snapshotNow(context, record, why));
  const listed = await (options.from ? listSnapshotsFrom(session, options) : context.snapshots.list());
  const shown = listed.filter(({ name }) => !taken || name === taken.name);
  if (options.json) {
    terminal.print(
      JSON.stringify({ snapshots: shown.map((kept) => ({ ...kept, takenAt: new Date(kept.takenAt) })) }, undefined, 2),
    );
    return true;
  }
  const rows = shown.map(({ name, takenAt, kubernetesVersion, etcdVersion, bytes, isOwnerUnknown, reason: own }) => [
    name,
    describeDuration(context.clock.now() - takenAt),
    kubernetesVersion,
    etcdVersion,
    `${(bytes / 1e6).toFixed(1)} MB`,
    isOwnerUnknown ? "owner unknown" : (own ?? "not recorded"),
  ]);
  terminal.print(
    rows.length > 0
      ? alignColumns([["Snapshot", "Age", "Kubernetes", "etcd", "Size", "Why"], ...rows]).join("\n")
      : "There are no snapshots.",
  );
  return true;
}

export async function snapshotNow(context: ClusterContext, record: ClusterRecord, reason: string): Promise<Snapshot> {
  const taken = await takeSnapshot(context, await readControlPlane(context, record), reason);
  context.progress.note(`saved snapshot ${taken.name}`);
  return taken;
}
