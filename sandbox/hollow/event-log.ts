import type { Place } from "./timings";

/** The label of the pods that a run follows. Its value names their Deployment and budget. */
export const GROUP_LABEL = "bench-group";
/** An extended resource. A hollow node has ten, and each followed pod takes one. */
export const SLOT = "example.com/slot";
export const PODS_ON_A_NODE = 10;

/** Times are milliseconds since the epoch. */
export interface MachineLife extends Place {
  readonly name: string;
  /** The groups of the pods that it held when the run began. Only old machines have this. */
  readonly groups?: readonly string[];
  orderedAt?: number;
  bootedAt?: number;
  drainingAt?: number;
  drainedAt?: number;
  deletingAt?: number;
  goneAt?: number;
  podsStopped: number;
}

/** What the hollow machines saw of one run. */
export interface EventLog {
  readonly machines: MachineLife[];
  /** By group: the most of its pods that were not ready, just after one was evicted. */
  readonly mostUnavailable: Record<string, number>;
  podsMoved: number;
  podsMovedTwice: number;
  deletedUndrained: number;
}

export type HollowRequest = { readonly kind: "hollow" } & (
  | { readonly action: "enable"; readonly kubeconfig: string }
  /** Opens a new event log. Until the first one is opened, machines and pods take no time. */
  | { readonly action: "begin"; readonly seed: number }
  /** From now on, a real machine takes this much longer to build and to delete. */
  | { readonly action: "time-vms"; readonly buildMs: number; readonly deleteMs: number }
  | { readonly action: "event-log" }
  | { readonly action: "ready-pods" }
);
