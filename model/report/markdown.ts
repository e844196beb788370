import type { Report } from ".";
import { checkRowsOf, headlineOf, notesOf, stateOf, stepRowsOf } from "./wording";

export function reportAsMarkdown(report: Report): string {
  const checks = checkRowsOf(report, ({ findings }) => findings.map(({ message }) => message));
  const shown = report.isSettled ? checks.filter(([status]) => status !== "ok") : checks;
  const blocks = [
    `### Cluster ${report.cluster}${report.isRefused ? ": refused" : ""}`,
    `**${escaped(headlineOf(report))}**`,
    ...(report.isSettled
      ? []
      : [
          ...stateOf(report).map(escaped),
          table(stepRowsOf(report)),
          timeline(report),
          notesOf(report)
            .map(([label, text]) => `- **${label}:** ${escaped(text)}`)
            .join("\n"),
        ]),
    table([["Result", "Rule", "Detail"], ...shown]),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

/** Names from the cluster must not become markup, links or mentions in a pull request. */
export function escaped(text: string): string {
  return text
    .replace(/[\\`*_[\]<|~&$#]/g, "\\$&")
    .replaceAll("@", "@\u200b")
    .replace(/\s*[\r\n]\s*/g, " ");
}

function table([heading, ...rows]: readonly (readonly string[])[]): string {
  if (!heading || rows.length === 0) return "";
  return [heading, heading.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map(escaped).join(" | ")} |`)
    .join("\n");
}

// Mermaid's axis shows dates in the reader's time zone, so the update starts at a local midnight.
function timeline({ steps }: Report): string {
  if (steps.length === 0) return "";
  const moment = (second: number): string => new Date(Date.UTC(2000, 0, 1, 0, 0, second)).toISOString().slice(0, 19);
  const tasks = steps.map(({ what, startsAtSecond, seconds }) => `  ${what} :${moment(startsAtSecond)}, ${seconds}s`);
  return [
    "```mermaid",
    "gantt",
    "  dateFormat YYYY-MM-DDTHH:mm:ss",
    "  axisFormat %H:%M",
    "  todayMarker off",
    ...tasks,
    "```",
  ].join("\n");
}
