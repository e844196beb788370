import { createHash } from "node:crypto";
import { answeringAmong, isPresentVoter, leaderOf } from "../../model/cluster/etcd-quorum";
import { servedVersionOf } from "../../model/cluster/health";
import { distinctVersions } from "../../model/kubernetes/versions";
import { linesOfEveryCa } from "../../model/stored/keyring";
import type { Snapshot } from "../../model/stored/plan";
import type { ControlPlaneObservation } from "../../model/update/observation";
import { MINUTE, SECOND } from "../../model/util/time";
import type { ClusterContext } from "../common/context";
import { retry } from "../support/clock";
import { asFailure, Failure } from "../support/failure";

const DIGEST_BYTES = 32;
const A_FEW_TIMES = { within: MINUTE, longestPause: 10 * SECOND, isTransient: () => true };

/** Copies etcd to the cluster's storage, then reads the copy back and checks it. */
export async function takeSnapshot(
  context: ClusterContext,
  { masters, members }: ControlPlaneObservation,
  reason: string,
): Promise<Snapshot> {
  const { clock, etcd, snapshots } = context;
  // The leader has every acknowledged write.
  const voters = answeringAmong(members).filter(({ name }) => isPresentVoter(members, name));
  const source = leaderOf(voters) ?? voters[0];
  const kubernetesVersion = distinctVersions(masters.map(({ versions }) => servedVersionOf(versions))).at(-1);
  if (!source?.status || !kubernetesVersion)
    throw new Failure("snapshot-failed", "No etcd member is healthy enough to take a snapshot from.");
  const takenAt = clock.now();
  const name = new Date(takenAt)
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-");
  const snapshot = { name, takenAt, kubernetesVersion, etcdVersion: source.status.version, reason };
  try {
    await retry(clock, A_FEW_TIMES, async () => {
      await etcd.snapshot(source.name, (content) => snapshots.save(snapshot, checked(content)));
      await verifySnapshot(context, name);
    });
  } catch (thrown) {
    throw new Failure("snapshot-failed", `The etcd snapshot could not be saved: ${asFailure(thrown).message}`);
  }
  return snapshot;
}

/** Reads a snapshot to its end. It fails on a wrong checksum, and on a snapshot of a cluster with other keys. */
export async function verifySnapshot({ snapshots, keys }: ClusterContext, name: string): Promise<void> {
  if (await holdsOneOf(await snapshots.read(name), linesOfEveryCa(keys.keyring))) return;
  const cause = `Snapshot ${name} is from a cluster with other keys, so this stack cannot restore it.`;
  throw new Failure(
    "foreign-snapshot",
    cause,
    "Choose a snapshot of this cluster, or name the cluster that took it with --from and --cluster-name",
  );
}

/** Reads a snapshot to its end, and fails on a wrong checksum. */
export async function holdsOneOf(snapshot: AsyncIterable<Buffer>, lines: readonly string[]): Promise<boolean> {
  const longest = Math.max(...lines.map(({ length }) => length));
  let [tail, isFound] = [Buffer.alloc(0), false];
  for await (const chunk of checked(snapshot)) {
    const joined = Buffer.concat([tail, chunk]);
    isFound ||= lines.some((line) => joined.includes(line));
    tail = joined.subarray(-longest);
  }
  return isFound;
}

/** Passes a snapshot's bytes through. Throws at the end unless the last 32 bytes are the SHA-256 of all the others. */
export async function* checked(content: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const hash = createHash("sha256");
  let [tail, hashed] = [Buffer.alloc(0), 0];
  for await (const chunk of content) {
    const joined = Buffer.concat([tail, chunk]);
    const cut = Math.max(0, joined.length - DIGEST_BYTES);
    hash.update(joined.subarray(0, cut));
    [tail, hashed] = [joined.subarray(cut), hashed + cut];
    yield chunk;
  }
  if (hashed === 0 || !hash.digest().equals(tail))
    throw new Error("The snapshot is cut short or damaged: its checksum does not match.");
}
