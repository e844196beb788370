// One screen of `baton status --watch`.
import { shortRunId } from "../stored/events";
import { shortIdOf } from "../update/applied-commit";
import { alignColumns, counted } from "../util/text";
import { describeDuration, SECOND } from "../util/time";
import { versionsOf } from "./history-text";
import type { RunProgress } from "./run-progress";

const [BAR_WIDTH, MACHINES_SHOWN, STEPS_SHOWN] = [30, 12, 5];

export function progressAsText(progress: RunProgress, now: number, pause: string | undefined): string {
  const { id, what, by, job, commit, step, of, doing, share, secondsLeft, later, podsMoved, inFlight, last, outcome } =
    progress;
  const ago = (time: string): string => describeDuration(Math.max(0, now - Date.parse(time)));
  const filled = Math.floor(share * BAR_WIDTH);
  const left = secondsLeft > 0 ? `about ${describeDuration(secondsLeft * SECOND)} left` : "nearly done";
  const who = job ? `${job.actor}, in ${job.url}` : by;
  const few = (rows: string[][], shown: number): string[][] => [
    ...rows.slice(0, shown),
    ...(rows.length > shown ? [["", `and ${rows.length - shown} more`]] : []),
  ];
  const steps = doing.map((text, index) => [index === 0 ? `Step ${step} of ${of}` : "", text]);
  const facts = [
    [
      "Run",
      [`${shortRunId(id)}: ${what}`, versionsOf(progress), commit && `commit ${shortIdOf(commit.id)}`]
        .filter(Boolean)
        .join(", "),
    ],
    ["Begun by", `${who}, ${ago(progress.startedAt)} ago`],
    ...(step === 0 && of > 0 ? [[`Step 0 of ${of}`, "preparing"]] : few(steps, STEPS_SHOWN)),
    ...(of > 0
      ? [
          [
            "",
            `[${"#".repeat(filled).padEnd(BAR_WIDTH, "-")}] ${Math.floor(share * 100)}%${outcome === "running" ? `, ${left}` : ""}`,
          ],
        ]
      : []),
    ...(later
      ? [["Then", `${counted(later.stages, "more stage")}, about ${describeDuration(later.seconds * SECOND)}`]]
      : []),
    ["Pods moved", String(podsMoved)],
    ...(pause ? [["Paused by", pause]] : []),
    ...(last && outcome === "running" ? [["Last", `${last.subject}: ${last.message}, ${ago(last.time)} ago`]] : []),
    ...(outcome === "running"
      ? []
      : [
          ["Outcome", outcome],
          ...progress.errors.map(({ kind, message }) => ["", `${kind}: ${message.split("\n")[0]}`]),
        ]),
  ];
  const machines = inFlight.map(({ machine, phase, since, message }) => [machine, phase, ago(since), message]);
  const table =
    machines.length > 0
      ? ["", ...alignColumns([["In flight", "State", "For", "Now"], ...machines.slice(0, MACHINES_SHOWN)])]
      : [];
  const more = machines.length > MACHINES_SHOWN ? [`and ${machines.length - MACHINES_SHOWN} more`] : [];
  return [...alignColumns(facts), ...table, ...more].join("\n");
}
