import type { ClusterContext } from "../hooks/common/context";
import { holderFor, stateOfHolder, stillRunning } from "../hooks/common/holder";
import { keysInUseAmong } from "../hooks/common/keys";
import { withLock } from "../hooks/common/lock";
import { changeRecord, findRecord, readRecord } from "../hooks/common/record";
import { KubernetesEvents } from "../hooks/journal/kubernetes-events";
import { asPartOfRun, beginRun, endRun } from "../hooks/journal/run";
import { asFailure, describeFailure, Failure, failureAsJson } from "../hooks/support/failure";
import type { Attachments } from "../model/spec/attachments";
import type { HookTarget } from "../model/stored/hook-protocol";
import type { ClusterRecord, Run } from "../model/stored/record";
import {
  attachmentsIn,
  clustersIn,
  commandOf,
  keyringIn,
  type StoredCluster,
  variableOf,
} from "../model/stored/stack-state";
import { updateCommandFor } from "../model/update/last-failure";
import { SECOND } from "../model/util/time";
import type { StackCommands } from "./pulumi";
import type { Terminal } from "./terminal";

/** This is short, because an operator is waiting and the API server may be down. */
const RETRY_TIMEOUT = 15 * SECOND;
const LONGEST_REASON = 200;

export interface StackOptions {
  readonly stack?: string;
  readonly cluster?: string;
}

export interface Session extends Terminal {
  readonly context: ClusterContext;
  readonly record: ClusterRecord;
  readonly attachments: Attachments;
}

/** Finds a cluster in its stack's state, which holds its address and keys even after a failed first update. */
export async function findCluster(
  pulumi: StackCommands,
  name: string | undefined,
): Promise<StoredCluster & { target: HookTarget }> {
  const clusters = clustersIn(await pulumi.exportState("shown")).flatMap((cluster) => {
    // An adoption that was refused has left only the keys, which are enough to mend the cause.
    const ofKeys = variableOf(commandOf(cluster, "keyring"), "target");
    const target = cluster.target ?? (ofKeys && (JSON.parse(ofKeys) as HookTarget));
    return target ? [{ ...cluster, target }] : [];
  });
  const [found, ...others] = clusters.filter(({ target }) => !name || target.clusterName === name);
  if (clusters.length === 0) throw noCluster();
  if (!found || others.length > 0) throw new NoClusterNamed(clusters.map(({ target }) => target.clusterName));
  return found;
}

class NoClusterNamed extends Failure {
  constructor(readonly names: readonly string[]) {
    super("no-cluster", `This stack's clusters are: ${names.join(", ")}.`, "Name one with --cluster");
  }
}

/** Runs a command on each cluster of the stack, unless one is named. One that fails does not stop the others. */
export async function onEachCluster<Options extends StackOptions & { json?: boolean }>(
  command: (terminal: Terminal, options: Options) => Promise<boolean>,
  terminal: Terminal,
  options: Options,
): Promise<boolean> {
  try {
    return await command(terminal, options);
  } catch (thrown) {
    if (!(thrown instanceof NoClusterNamed) || options.cluster) throw thrown;
    const [results, documents]: [boolean[], unknown[]] = [[], []];
    for (const cluster of thrown.names) {
      const keep = (text: string): void => void documents.push({ cluster, ...JSON.parse(text) });
      const own = options.json ? { ...terminal, print: keep } : terminal;
      if (!options.json) terminal.print(`${results.length > 0 ? "\n" : ""}Cluster ${cluster}`);
      const result = await command(own, { ...options, cluster }).catch((failed: unknown) => {
        const failure = asFailure(failed);
        own.print(options.json ? failureAsJson(failure) : `error: ${describeFailure(failure)}`);
        return false;
      });
      results.push(result);
    }
    if (options.json) terminal.print(JSON.stringify(documents, undefined, 2));
    return results.every(Boolean);
  }
}

function noCluster(): Failure {
  return new Failure("no-cluster", "This stack holds no cluster.", "Run pulumi up, or name another stack with --stack");
}

export async function openSession(
  terminal: Terminal,
  options: StackOptions,
  subject: string | undefined,
  retryTimeout = RETRY_TIMEOUT,
): Promise<Session> {
  const found = await findCluster(terminal.pulumi, options.cluster);
  const cloud = terminal.connect(found.target, subject);
  if (!found.teardown && !(await findRecord(cloud))?.founded) throw noCluster();
  const record = await readRecord(cloud);
  const keys = keysInUseAmong(keyringIn(found), record);
  return {
    ...terminal,
    record,
    attachments: attachmentsIn(found),
    context: cloud.connect(keys, record.apiAddress, retryTimeout),
  };
}

export function lastRunOf({ record }: Pick<Session, "record">): Run {
  if (record.run) return record.run;
  throw new Failure(
    "no-cluster",
    "No update has begun to build this cluster's machines.",
    "Run pulumi up, unless it is running already",
  );
}

/**
 * Holds the cluster, for commands that must not run during an update or another such command. `work` gets the id to
 * ask the guard with. `force` is the operator's word that an update which may be running has ended.
 */
export function exclusively<T>(
  session: Session,
  command: string,
  work: (id: string) => Promise<T>,
  force = false,
): Promise<T> {
  const { context } = session;
  const id = context.host.randomId();
  return withLock(context, { id, purpose: `baton ${command}`, release: "always" }, async () => {
    const { holder } = await readRecord(context);
    const state = await stateOfHolder(context, holder);
    if (holder && state !== "ended" && !force) throw stillRunning(context, holder, state === "running");
    await changeRecord(context, (record) => ({ ...record, holder: holderFor(context, id, `baton ${command}`) }));
    return journaled(session, command, () => work(id), id);
  });
}

/** Runs a command that changes something, as a run of the journal. Work that returns false has failed. */
export function journaled<T>(
  { context, record, attachments }: Session,
  command: string,
  work: () => Promise<T>,
  id = context.host.randomId(),
): Promise<T> {
  return asPartOfRun(context, id, async () => {
    context.progress.listen(new KubernetesEvents(context, id));
    const outline = { what: `baton ${command}`, changes: [], steps: [] };
    await beginRun(context, id, outline, { spec: record.run?.plan.spec, attachments });
    const result = await work();
    endRun(context, result === false ? "failed" : "succeeded");
    return result;
  });
}

/** What an operator has typed as a reason. It goes into messages and tables, so it is one short line. */
export function reasonIn(typed: string | undefined): string | undefined {
  const reason = typed?.replace(/[\s\p{Cc}]+/gu, " ").trim();
  if (!reason || reason.length <= LONGEST_REASON) return reason || undefined;
  const cause = `--reason has ${reason.length} characters, but it may have ${LONGEST_REASON}. Nothing was changed.`;
  throw new Failure("invalid-value", cause, "Shorten it");
}

export function upCommand({ context, record }: Session): string {
  return updateCommandFor(record, context.target.stack);
}
