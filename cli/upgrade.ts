// Repeats an ordinary update until the stack file is reached. The program picks each stage, so this keeps no state.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { changeRecord, readRecord } from "../hooks/common/record";
import { Failure } from "../hooks/support/failure";
import { findingsIn, type Report } from "../model/report";
import { OUTSIDE_WINDOW } from "../model/rules/stages";
import { STAGE_VARIABLE, type StageRequest } from "../model/stored/hook-protocol";
import { isPlannedStop, PAUSED } from "../model/stored/record";
import { clustersIn } from "../model/stored/stack-state";
import { errorsIn } from "../model/util/finding";
import { counted, sum } from "../model/util/text";
import type { ConfirmOptions } from "./confirm";
import type { Terminal } from "./terminal";

const EXIT = { done: 0, failed: 1, unfinished: 3 } as const;

export interface UpgradeOptions extends ConfirmOptions {
  readonly retry?: boolean;
  readonly oneStage?: boolean;
  readonly policyPack?: string;
  readonly policyPackConfig?: string;
}

export async function upgrade(terminal: Terminal, options: UpgradeOptions): Promise<number> {
  const { pulumi, print } = terminal;
  const flags = policyFlagsOf(options);
  if (!options.yes) {
    const variables = options.retry ? variablesOf({ purpose: "retry" }) : {};
    const { succeeded, reports } = await pulumi.withReports("preview", variables, flags);
    if (!succeeded) return EXIT.failed;
    // With no cluster to ask about, the update would be one that nobody has confirmed.
    if (reports.length === 0) throw new Failure("no-cluster", "The program declares no cluster.", "Run pulumi up");
    for (const { cluster } of reports) await terminal.confirm(cluster, options);
  }
  if (options.retry) await forgetRollbacks(terminal);
  let request: StageRequest = { purpose: "upgrade" };
  for (let before = Infinity; ;) {
    const { succeeded, reports } = await pulumi.withReports("up", variablesOf(request), flags);
    const stop = succeeded ? undefined : await plannedStopOf(terminal, reports);
    if (!succeeded && (!stop || (stop === "window closed" && request.purpose === "wait"))) return EXIT.failed;
    if (stop === "paused") {
      print("Stopped, because the cluster is paused. To go on, run baton pause --clear, and then this again.");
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
  const pack = policyPack ?? (own ? "policies" : join(dirname(require.resolve("baton/package.json")), "policies"));
  return [`--policy-pack=${pack}`, ...(policyPackConfig ? [`--policy-pack-config=${policyPackConfig}`] : [])];
}
