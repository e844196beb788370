import { type Event, isEnd, type PodReference } from "../stored/events";

/** What is not being deleted: the pods by uid, and the machines by name. */
export interface Present {
  readonly pods: ReadonlySet<string>;
  readonly machines: ReadonlySet<string>;
}

/**
 * What a killed run did, but could not write down. It names the pods and machines before it touches them, so those of
 * them that are gone now went in that run. Empty for a run that ended, or had named none.
 */
export function missingEventsOf(events: readonly Event[], present: Present): Event[] {
  const last = events.at(-1);
  if (!last || events.some(isEnd)) return [];
  const named = new Map<string, { pod: PodReference; machine: string; pool?: string }>();
  const leaving = new Map<string, { pool?: string }>();
  const reasons = new Map<string, string>();
  for (const event of events) {
    if (event.type === "pod") named.delete(event.pod.uid);
    if ((event.type !== "machine" && event.type !== "wait") || !event.machine) continue;
    const { machine, pool, pods = [] } = event;
    for (const pod of pods) named.set(pod.uid, { pod, machine, pool });
    if (event.type !== "machine") continue;
    if (event.reason) reasons.set(machine, event.reason);
    if (event.phase === "draining" || event.phase === "deleting") leaving.set(machine, { pool });
    if (event.phase === "deleted" || event.phase === "kept") leaving.delete(machine);
    if (event.phase === "kept") for (const [uid, each] of named) if (each.machine === machine) named.delete(uid);
  }
  // A command that holds no lock may still be running. It names nothing, and is left alone.
  if (named.size + leaving.size === 0) return [];
  const common = { time: last.time, subject: last.subject, isInferred: true } as const;
  const pods = [...named.values()]
    .filter(({ pod }) => !present.pods.has(pod.uid))
    .map((each): Event => {
      const reason = reasons.get(each.machine) ?? "it had to restart";
      return { ...common, type: "pod", phase: "evicted", ...each, reason, message: `evicted ${each.pod.name}` };
    });
  const machines = [...leaving]
    .filter(([machine]) => !present.machines.has(machine))
    .map(([machine, { pool }]): Event => ({
      ...common,
      type: "machine",
      phase: "deleted",
      machine,
      pool,
      message: `deleted ${machine}`,
    }));
  const { time, subject } = last;
  return [
    ...pods,
    ...machines,
    { time, subject, type: "stage", phase: "ended", outcome: "interrupted", message: "interrupted" },
  ];
}

/** Such a run has completed the journals before it. Only an update has steps. */
export function isFinishedUpdate(events: readonly Event[]): boolean {
  return (
    events.some((event) => event.type === "stage" && event.phase === "step") &&
    events.some((event) => isEnd(event) && event.outcome === "succeeded")
  );
}
