// What a run did, from its events. `baton history --json` prints it, so its fields are a promise.
import {
  type Beginning,
  type Event,
  type EventOf,
  isBeginning,
  isEnd,
  type MachinePhase,
  type Outcome,
  type PodReference,
} from "../stored/events";

export interface MachineSummary {
  readonly name: string;
  readonly pool?: string;
  /** The last that it came to. */
  readonly phase: MachinePhase;
  readonly reason?: string;
  /** When it entered each phase. */
  readonly times: Readonly<Partial<Record<MachinePhase, string>>>;
  readonly isInferred?: true;
}

export type PodSummary = PodReference & Pick<EventOf<"pod">, "phase" | "machine" | "time" | "reason" | "isInferred">;

export interface RunSummary extends Omit<Beginning, "steps" | "later"> {
  readonly id: string;
  readonly startedAt: string;
  /** For a run that was interrupted, the time of its last event. Null while it runs. */
  readonly endedAt: string | null;
  readonly outcome: Outcome | "running";
  readonly errors: readonly Pick<EventOf<"error">, "kind" | "subject" | "message" | "remedy">[];
  readonly warnings: readonly string[];
  /** What it said of its steps. */
  readonly notes: readonly Pick<Event, "time" | "subject" | "message">[];
  readonly machines: readonly MachineSummary[];
  /** The pods that moved. */
  readonly pods: readonly PodSummary[];
  /** Those of DaemonSets, which Baton stopped, and which no other node takes over. */
  readonly daemonSetPods: readonly PodSummary[];
}

/** One for each beginning, oldest first. Pulumi seldom runs a plan's hooks twice, but it may. */
export function summariesOf(id: string, events: readonly Event[], isRunning: boolean): RunSummary[] {
  const runs: [Event, ...Event[]][] = [];
  for (const event of events) {
    const current = runs.at(-1);
    if (!current || isBeginning(event)) runs.push([event]);
    else current.push(event);
  }
  return runs.map((own) => summaryOf(id, own, isRunning && own === runs.at(-1)));
}

function summaryOf(id: string, events: readonly [Event, ...Event[]], isRunning: boolean): RunSummary {
  const [first] = events;
  const began = isBeginning(first) ? first : undefined;
  const { what = "update", by = "unknown", signedInAs, job, commit, from, to, changes = [] } = began ?? {};
  // Hooks that run side by side may each end it, and a failure outweighs a planned stop.
  const ends = events.filter(isEnd);
  const end = ends.find(({ outcome }) => outcome === "failed") ?? ends.at(-1);
  const pods = podsIn(events);
  const isDaemon = ({ workload }: PodSummary): boolean => workload?.startsWith("DaemonSet ") === true;
  return {
    ...{ id, what, by, signedInAs, job, commit, from, to, changes },
    startedAt: first.time,
    endedAt: end?.time ?? (isRunning ? null : (events.at(-1) ?? first).time),
    outcome: end?.outcome ?? (isRunning ? "running" : "interrupted"),
    errors: ofType("error", events).map(({ kind, subject, message, remedy }) => ({ kind, subject, message, remedy })),
    warnings: ofType("warning", events).map(({ subject, message }) => `${subject}: ${message}`),
    notes: ofType("stage", events)
      .filter(({ phase }) => phase === "step" || phase === "progress")
      .map(({ time, subject, message }) => ({ time, subject, message })),
    machines: machinesIn(events),
    pods: pods.filter((pod) => !isDaemon(pod)),
    daemonSetPods: pods.filter(isDaemon),
  };
}

export function ofType<Type extends Event["type"]>(type: Type, events: readonly Event[]): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}

export function machinesIn(events: readonly Event[]): MachineSummary[] {
  const machines: MachineSummary[] = [];
  const places = new Map<string, number>();
  for (const { machine: name, pool, phase, reason, createdAt, time, isInferred } of ofType("machine", events)) {
    const place = places.get(name) ?? machines.length;
    const before = machines[place];
    const times = { ...before?.times, [phase]: time, ...(createdAt && { booting: createdAt }) };
    const booting = before?.times.booting;
    machines[place] = {
      name,
      pool,
      phase,
      reason: reason ?? before?.reason,
      times: { ...times, ...(booting && { booting }) },
      isInferred,
    };
    // Azure may give a deleted instance's name to a later one.
    if (phase === "deleted") places.delete(name);
    else places.set(name, place);
  }
  return machines;
}

function podsIn(events: readonly Event[]): PodSummary[] {
  const pods = new Map<string, PodSummary>();
  for (const { pod, phase, machine, time, reason, isInferred } of ofType("pod", events))
    if (!isInferred || !pods.has(pod.uid)) pods.set(pod.uid, { ...pod, phase, machine, time, reason, isInferred });
  return [...pods.values()];
}
