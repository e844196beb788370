import type { ClusterSpec } from "../spec/cluster-spec";
import { poolOfSlot } from "../spec/names";
import type { Plan, Snapshot } from "./plan";

const RECORD_FORMAT = 1;

/**
 * The cluster state blob, `record.json`. It holds what must be readable while the API server is down. It records
 * intent, never health. Its keys are a stored format, so they keep their spelling.
 */
export interface ClusterRecord {
  readonly formatVersion: number;
  /** Printed by the teardown Command that may delete this cluster's machines. */
  readonly ownerId: string;
  /** The address of the API load balancer. */
  readonly apiAddress: string;
  /**
   * True once the cluster is initialized and its first node is healthy. From then on nothing runs `kubeadm init` on an
   * empty etcd.
   */
  readonly founded: boolean;
  readonly hasNodeAddons: boolean;
  /** Release 0.1.0 put snapshots in a folder that all clusters of one name share. */
  readonly hasOwnSnapshotFolder?: boolean;
  /** The number of control plane nodes that last passed the control plane check. */
  readonly masterCount: number;
  /** The slot bindings. A slot has none from when its next name is picked until its replacement or rollout begins. */
  readonly tickets: Readonly<Record<string, SlotBinding>>;
  /** The machines that are marked for replacement. The next run replaces them, whatever their health. */
  readonly condemned: readonly string[];
  /** The user's tags that Baton has put on machines, and so may take off again. */
  readonly appliedTagNames: readonly string[];
  readonly run?: Run;
  /**
   * Durations of the last control plane replacement, and of a round of each pool's last roll. Keyed by `durationKeyOf`.
   */
  readonly pace?: Readonly<Record<string, number>>;
  /** The size of each autoscaled pool before its unfinished roll began, by slot. */
  readonly notedSizes?: Readonly<Record<string, number | undefined>>;
  /** Who asked updates to stop, and when. */
  readonly pause?: string;
  /** Set by `baton restore`, until the first control plane node made from this snapshot is healthy. */
  readonly restore?: Snapshot;
}

/**
 * Binds a slot to its VM or scale set. `value` is the replacement id. While it is unchanged, Pulumi keeps the machine.
 */
export interface SlotBinding {
  readonly value: string;
  readonly machine: string;
  readonly revision: string;
  /** Whether the machine has passed its health checks. It is false while a control plane node is still joining. */
  readonly proved: boolean;
}

export const STAGES = ["started", "prepared", "gated", "settled"] as const;
export type Stage = (typeof STAGES)[number];

/** The latest plan that began, and how far it got. */
export interface Run {
  readonly plan: Plan;
  readonly stage: Stage;
  readonly startedAt: number;
  /** The spec of the last plan that finished before this one. */
  readonly from?: ClusterSpec;
}

export function emptyRecord(ownerId: string, apiAddress: string): ClusterRecord {
  return {
    formatVersion: RECORD_FORMAT,
    ownerId,
    apiAddress,
    founded: false,
    hasNodeAddons: false,
    masterCount: 0,
    tickets: {},
    condemned: [],
    appliedTagNames: [],
  };
}

export function parseRecord(json: string): ClusterRecord {
  const record = JSON.parse(json) as ClusterRecord;
  if (record.formatVersion === RECORD_FORMAT) return record;
  throw new Error(
    `The cluster state blob has format ${record.formatVersion}, but this release of Baton reads format ${RECORD_FORMAT}. Install a newer release.`,
  );
}

export function hasReached(run: Run, stage: Stage): boolean {
  return STAGES.indexOf(run.stage) >= STAGES.indexOf(stage);
}

export function finalizedSpecOf({ run }: ClusterRecord): ClusterSpec | undefined {
  return run?.stage === "settled" ? run.plan.spec : run?.from;
}

export function withRun(record: ClusterRecord, plan: Plan, startedAt: number): ClusterRecord {
  return { ...record, run: { plan, stage: "started", startedAt, from: finalizedSpecOf(record) } };
}

export function durationKeyOf(slot: string): string {
  return poolOfSlot(slot) ? slot : "masters";
}

export function withDuration(record: ClusterRecord, slot: string, duration: number): ClusterRecord {
  return { ...record, pace: { ...record.pace, [durationKeyOf(slot)]: Math.round(duration) } };
}

export function withSizeBeforeRoll(record: ClusterRecord, slot: string, size: number | undefined): ClusterRecord {
  return { ...record, notedSizes: { ...record.notedSizes, [slot]: size } };
}

export function withStage(record: ClusterRecord, stage: Stage): ClusterRecord {
  return record.run ? { ...record, run: { ...record.run, stage } } : record;
}

export function bindingOf({ tickets }: Pick<ClusterRecord, "tickets">, slot: string): SlotBinding | undefined {
  return tickets[slot];
}

export function withSlotBinding(record: ClusterRecord, slot: string, binding: SlotBinding): ClusterRecord {
  return { ...record, tickets: { ...record.tickets, [slot]: binding } };
}

export function keepingSlotBindings(record: ClusterRecord, keeps: (slot: string) => boolean): ClusterRecord {
  return { ...record, tickets: Object.fromEntries(Object.entries(record.tickets).filter(([slot]) => keeps(slot))) };
}

export function withMarkForReplacement(record: ClusterRecord, machine: string): ClusterRecord {
  return { ...record, condemned: [...new Set([...record.condemned, machine])] };
}

/** Azure may give a deleted instance's name to a later one. */
export function withoutMarkForReplacement(record: ClusterRecord, machine: string): ClusterRecord {
  return { ...record, condemned: record.condemned.filter((name) => name !== machine) };
}
