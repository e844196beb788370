// Repeats an ordinary update until the stack file is reached. The program picks each stage, so this keeps no state.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CloudContext } from "../hooks/common/context";
import { changeRecord, readRecord } from "../hooks/common/record";
import { Failure } from "../hooks/support/failure";
import { packageFile } from "../hooks/support/package";
import { isFinishedUpdate } from "../model/journal/interrupted";
import { findingsIn, type Report } from "../model/report";
import { OUTSIDE_WINDOW } from "../model/rules/stages";
import { type ClusterShape, shapeOf } from "../model/spec/cluster-spec";
import { parseEvents } from "../model/stored/events";
import { STAGE_VARIABLE, type StageRequest } from "../model/stored/hook-protocol";
import { finalizedSpecOf, isPlannedStop, PAUSED } from "../model/stored/record";
import { clustersIn, type StoredCluster } from "../model/stored/stack-state";
import { errorsIn } from "../model/util/finding";
import { counted, sum } from "../model/util/text";
import type { ConfirmOptions } from "./confirm";
import { machineTargetsOf } from "./targets";
import type { Terminal } from "./terminal";

const EXIT = { done: 0, failed: 1, unfinished: 3 } as const;
const IS_PAUSED = "Stopped, because the cluster is paused. To go on, run baton pause --clear, and then this again.";

export interface UpgradeOptions extends ConfirmOptions {
  readonly retry?: boolean;
  readonly oneStage?: boolean;
  readonly policyPack?: string;
  readonly policyPackConfig?: string;
}

export async function upgrade(terminal: Terminal, options: UpgradeOptions): Promise<number> {
  const { pulumi, print } = terminal;
  const flags = policyFlagsOf(options);
  const paused = await pausedClustersOf(terminal);
  if (paused.length > 0) return scaleOut(terminal, paused, flags, options);
  if (!(await isConfirmed(terminal, options.retry ? variablesOf({ purpose: "retry" }) : {}, flags, options)))
    return EXIT.failed;
  if (options.retry) await forgetRollbacks(terminal);
  let request: StageRequest = { purpose: "upgrade" };
  for (let before = Infinity; ;) {
    const { succeeded, reports } = await pulumi.withReports("up", variablesOf(request), flags);
    const stop = succeeded ? undefined : await plannedStopOf(terminal, reports);
    if (!succeeded && (!stop || (stop === "window closed" && request.purpose === "wait"))) return EXIT.failed;
    if (stop === "paused") {
      print(IS_PAUSED);
      return EXIT.unfinished;
    }
    // The roll has stopped short of the steps after it, which one more update applies.
    if (stop === "window closed") {
      request = { purpose: "wait" };
      continue;
    }
    const waiting = reports.filter(({ window }) => window?.isOpen === false);
    const left = sum(reports, (report) => (waiting.includes(report) || stop ? 0 : report.stages - 1));
    if (left === 0) return finish(terminal, waiting);
    if (left >= before)
      throw new Failure("no-progress", "A stage has succeeded, but as many are left as before.", "Run baton status");
    before = left;
    print(`That stage is done, with ${counted(left, "stage")} to go.`);
    if (options.oneStage) return EXIT.unfinished;
  }
}

/** Returns false if the preview fails. */
async function isConfirmed(
  terminal: Terminal,
  variables: Record<string, string>,
  flags: readonly string[],
  options: UpgradeOptions,
): Promise<boolean> {
  if (options.yes) return true;
  const { succeeded, reports } = await terminal.pulumi.withReports("preview", variables, flags);
  if (!succeeded) return false;
  // With no cluster to ask about, the update would be one that nobody has confirmed.
  if (reports.length === 0) throw new Failure("no-cluster", "The program declares no cluster.", "Run pulumi up");
  for (const { cluster } of reports) await terminal.confirm(cluster, options);
  return true;
}

interface PausedCluster {
  readonly urn: string;
  readonly context: CloudContext;
  /** Of its last update. */
  readonly planId: string;
  readonly shape: ClusterShape;
}

/** If this cannot be read, the update says why. */
async function pausedClustersOf({ pulumi, connect }: Terminal): Promise<PausedCluster[]> {
  const read = async ({ component: { urn }, target }: StoredCluster): Promise<PausedCluster[]> => {
    const context = target && connect(target, undefined);
    const record = await context?.store.read();
    if (!context || !record?.pause || !record.run) return [];
    // A pool that an unfinished update has added, or removed, is left as it is.
    const { masterSlots, pools } = shapeOf(record.run.plan.spec);
    const lasting = shapeOf(finalizedSpecOf(record) ?? record.run.plan.spec).pools;
    return [
      {
        urn,
        context,
        planId: record.run.plan.id,
        shape: { masterSlots, pools: pools.filter((name) => lasting.includes(name)) },
      },
    ];
  };
  return pulumi
    .exportState("shown")
    .then(async (state) => (await Promise.all(clustersIn(state).map(read))).flat())
    .catch(() => []);
}

/** Of all that the stack file asks, a paused cluster gets only further workers. The rule `paused` refuses any other update. */
async function scaleOut(
  terminal: Terminal,
  clusters: readonly PausedCluster[],
  policyFlags: readonly string[],
  options: UpgradeOptions,
): Promise<number> {
  for (const { urn, context, planId, shape } of clusters) {
    const { clusterName } = context.target;
    const variables = variablesOf({ purpose: "repair", clusterName, shape, scalesOut: true });
    const flags = [...policyFlags, ...machineTargetsOf(urn, shape)];
    if (!(await isConfirmed(terminal, variables, flags, options))) return EXIT.failed;
    const { succeeded, reports } = await terminal.pulumi.withReports("up", variables, flags);
    if (succeeded || (await hasSucceededSince(context, planId)))
      terminal.print(`Cluster ${clusterName} has its further workers. Nothing else was changed.`);
    else if ((await plannedStopOf(terminal, reports)) !== "paused") return EXIT.failed;
  }
  terminal.print(IS_PAUSED);
  return EXIT.unfinished;
}

/** The engine fails at its very end if the stack file has dropped a resource that the targets leave out. */
async function hasSucceededSince(context: CloudContext, planId: string): Promise<boolean> {
  const id = (await readRecord(context)).run?.plan.id ?? planId;
  return id !== planId && isFinishedUpdate(parseEvents(String(await context.journal.read(id))));
}

function variablesOf(request: StageRequest): Record<string, string> {
  return { [STAGE_VARIABLE]: JSON.stringify(request) };
}

function finish({ print }: Terminal, waiting: readonly Report[]): number {
  for (const { cluster, window } of waiting)
    print(`Cluster ${cluster} has not reached the stack file. The maintenance window ${window?.summary}.`);
  if (waiting.length === 0) print("The stack file is reached.");
  return waiting.length > 0 ? EXIT.unfinished : EXIT.done;
}

/** Why an update failed, if that was a window or a pause and nothing else. */
async function plannedStopOf(
  terminal: Terminal,
  reports: readonly Report[],
): Promise<"paused" | "outside a window" | "window closed" | undefined> {
  const refusals = reports.flatMap((report) => errorsIn(findingsIn(report))).map(({ rule }) => rule);
  if (refusals.length > 0) {
    if (!refusals.every((rule) => rule === PAUSED || rule === OUTSIDE_WINDOW)) return undefined;
    return refusals.includes(PAUSED) ? "paused" : "outside a window";
  }
  // Pulumi has printed its own error, which matters more than one from here.
  const records = await contextsOf(terminal)
    .then((contexts) => Promise.all(contexts.map(readRecord)))
    .catch(() => []);
  const isPaused = records.some(({ pause }) => pause);
  // The policy pack refuses a paused cluster before the program has written its report.
  if (reports.length < records.length) return isPaused ? "paused" : undefined;
  const kinds = records
    .flatMap(({ run }) => (run?.stage === "settled" ? [] : (run?.failures ?? [])))
    .map(({ kind }) => kind);
  if (kinds.length === 0 || !kinds.every(isPlannedStop)) return undefined;
  return isPaused ? "paused" : "window closed";
}

async function contextsOf({ pulumi, connect }: Terminal): Promise<ReturnType<Terminal["connect"]>[]> {
  const clusters = clustersIn(await pulumi.exportState("shown"));
  return clusters.flatMap(({ target }) => (target ? connect(target, "upgrade") : []));
}

async function forgetRollbacks(terminal: Terminal): Promise<void> {
  for (const context of await contextsOf(terminal))
    await changeRecord(context, (record) => ({ ...record, rolledBack: undefined }));
}

/** The project's own pack, as `baton init` writes it, or else the one in the package. */
function policyFlagsOf({ policyPack, policyPackConfig }: UpgradeOptions): string[] {
  const own = existsSync(join("policies", "PulumiPolicy.yaml"));
  const pack = policyPack ?? (own ? "policies" : packageFile("policies"));
  return [`--policy-pack=${pack}`, ...(policyPackConfig ? [`--policy-pack-config=${policyPackConfig}`] : [])];
}
