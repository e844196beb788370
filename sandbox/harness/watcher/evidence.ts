// What the watcher saw, and which promises that breaks. It shares no logic with the product.
import type { Journal } from "../../azure/control";

/** A pod that a drain must move. Times are epoch milliseconds. */
export interface PodTimeline {
  readonly name: string;
  node?: string;
  /** When it was first seen on that node. */
  placedAt?: number;
  /** When it was asked to stop, with time to do so. */
  askedToStopAt?: number;
  goneAt?: number;
  /** If it was a ready web pod when it began to go: how many others were ready. */
  othersReady?: number;
}

export interface Evidence {
  readonly acknowledgedWrites: string[];
  /** The longest time in which no control plane node took a write. */
  longestOutage: number;
  readonly pods: Record<string, PodTimeline>;
  /** Control plane nodes whose API server ran on for seconds without an etcd member, while others served. */
  readonly servedWithoutEtcd: string[];
}

export interface Circumstances {
  readonly journal: Journal;
  readonly storedWrites: readonly string[];
  /** Machines that the test itself deleted or powered off. */
  readonly lostMachines: readonly string[];
  readonly minAvailable: number;
}

/** Long enough for an election, and for the watcher to give up on a control plane node that hangs. */
const LONGEST_OUTAGE_MS = 12_000;

export function violationsIn(
  evidence: Evidence,
  { journal, storedWrites, lostMachines, minAvailable }: Circumstances,
): string[] {
  const stored = new Set(storedWrites);
  const lostWrites = evidence.acknowledgedWrites.filter((key) => !stored.has(key));
  const pods = Object.values(evidence.pods).filter(({ node }) => node && !lostMachines.includes(node));
  const events = journal.filter((entry) => entry.kind === "machine");
  const deletions = events.filter(({ event }) => event === "deleted");
  // Azure may give a deleted machine's name to a later one.
  const isOnNamesake = ({ node, placedAt = 0 }: PodTimeline, deletedAt: number): boolean =>
    events
      .filter(({ event, hostName }) => event === "created" && hostName.toLowerCase() === node)
      .some(({ time }) => deletedAt < Date.parse(time) && Date.parse(time) < placedAt);
  const undrained = deletions.flatMap(({ hostName, time }) =>
    pods
      .filter(
        (pod) =>
          pod.node === hostName.toLowerCase() &&
          !isOnNamesake(pod, Date.parse(time)) &&
          Math.min(pod.askedToStopAt ?? Infinity, pod.goneAt ?? Infinity) > Date.parse(time),
      )
      .map((pod) => `undrained: ${pod.node} was deleted under ${pod.name}`),
  );
  return [
    ...(evidence.longestOutage > LONGEST_OUTAGE_MS
      ? [`quorum: no control plane node took a write for ${Math.round(evidence.longestOutage / 1000)} s`]
      : []),
    ...(lostWrites.length > 0 ? [`lost-write: ${lostWrites.length} acknowledged writes are gone`] : []),
    ...undrained,
    ...pods
      .filter(({ othersReady }) => othersReady !== undefined && othersReady < minAvailable)
      .map(({ name, othersReady }) => `budget: ${name} was stopped with ${othersReady} other pods ready`),
    ...evidence.servedWithoutEtcd.map((master) => `order: the API server on ${master} outlived its etcd member`),
  ];
}
