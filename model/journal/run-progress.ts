// How far a running update has come, from its events. `baton status --watch --json` prints it, so its fields are a promise.
import { groupNameOf } from "../spec/names";
import { type Event, isBeginning, type MachinePhase, type OutlineStep } from "../stored/events";
import { sum } from "../util/text";
import { SECOND } from "../util/time";
import { machinesIn, ofType, type RunSummary, summariesOf } from "./summary";

const IN_FLIGHT: readonly MachinePhase[] = ["booting", "draining", "drained", "deleting"];

export interface InFlight {
  readonly machine: string;
  readonly phase: MachinePhase;
  readonly since: string;
  /** What it waits for, or else the last that was said of it. */
  readonly message: string;
}

export interface RunProgress extends Pick<
  RunSummary,
  "id" | "what" | "by" | "job" | "commit" | "from" | "to" | "startedAt" | "outcome" | "errors"
> {
  /** As in the preview's table. It is 0 before the first step. */
  readonly step: number;
  readonly of: number;
  readonly doing: readonly string[];
  /** From 0 to 1, by the steps' estimated times. */
  readonly share: number;
  readonly secondsLeft: number;
  readonly later?: { readonly stages: number; readonly seconds: number };
  readonly podsMoved: number;
  /** The longest in flight is first. */
  readonly inFlight: readonly InFlight[];
  /** The newest event that is not about a machine in flight. */
  readonly last?: Pick<Event, "time" | "subject" | "message">;
}

export function progressOf(
  id: string,
  all: readonly Event[],
  isRunning: boolean,
  now: number,
): RunProgress | undefined {
  const events = all.slice(Math.max(0, all.findLastIndex(isBeginning)));
  const [[first], [run]] = [events, summariesOf(id, events, isRunning)];
  if (!first || !run) return undefined;
  const { steps = [], later = undefined } = isBeginning(first) ? first : {};
  const entered = ofType("stage", events).findLast((event) => event.phase === "step");
  const [step, since] = [entered?.step ?? 0, events.slice(entered ? events.indexOf(entered) : 0)];
  const current = steps.filter(({ number }) => number === step).map((each) => advanceOf(each, since, now));
  const secondsOf = (numbers: (number: number) => boolean): number =>
    sum([...new Set(steps.map(({ number }) => number))].filter(numbers), (own) =>
      Math.max(...steps.map(({ number, seconds }) => (number === own ? seconds : 0))),
    );
  const ahead = secondsOf((number) => number > step);
  const planned = ahead + Math.max(0, ...current.map(({ plannedLeft }) => plannedLeft));
  const inFlight = inFlightIn(events);
  const isAtMachine = (event: Event): boolean =>
    "machine" in event && inFlight.some(({ machine }) => machine === event.machine);
  const last = events.findLast((event) => event.type !== "pod" && !isAtMachine(event));
  const { what, by, job, commit, from, to, startedAt, outcome, errors } = run;
  const isDone = outcome === "succeeded";
  return {
    ...{ id, what, by, job, commit, from, to, startedAt, outcome, errors, step, later, inFlight },
    of: steps.at(-1)?.number ?? 0,
    doing: current.map(({ text }) => text),
    share: isDone ? 1 : Math.min(0.99, 1 - planned / secondsOf(() => true) || 0),
    secondsLeft: isDone ? 0 : Math.round(ahead + Math.max(0, ...current.map(({ left }) => left))),
    podsMoved: run.pods.length,
    last: last && { time: last.time, subject: last.subject, message: last.message },
  };
}

/** Once a machine is done, the step's own pace counts in place of the estimate. `events` begin with the step. */
function advanceOf(
  { what, change, seconds, machines }: OutlineStep,
  events: readonly Event[],
  now: number,
): { text: string; plannedLeft: number; left: number } {
  const secondsTo = (time: number): number => Math.max(0, time - Date.parse(events[0]?.time ?? "")) / SECOND;
  const [elapsed, text] = [secondsTo(now), `${what}: ${change}`];
  if (!machines?.count) return { text, plannedLeft: seconds, left: Math.max(0, seconds - elapsed) };
  const { count, atOnce, lastPhase } = machines;
  const finished = ofType("machine", events).filter(
    ({ phase, pool }) => phase === lastPhase && groupNameOf(pool) === what,
  );
  const done = Math.min(count, finished.length);
  // A roll's first machine goes alone.
  const roundsFor = (many: number): number =>
    lastPhase === "deleted" ? Math.min(many, 1 + (many - 1) / atOnce) : many / atOnce;
  const share = roundsFor(done) / roundsFor(count);
  const whole = done > 0 ? secondsTo(Date.parse(finished.at(-1)?.time ?? "")) / share : seconds;
  // A machine that is late does not bring the later ones any nearer.
  const afterThisRound = whole * Math.max(0, 1 - share - 1 / roundsFor(count));
  return {
    text: `${text} (${done} of ${count} done)`,
    plannedLeft: seconds * (1 - share),
    left: Math.max(afterThisRound, whole - elapsed),
  };
}

function inFlightIn(events: readonly Event[]): InFlight[] {
  const said = new Map<string | undefined, string>();
  for (const event of events)
    if (event.type === "machine" || event.type === "wait") said.set(event.machine, event.message);
  return machinesIn(events)
    .filter(({ phase }) => IN_FLIGHT.includes(phase))
    .map(({ name, phase, times }) => ({
      machine: name,
      phase,
      since: times.draining ?? times[phase] ?? "",
      message: said.get(name) ?? "",
    }))
    .sort((a, b) => a.since.localeCompare(b.since));
}
