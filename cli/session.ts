import { randomUUID } from "node:crypto";
import { hostname, userInfo } from "node:os";
import type { ClusterContext } from "../hooks/common/context";
import { withLock } from "../hooks/common/lock";
import { readRecord } from "../hooks/common/record";
import { connectToCloud, connectToCluster } from "../hooks/connect";
import { systemClock } from "../hooks/support/clock";
import { Failure } from "../hooks/support/failure";
import { Progress } from "../hooks/support/progress";
import type { HookTarget } from "../model/stored/hook-protocol";
import type { ClusterKeys } from "../model/stored/keys";
import type { ClusterRecord, Run } from "../model/stored/record";
import { clustersIn, commandOf, revealed, type StoredCluster } from "../model/stored/stack-state";
import { SECOND } from "../model/util/time";
import { Pulumi } from "./pulumi";

/** This is short, because an operator is waiting and the API server may be down. */
const RETRY_TIMEOUT = 15 * SECOND;

export interface StackOptions {
  readonly stack?: string;
  readonly cluster?: string;
}

export interface Session {
  readonly pulumi: Pulumi;
  readonly context: ClusterContext;
  readonly record: ClusterRecord;
}

/** Finds a cluster in its stack's state, which holds its address and keys even after a failed first update. */
export async function findCluster(
  pulumi: Pulumi,
  name: string | undefined,
): Promise<StoredCluster & { target: HookTarget }> {
  const clusters = clustersIn(await pulumi.exportState("shown")).flatMap(({ target, ...rest }) =>
    target ? [{ ...rest, target }] : [],
  );
  const names = clusters.map(({ target }) => target.clusterName).join(", ");
  const [found, ...others] = clusters.filter(({ target }) => !name || target.clusterName === name);
  if (clusters.length === 0)
    throw new Failure(
      "no-cluster",
      "This stack holds no cluster.",
      "Run pulumi up, or name another stack with --stack",
    );
  if (!found || others.length > 0)
    throw new Failure("no-cluster", `This stack's clusters are: ${names}.`, "Name one with --cluster");
  return found;
}

export async function openSession(
  options: StackOptions,
  subject: string,
  retryTimeout = RETRY_TIMEOUT,
): Promise<Session> {
  const pulumi = new Pulumi(options.stack);
  const found = await findCluster(pulumi, options.cluster);
  const keys = JSON.parse(revealed(commandOf(found, "pki")?.outputs?.stdout) as string) as ClusterKeys;
  const progress = new Progress(subject, systemClock, (line) => console.error(line));
  setInterval(() => progress.tick(), 5 * SECOND).unref();
  const cloud = connectToCloud(found.target, systemClock, progress);
  const record = await readRecord(cloud);
  return { pulumi, record, context: connectToCluster(cloud, keys, record.apiAddress, retryTimeout) };
}

export function lastRunOf({ record }: Session): Run {
  if (record.run) return record.run;
  throw new Failure("no-cluster", "No update of this cluster has begun.", "Run pulumi up");
}

/** Holds the cluster's lock, for commands that must not run during an update or another such command. */
export function exclusively<T>({ context }: Session, command: string, work: () => Promise<T>): Promise<T> {
  return withLock(context, { id: randomUUID(), purpose: `baton ${command}`, release: "always" }, work);
}

export function operator(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return hostname();
  }
}

export function upCommand({ context }: Session): string {
  return `pulumi up -s ${context.target.stack}`;
}
