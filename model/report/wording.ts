// The sentences and rows that the report's text and its Markdown share.
import type { Check } from "../rules/review";
import type { Share } from "../update/describe-state";
import { counted } from "../util/text";
import type { Report } from ".";
import type { ValueChange } from "./values";

function describeTime(seconds: number): string {
  const minutes = Math.max(1, Math.round(seconds / 60));
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 > 0 ? ` ${minutes % 60} min` : ""}`;
}

export function inWords(items: readonly string[]): string {
  return [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" and ");
}

export function headlineOf(report: Report): string {
  const {
    kubernetesVersion: { from, to },
    machines: { replaced, added, removed },
    podsMoved,
    seconds,
    running,
    through,
    emulatedVersion,
  } = report;
  const actions = [
    ...(replaced > 0 ? [`replaces ${counted(replaced, "machine")}`] : []),
    ...(added > 0 ? [`${running ? "adds" : "builds"} ${counted(added, "machine")}`] : []),
    ...(removed > 0 ? [`removes ${counted(removed, "machine")}`] : []),
    ...(replaced + removed > 0 || podsMoved
      ? [`moves ${podsMoved === null ? "pods that could not be counted" : counted(podsMoved, "pod")}`]
      : []),
  ];
  const what =
    actions.length > 0
      ? `${inWords(actions).replace(/^./, (first) => first.toUpperCase())}, in about ${describeTime(seconds)}`
      : "No machine changes";
  const versions = [
    `${from && from !== to ? `${from} -> ` : ""}${to}`,
    through.length > 0 && `through ${inWords(through)}`,
    emulatedVersion && `emulating ${emulatedVersion}`,
  ];
  return `Kubernetes ${versions.filter(Boolean).join(", ")}. ${what}.`;
}

export function sharesIn({ running }: Report): string {
  const ratio = ({ healthy, total }: Share): string => `${healthy}/${total}`;
  if (!running) return "nothing";
  const etcd = running.etcdVoters.total > 0 ? `${ratio(running.etcdVoters)} etcd voters` : "etcd not seen";
  return `${ratio(running.masters)} control plane nodes, ${etcd}, ${ratio(running.workers)} workers Ready`;
}

export function stateOf(report: Report): string[] {
  const isRestore = !report.running && report.repairs.length > 0;
  return isRestore ? [...report.repairs] : [`Running now: ${sharesIn(report)}.`, ...report.repairs];
}

/** With a heading row, unless there is no step. */
export function stepRowsOf({ steps }: Report): string[][] {
  const isStaged = steps.some(({ stage }) => stage > 1);
  const rows = steps.map(({ number, stage, what, change, pace: concurrency, seconds, wayBack }) => [
    ...(isStaged ? [String(stage)] : []),
    String(number),
    what,
    change,
    concurrency,
    describeTime(seconds),
    wayBack,
  ]);
  const heading = [...(isStaged ? ["Stage"] : []), "Step", "What", "Change", "Concurrency", "Time", "Way back"];
  return rows.length > 0 ? [heading, ...rows] : [];
}

export function notesOf(
  { steps, stages, window, noReturn, notCompared, isByReader, room }: Report,
  untouched: readonly string[] = [],
): [label: string, text: string][] {
  const measured = steps.filter(({ isMeasured }) => isMeasured).map(({ what }) => what);
  const times =
    measured.length > 0
      ? `measured in the last roll of ${inWords(measured)}; the rest are estimates`
      : "estimates, until this cluster has rolled once";
  const unseen = isByReader
    ? `${inWords([...notCompared, "your own resources"])}, since neither the program nor the policy pack ran`
    : notCompared.length > 0 && `${inWords(notCompared)}, until an update has recorded them`;
  const notes: [string, string][] = [
    ["Cause", [...new Set(steps.flatMap(({ causes }) => causes))].join(", ")],
    ["Stages", stages > 1 ? `${stages} updates, which baton upgrade makes in turn; Pulumi lists only the next` : ""],
    ["Window", window?.summary ?? ""],
    ["No return", noReturn ?? ""],
    ["Room", room ?? ""],
    ["Untouched", untouched.join(", ")],
    ["Not compared", unseen || ""],
    ["Times", steps.length > 0 ? times : ""],
  ];
  return notes.filter(([, text]) => text);
}

const ORDER: readonly string[] = ["error", "warning", "unknown", "waived", "later"];

/** The checks that are not simply fine, with the worst first. */
export function checkRowsOf({ checks }: Report, textsOf: (check: Check) => string[]): string[][] {
  const rows = checks.flatMap((check) => {
    const result = check.status === "ok" && check.isWaived ? "waived" : check.status;
    return [...textsOf(check), check.summary].filter(Boolean).map((text) => [result, check.rule, text]);
  });
  return ORDER.flatMap((result) => rows.filter(([own]) => own === result));
}

export function passedLineOf({ checks }: Report): string {
  return `ok  ${counted(checks.filter(({ status, isWaived }) => status === "ok" && !isWaived).length, "check")}`;
}

export function removedPoolsIn({ removedPools, leaving }: Report): string[] {
  return removedPools.map((pool) => {
    const count = leaving.find(({ group }) => group === `pool ${pool}`)?.machines.length;
    return `pool ${pool}${count ? ` and its ${counted(count, "machine")}` : ""}`;
  });
}

export function changeRowsOf({ changes }: Pick<Report, "changes">): [name: string, change: string][] {
  return changes.map((change) => [change.name, describeChange(change)]);
}

function describeChange({ kind, from, to }: ValueChange): string {
  if (kind === "file") return "the content changes";
  if (kind === "secret") return `${from === null ? "is set" : to === null ? "is removed" : "changes"} (not shown)`;
  // A text needs its quotes if it could be taken for a number, for a boolean or for the words around it.
  const isBare = (value: unknown): value is string =>
    typeof value === "string" && /^[\w./:@%+=-]+$/.test(value) && !/^(true|false|-?\d+(\.\d+)?)$/.test(value);
  const spell = (value: unknown): string => (value === null ? "(none)" : isBare(value) ? value : JSON.stringify(value));
  return `${spell(from)} -> ${spell(to)}`;
}
