import { writeFileSync } from "node:fs";
import type { CloudContext } from "../hooks/common/context";
import { readActivity } from "../hooks/common/holder";
import { readRecord, RECORD_MISSING } from "../hooks/common/record";
import { mapAtMost } from "../hooks/support/all-of";
import { asFailure, Failure } from "../hooks/support/failure";
import { historyAsText, runAsText, timelineOf } from "../model/journal/history-text";
import { type RunSummary, summariesOf } from "../model/journal/summary";
import { parseEvents } from "../model/stored/events";
import { counted, someOf } from "../model/util/text";
import { findCluster, type StackOptions } from "./session";
import type { Terminal } from "./terminal";
import { notWritten } from "./write-file";

const READS_AT_ONCE = 8;

export interface HistoryOptions extends StackOptions {
  /** The start of a run's id. */
  readonly run?: string;
  readonly limit?: number;
  readonly json?: boolean;
  readonly svg?: string;
}

/** Needs neither the API server nor the cluster state blob. */
export async function history(terminal: Terminal, options: HistoryOptions): Promise<boolean> {
  const context = terminal.connect((await findCluster(terminal.pulumi, options.cluster)).target, "history");
  const [ids, running] = await Promise.all([context.journal.list(), runningId(context)]);
  const chosen = options.run === undefined ? ids.slice(0, options.limit) : [idStarting(options.run, ids)];
  const read = async (id: string): Promise<RunSummary[]> =>
    summariesOf(id, parseEvents(String(await context.journal.read(id))), id === running);
  const runs = (await mapAtMost(READS_AT_ONCE, chosen, read))
    .flat()
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  const [now, earlier] = [context.clock.now(), options.run === undefined ? ids.length - chosen.length : 0];
  if (options.svg !== undefined) draw(runs, options.svg, now);
  if (options.json) terminal.print(JSON.stringify({ runs, earlier }, undefined, 2));
  else if (options.run !== undefined) terminal.print(runs.map((run) => runAsText(run, now)).join("\n\n"));
  else if (runs.length === 0)
    terminal.print("The journal is empty. It begins with the next update or command that changes something.");
  else
    terminal.print(
      historyAsText(runs, now) + (earlier > 0 ? `\nand ${counted(earlier, "earlier run")}: raise --limit` : ""),
    );
  return true;
}

async function runningId(context: CloudContext): Promise<string | undefined> {
  try {
    const activity = await readActivity(context);
    return activity && !activity.isSilent ? (await readRecord(context)).holder?.id : undefined;
  } catch (thrown) {
    if (asFailure(thrown).kind === RECORD_MISSING) return undefined;
    throw thrown;
  }
}

function idStarting(typed: string, ids: readonly string[]): string {
  const found = ids.filter((id) => id.startsWith(typed.toLowerCase()));
  if (found[0] && found.length === 1) return found[0];
  throw found.length === 0
    ? new Failure("no-run", `No run's id starts with ${typed}.`, "See baton history")
    : new Failure("no-run", `Several runs' ids start with ${typed}.`, `Name one of: ${someOf(found)}`);
}

function draw(runs: readonly RunSummary[], path: string, now: number): void {
  const run = runs.find(({ machines }) => machines.length > 0);
  if (!run)
    throw new Failure(
      "no-run",
      "No machine was built, drained or deleted, so there is no timeline.",
      "Name another run",
    );
  try {
    writeFileSync(path, timelineOf(run, now));
  } catch (thrown) {
    throw notWritten(path, thrown);
  }
}
