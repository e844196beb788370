import type { Check } from "../rules/review";
import { alignColumns, counted, someOf } from "../util/text";
import type { Report } from ".";
import {
  changeRowsOf,
  checkRowsOf,
  headlineOf,
  notesOf,
  passedLineOf,
  removedPoolsIn,
  stateOf,
  stepRowsOf,
} from "./wording";

const WARNINGS_SHOWN = 5;
const MACHINES_SHOWN = 12;
const ENGINE_NOT_SEEN = "Pulumi's own list shows what happens to addons and other resources.";

/**
 * The report for `pulumi preview`. A program is not told what the engine plans, so this says nothing of other resources.
 * Errors are only counted, because the refusal after it lists them in full.
 */
export function reportAsText(report: Report): string {
  const checks = checkRowsOf(report, textsOf);
  // The warnings of a settled cluster are logged on their own.
  if (report.isSettled)
    return [
      [headlineOf(report), ...stateOf(report)].join(" "),
      ...linesOf(checks.filter(([result]) => result !== "warning")),
    ].join("\n");
  const paragraphs = [
    [headlineOf(report), ...stateOf(report)],
    removedPoolsIn(report).map((pool) => `Deletes ${pool}.`),
    linesOf(checks),
    titled("Changes", changeRowsOf(report)),
    titled(
      "Machines that go",
      report.leaving.map(({ group, machines }) => [group, someOf(machines, MACHINES_SHOWN)]),
    ),
    alignColumns(stepRowsOf(report)),
    alignColumns(notesOf(report).map(([label, text]) => [`${label}:`, text])),
    [...(report.isByReader ? [] : [ENGINE_NOT_SEEN]), passedLineOf(report)],
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

/** A finding may go on with lines to paste into the stack file, which keep their indentation. */
function linesOf(checks: readonly (readonly string[])[]): string[] {
  return alignColumns(
    checks.flatMap(([result = "", rule = "", text = ""]) =>
      text.split("\n").map((line, index) => (index === 0 ? [result, rule, line] : ["", "", line])),
    ),
  );
}

function titled(title: string, rows: readonly (readonly string[])[]): string[] {
  return rows.length > 0 ? [title, ...alignColumns(rows).map((line) => `  ${line}`)] : [];
}

function textsOf({ status, findings }: Check): string[] {
  if (status === "error") return [`${counted(findings.length, "problem")}, listed in the error below`];
  const rest = findings.length - WARNINGS_SHOWN;
  return [
    ...findings.slice(0, WARNINGS_SHOWN).map(({ message }) => message),
    ...(rest > 0 ? [`and ${rest} more, which baton plan lists`] : []),
  ];
}
