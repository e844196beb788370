// The words of `baton history`.
import { shortRunId } from "../stored/events";
import { shortIdOf } from "../update/applied-commit";
import { alignColumns, shortened } from "../util/text";
import { describeDuration } from "../util/time";
import { drawTimeline, type Span } from "../util/timeline";
import type { MachineSummary, PodSummary, RunSummary } from "./summary";

const [LONGEST_CELL, LONGEST_ERROR] = [50, 160];
const INTERRUPTED = "It left no cause here. It was killed, or one of Pulumi's own steps failed: see its output.";

export function historyAsText(runs: readonly RunSummary[], now: number): string {
  const rows = runs.map((run) => [
    shortRunId(run.id),
    dateAndTime(run.startedAt),
    durationOf(run, now),
    run.job?.actor ?? run.by,
    commitOf(run),
    shortened(run.what, LONGEST_CELL),
    versionsOf(run),
    tallyOf(run.machines),
    run.pods.length > 0 ? String(run.pods.length) : "",
    run.outcome,
  ]);
  const heading = ["Run", "Began (UTC)", "Took", "Who", "Commit", "What", "Kubernetes", "Machines", "Pods", "Outcome"];
  const [first = "", ...lines] = alignColumns([heading, ...rows]);
  const indent = " ".repeat(first.indexOf("Began"));
  const errorsOf = ({ errors }: RunSummary): string[] =>
    errors.map(({ kind, message }) => indent + shortened(`${kind}: ${message.split("\n")[0]}`, LONGEST_ERROR));
  return [first, ...runs.flatMap((run, index) => [lines[index], ...errorsOf(run)])].join("\n");
}

export function runAsText(run: RunSummary, now: number): string {
  const { id, what, by, signedInAs, job, startedAt, endedAt, outcome, changes, warnings } = run;
  const errors = run.errors.flatMap(({ kind, message, remedy }) =>
    `${kind}: ${message}${remedy ? ` ${remedy}.` : ""}`.split("\n"),
  );
  const labelled = (label: string, lines: readonly (string | undefined | null | false)[]): string[][] =>
    lines.filter(Boolean).map((line, index) => [index === 0 ? label : "", String(line)]);
  const facts = [
    ...labelled("Run", [`${id}: ${what}`]),
    ...labelled("Who", [
      by,
      signedInAs && `signed in to Azure as ${signedInAs}`,
      job && `for ${job.actor}, in ${job.url}`,
    ]),
    ...labelled("Commit", [
      run.commit && run.commit.id + (run.commit.isModified ? ", with edits that are not committed" : ""),
    ]),
    ...labelled("Kubernetes", [versionsOf(run)]),
    ...labelled("Changes", changes),
    ...labelled("Began", [`${dateAndTime(startedAt)} UTC`]),
    ...labelled("Ended", [endedAt && `${dateAndTime(endedAt)} UTC, after ${durationOf(run, now)}`]),
    ...labelled("Outcome", [outcome, outcome === "interrupted" && INTERRUPTED, ...errors]),
    ...labelled("Warnings", warnings),
  ];
  const clock = (time: string | undefined): string => time?.slice(11, 19) ?? "";
  const inferred = ({ isInferred }: { isInferred?: true }): string => (isInferred ? " (inferred)" : "");
  const machines = run.machines.map((machine) => {
    const { name, phase, times, reason = "" } = machine;
    return [
      name,
      phase + inferred(machine),
      ...[times.booting, times.healthy, times.draining, times.deleted].map(clock),
      reason,
    ];
  });
  const podRow = (pod: PodSummary): string[] => [
    pod.name,
    pod.phase + inferred(pod),
    clock(pod.time),
    pod.machine,
    pod.reason,
  ];
  const table = (heading: string[], rows: string[][]): string[][] => (rows.length > 0 ? [heading, ...rows] : []);
  return [
    facts,
    run.notes.map(({ time, subject, message }) => [clock(time), subject, message]),
    table(["Machine", "State", "Created", "Healthy", "Draining", "Deleted", "Why"], machines),
    table(["Pod", "Was", "At", "On", "Why"], run.pods.map(podRow)),
  ]
    .filter((rows) => rows.length > 0)
    .map((rows) => alignColumns(rows).join("\n"))
    .join("\n\n");
}

/** As SVG. A phase that never ended lasts to the end of the run. */
export function timelineOf({ startedAt, endedAt, machines }: RunSummary, now: number): string {
  const [start, end] = [Date.parse(startedAt), endedAt ? Date.parse(endedAt) : now];
  const span = (from: string | undefined, to: string | undefined): Span =>
    from ? [Math.max(start, Date.parse(from)), to ? Date.parse(to) : end] : [undefined, undefined];
  const inOrder = (timeOf: (machine: MachineSummary) => string | undefined): MachineSummary[] =>
    machines
      .filter(timeOf)
      .sort((a, b) => (a.pool ?? "").localeCompare(b.pool ?? "") || String(timeOf(a)).localeCompare(String(timeOf(b))));
  const old = inOrder(({ times }) => times.draining ?? times.deleting).map(({ times }) => times);
  return drawTimeline(start, end, {
    boot: inOrder(({ times }) => times.booting).map(({ times }) =>
      span(times.booting, times.healthy ?? times.deleting),
    ),
    drain: old.map(({ draining, drained, kept }) => span(draining, drained ?? kept)),
    delete: old.map(({ deleting, deleted }) => span(deleting, deleted)),
  });
}

function dateAndTime(time: string): string {
  return time.slice(0, 19).replace("T", " ");
}

function durationOf({ startedAt, endedAt }: RunSummary, now: number): string {
  return describeDuration(Math.max(0, (endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt)));
}

function commitOf({ commit }: RunSummary): string {
  return commit ? shortIdOf(commit.id) + (commit.isModified ? "+edits" : "") : "";
}

export function versionsOf({ from, to = "" }: Pick<RunSummary, "from" | "to">): string {
  return from && from !== to ? `${from} -> ${to}` : to;
}

function tallyOf(machines: readonly MachineSummary[]): string {
  const count = (has: (machine: MachineSummary) => unknown): number => machines.filter(has).length;
  const [built, deleted] = [count(({ times }) => times.booting), count(({ times }) => times.deleted)];
  return [built > 0 && `+${built}`, deleted > 0 && `-${deleted}`].filter(Boolean).join(" ");
}
