// The sentences and rows that the report's text and its Markdown share.
import type { Check } from "../rules/review";
import { counted } from "../util/text";
import type { Report, Share } from ".";

function describeTime(seconds: number): string {
  const minutes = Math.max(1, Math.round(seconds / 60));
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 > 0 ? ` ${minutes % 60} min` : ""}`;
}

function inWords(items: readonly string[]): string {
  return [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" and ");
}

export function headlineOf(report: Report): string {
  const {
    kubernetesVersion: { from, to },
    machines: { replaced, added, removed },
    podsMoved,
    seconds,
    running,
  } = report;
  if (report.isSettled) return `Kubernetes ${to}, as declared: ${sharesIn(report)}.`;
  const actions = [
    ...(replaced > 0 ? [`replaces ${counted(replaced, "machine")}`] : []),
    ...(added > 0 ? [`${running ? "adds" : "builds"} ${counted(added, "machine")}`] : []),
    ...(removed > 0 ? [`removes ${counted(removed, "machine")}`] : []),
    ...(replaced + removed > 0
      ? [`moves ${podsMoved === null ? "pods that could not be counted" : counted(podsMoved, "pod")}`]
      : []),
  ];
  const what =
    actions.length > 0
      ? `${inWords(actions).replace(/^./, (first) => first.toUpperCase())}, in about ${describeTime(seconds)}`
      : "No machine changes";
  return `Kubernetes ${from && from !== to ? `${from} -> ` : ""}${to}. ${what}.`;
}

function sharesIn({ running }: Report): string {
  const ratio = ({ healthy, total }: Share): string => `${healthy}/${total}`;
  return running
    ? `${ratio(running.masters)} control plane nodes, ${ratio(running.etcdVoters)} etcd voters, ${ratio(running.workers)} workers Ready`
    : "nothing";
}

export function stateOf(report: Report): string[] {
  const isRestore = !report.running && report.repairs.length > 0;
  return isRestore ? [...report.repairs] : [`Running now: ${sharesIn(report)}.`, ...report.repairs];
}

/** With a heading row, unless there is no step. */
export function stepRowsOf({ steps }: Report): string[][] {
  const rows = steps.map(({ number, what, change, pace: concurrency, seconds, wayBack }) => [
    String(number),
    what,
    change,
    concurrency,
    describeTime(seconds),
    wayBack,
  ]);
  return rows.length > 0 ? [["Step", "What", "Change", "Concurrency", "Time", "Way back"], ...rows] : [];
}

export function notesOf({ steps, noReturn, untouched }: Report): [label: string, text: string][] {
  const measured = steps.filter(({ isMeasured }) => isMeasured).map(({ what }) => what);
  const times =
    measured.length > 0
      ? `measured in the last roll of ${inWords(measured)}; the rest are estimates`
      : "estimates, until this cluster has rolled once";
  const notes: [string, string][] = [
    ["Cause", [...new Set(steps.flatMap(({ causes }) => causes))].join(", ")],
    ["No return", noReturn ?? ""],
    ["Untouched", untouched.join(", ")],
    ["Times", steps.length > 0 ? times : ""],
  ];
  return notes.filter(([, text]) => text);
}

const ORDER: readonly Check["status"][] = ["ok", "later", "unknown", "warning", "error"];

/** Rows are sorted with the worst last. Rules that passed with nothing to say share one row. */
export function checkRowsOf({ checks }: Report, textsOf: (check: Check) => string[]): string[][] {
  const isSilent = ({ status, summary }: Check): boolean => status === "ok" && !summary;
  const silent = checks.filter(isSilent).length;
  const rows = checks
    .filter((check) => !isSilent(check))
    .flatMap((check) =>
      [...textsOf(check), check.summary].filter(Boolean).map((text) => [check.status, check.rule, text]),
    );
  const all = [...rows, ...(silent > 0 ? [["ok", counted(silent, "other rule"), ""]] : [])];
  return ORDER.flatMap((status) => all.filter(([own]) => own === status));
}
