import type { Check } from "../rules/review";
import { alignColumns, counted } from "../util/text";
import type { Report } from ".";
import { checkRowsOf, headlineOf, notesOf, stateOf, stepRowsOf } from "./wording";

const WARNINGS_SHOWN = 5;

/** The report for `pulumi preview`. Errors are only counted, because the refusal after it lists them in full. */
export function reportAsText(report: Report): string {
  if (report.isSettled) return headlineOf(report);
  const paragraphs = [
    [headlineOf(report), ...stateOf(report)],
    alignColumns(stepRowsOf(report)),
    alignColumns(notesOf(report).map(([label, text]) => [`${label}:`, text])),
    alignColumns(checkRowsOf(report, textsOf)),
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function textsOf({ status, findings }: Check): string[] {
  if (status === "error") return [`${counted(findings.length, "problem")}, listed in the error below`];
  const rest = findings.length - WARNINGS_SHOWN;
  return [
    ...findings.slice(0, WARNINGS_SHOWN).map(({ message }) => message),
    ...(rest > 0 ? [`and ${rest} more, which baton plan lists`] : []),
  ];
}
