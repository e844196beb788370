import { z } from "zod";
import type { ClusterSpec, NodeSettings } from "../spec/cluster-spec";
import type { KeysInUse } from "../spec/key-rotation";
import { masterSlot, poolOfSlot } from "../spec/names";
import { revisionsOf, withLabelsHashed } from "../spec/revision";
import { isMap } from "../util/text";
import type { Plan } from "./plan";

const RECORD_FORMAT = 3;

/** Binds a slot to its VM or scale set. */
const slotBinding = z.object({
  /** The replacement id. While it is unchanged, Pulumi keeps the machine. */
  value: z.string(),
  machine: z.string(),
  revision: z.string(),
  /** Whether the machine has passed its health checks. It is false while a control plane node is still joining. */
  proved: z.boolean(),
});
export type SlotBinding = Readonly<z.output<typeof slotBinding>>;

export const STAGES = ["started", "prepared", "gated", "settled"] as const;
export type Stage = (typeof STAGES)[number];

/** Why a hook failed. It quotes no log, and no command's output. */
const storedFailure = z.object({
  kind: z.string(),
  subject: z.string().optional(),
  message: z.string(),
  remedy: z.string().optional(),
});
export type StoredFailure = Readonly<z.output<typeof storedFailure>>;

export const PAUSED = "paused";
export const WINDOW_CLOSED = "window-closed";

/** Whether a hook stopped with this kind of failure because it was told to, and so left the cluster whole. */
export function isPlannedStop(kind: string): boolean {
  return kind === PAUSED || kind === WINDOW_CLOSED;
}

/** The latest plan that began, and how far it got. */
const run = z.object({
  plan: z.custom<Plan>((plan) => isMap(plan) && typeof plan.id === "string" && isMap(plan.spec)),
  stage: z.enum(STAGES),
  startedAt: z.number(),
  /** The spec of the last plan that finished before this one. */
  from: z.custom<ClusterSpec>(isMap).optional(),
  failures: z.array(storedFailure).readonly().optional(),
  /** The user's health check has failed since an update last finished. */
  hasFailedHealthCheck: z.boolean().optional(),
});
export type Run = Readonly<z.output<typeof run>>;

/** The one update or command that may change the cluster. Any earlier one stops when it reads this. */
const holder = z.object({
  /** An update's is its plan's id. */
  id: z.string(),
  description: z.string(),
  host: z.string(),
  /** The loopback port, on that host, of an update's Pulumi engine. */
  enginePort: z.number().optional(),
  /** Until then an update may be running although no hook is, as while Azure builds a VM. Absent once it has ended. */
  until: z.number().optional(),
  /** When the hook that is at work began. A hook that is killed leaves this behind. */
  hookSince: z.number().optional(),
  /** Until then an update that has changed all that it will may still be at its final check. */
  verifiesUntil: z.number().optional(),
});
export type Holder = Readonly<z.output<typeof holder>>;

/** A restore that has not finished. No update acts on this: an ordinary one is refused while it is set. */
const restore = z.object({
  name: z.string(),
  takenAt: z.number(),
  kubernetesVersion: z.string(),
  etcdVersion: z.string(),
  from: z.object({ containerId: z.string(), clusterName: z.string(), keyringId: z.string() }).optional(),
  /** Once this is set, the restore can no longer be cancelled. */
  hasRemovedMasters: z.boolean().optional(),
  /** The new control plane node on which the snapshot has passed its test. */
  testedOn: z.string().optional(),
  /** That node is healthy. What remains is to refresh the stack's state, which knows of objects that are now gone. */
  isServing: z.boolean().optional(),
});
export type Restore = Readonly<z.output<typeof restore>>;

const appliedCommit = z.object({
  id: z.string(),
  /** Commits that came before it, for a checkout that is too old or too shallow to tell. */
  earlier: z.array(z.string()).readonly(),
});
export type AppliedCommit = Readonly<z.output<typeof appliedCommit>>;

/**
 * The cluster state blob, `record.json`. It holds what must be readable while the API server is down. It records
 * intent, never health. Its keys are a stored format, so they keep their spelling.
 */
const clusterRecord = z.object({
  formatVersion: z.literal(RECORD_FORMAT),
  /** Printed by the teardown Command that may delete this cluster's machines. */
  ownerId: z.string(),
  /** The address of the API load balancer. */
  apiAddress: z.string(),
  /**
   * True once the cluster is initialized and its first node is healthy. From then on nothing runs `kubeadm init` on an
   * empty etcd.
   */
  founded: z.boolean(),
  /** Whether the node addons can be expected to work, so that a control plane node is unhealthy without them. */
  hasNodeAddons: z.boolean(),
  /** Release 0.1.0 put snapshots in a folder that all clusters of one name share. */
  hasOwnSnapshotFolder: z.boolean().optional(),
  /** The number of control plane nodes that last passed the control plane check. */
  masterCount: z.number(),
  /** A restore has left etcd with one member, and the control plane has not passed that check since. */
  hasShrunkInRestore: z.boolean().optional(),
  /** The slot bindings. */
  tickets: z.record(z.string(), slotBinding),
  /** By slot, the control plane VMs that were built side by side, until each begins to join and so is bound. */
  successors: z.record(z.string(), z.string().optional()).optional(),
  /** The machines and scale sets that are marked for replacement. The next run replaces them, whatever their health. */
  condemned: z.array(z.string()).readonly(),
  /** The workers that go first when their pool shrinks. */
  markedForRemoval: z.array(z.string()).readonly().optional(),
  /** The user's tags that Baton has put on machines, and so may take off again. */
  appliedTagNames: z.array(z.string()).readonly(),
  /** By scale set. Read it with `appliedTo`. */
  nodeSettings: z.record(z.string(), z.array(z.custom<NodeSettings>(isMap)).readonly()).optional(),
  /** Whether every control plane node has the service that labels new Nodes. Those from format 3 on are built with it. */
  hasLabeller: z.boolean().optional(),
  run: run.optional(),
  holder: holder.optional(),
  /**
   * Durations of the last control plane replacement, and of a round of each pool's last roll. Keyed by `durationKeyOf`,
   * and by HANDOVER for a replacement whose VM was built already.
   */
  pace: z.record(z.string(), z.number()).optional(),
  /** The size of each autoscaled pool before its unfinished roll began, by slot. */
  notedSizes: z.record(z.string(), z.number().optional()).optional(),
  /** The template hash that each pool was rolled back from, by slot. */
  rolledBack: z.record(z.string(), z.string()).optional(),
  /** Who asked updates to stop, when and why. */
  pause: z.string().optional(),
  restore: restore.optional(),
  /** The newest version that an API server may have run on this etcd. */
  newestApiServer: z.string().optional(),
  /** The Git commit of the last update that began from a checkout. */
  commit: appliedCommit.optional(),
  /** The client id that machines were built with, by the id of their managed identity. */
  clientIds: z.record(z.string(), z.string()).optional(),
  /** From `fingerprintOf`, for the keys of the last plan that began. */
  keysFingerprint: z.string().optional(),
  /** The keys that every API server has, and since when by the cluster's clock. Absent for the first keys. */
  keysServed: z.object({ keys: z.custom<KeysInUse>(isMap).optional(), since: z.number() }).optional(),
  /** The key vault that holds the keys to every snapshot. */
  keyVaultId: z.string().optional(),
});
export type ClusterRecord = Readonly<z.output<typeof clusterRecord>>;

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

/** The blob is there, but is not a cluster state blob of any release. */
export class DamagedRecord extends Error {}

export function parseRecord(json: string): ClusterRecord {
  let stored: Partial<ClusterRecord> | { formatVersion?: number };
  try {
    stored = Object(JSON.parse(json)) as typeof stored;
  } catch {
    throw new DamagedRecord("it is not JSON");
  }
  const { formatVersion = 0 } = stored;
  if (formatVersion > RECORD_FORMAT)
    throw new Error(
      `The cluster state blob has format ${formatVersion}, but this release of Baton reads formats up to ${RECORD_FORMAT}. Install a newer release.`,
    );
  const { data, error } = clusterRecord.safeParse(
    formatVersion > 0 ? { ...stored, formatVersion: RECORD_FORMAT } : stored,
  );
  if (error) throw new DamagedRecord(`its key ${error.issues[0]?.path.join(".")} is missing or wrong`);
  const record = formatVersion === 1 ? fromFormat1(data) : data;
  return record.run ? { ...record, run: withHashesKept(record.run) } : record;
}

/** Before plan format 3 a template hash included the pool's labels and taints. The machines keep that hash. */
export function withHashesKept({ plan, from, ...run }: Run): Run {
  const kept = (spec: ClusterSpec): ClusterSpec => (plan.formatVersion < 3 ? withLabelsHashed(spec) : spec);
  return { ...run, plan: { ...plan, spec: kept(plan.spec) }, ...(from && { from: kept(from) }) };
}

// Format 1 did not say how far a restore had come. Its restore may have deleted nodes once it had bound a new one.
function fromFormat1(record: ClusterRecord): ClusterRecord {
  const hasRemovedMasters = bindingOf(record, masterSlot(0))?.proved !== true;
  return record.restore ? { ...record, restore: { ...record.restore, hasRemovedMasters } } : record;
}

export function hasReached(run: Run, stage: Stage): boolean {
  return STAGES.indexOf(run.stage) >= STAGES.indexOf(stage);
}

export function finalizedSpecOf({ run }: ClusterRecord): ClusterSpec | undefined {
  return run?.stage === "settled" ? run.plan.spec : run?.from;
}

/** Those of the last plan that began. They are accepted by its machines, and by those of the plan before it. */
export function keysInUseOf({ run }: ClusterRecord): KeysInUse | undefined {
  return run?.plan.spec.keys;
}

/** The command that finishes a restore, without its stack. */
export function restoreCommandOf({ name, from }: Pick<Restore, "name" | "from">): string {
  return `baton restore ${name}${from ? ` --from ${from.containerId} --cluster-name ${from.clusterName}` : ""}`;
}

export function withRun(record: ClusterRecord, plan: Plan, startedAt: number): ClusterRecord {
  const [from, hasFailedHealthCheck] = [finalizedSpecOf(record), record.run?.hasFailedHealthCheck];
  const failures = plan.isUpkeep && record.run?.failures?.filter(({ kind }) => !isPlannedStop(kind));
  return { ...record, run: { plan, stage: "started", startedAt, from, hasFailedHealthCheck, failures } };
}

export const HANDOVER = "handover";

export function durationKeyOf(slot: string): string {
  return poolOfSlot(slot) ? slot : "masters";
}

export function withDuration(record: ClusterRecord, key: string, duration: number): ClusterRecord {
  return { ...record, pace: { ...record.pace, [key]: Math.round(duration) } };
}

export function withSizeBeforeRoll(record: ClusterRecord, slot: string, size: number | undefined): ClusterRecord {
  return { ...record, notedSizes: { ...record.notedSizes, [slot]: size } };
}

export function withStage(record: ClusterRecord, stage: Stage): ClusterRecord {
  if (!record.run) return record;
  const { plan, startedAt, failures, hasFailedHealthCheck } = record.run;
  const settled = {
    plan,
    stage,
    startedAt,
    ...(plan.isUpkeep && plan.spec.stage && { failures, hasFailedHealthCheck }),
  };
  return { ...record, run: stage === "settled" ? settled : { ...record.run, stage } };
}

export function bindingOf({ tickets }: Pick<ClusterRecord, "tickets">, slot: string): SlotBinding | undefined {
  return tickets[slot];
}

/** The machine that a plan puts in a slot, and whether that has passed its health checks. */
export function slotBindingFor(plan: Plan, slot: string, machine: string, proved: boolean): SlotBinding {
  const [value, revision] = [plan.tickets[slot], revisionsOf(plan.spec)[slot]];
  if (value === undefined || revision === undefined) throw new Error(`The plan has no slot ${slot}.`);
  return { value, machine, revision, proved };
}

/** The existing machine that a slot keeps or adopts. A repeated plan says what it built, so the binding is asked too. */
export function machineKeptIn(plan: Plan, record: ClusterRecord, slot: string): string | undefined {
  const binding = bindingOf(record, slot);
  return plan.machines?.[slot] ?? (binding?.value === plan.tickets[slot] ? binding?.machine : undefined);
}

export function boundMachinesOf({ tickets }: ClusterRecord): string[] {
  return Object.values(tickets).map(({ machine }) => machine);
}

export function withSlotBinding(record: ClusterRecord, slot: string, binding: SlotBinding): ClusterRecord {
  return { ...record, tickets: { ...record.tickets, [slot]: binding } };
}

export function withSuccessor(record: ClusterRecord, slot: string, machine: string | undefined): ClusterRecord {
  return { ...record, successors: { ...record.successors, [slot]: machine } };
}

/** The VMs that are built, or being built, and wait for their turn to join the control plane. */
export function successorsOf({ successors = {} }: ClusterRecord): string[] {
  return Object.values(successors).filter((machine) => machine !== undefined);
}

export function keepingSlotBindings(record: ClusterRecord, keeps: (slot: string) => boolean): ClusterRecord {
  return { ...record, tickets: Object.fromEntries(Object.entries(record.tickets).filter(([slot]) => keeps(slot))) };
}

export function withMarkForReplacement(record: ClusterRecord, machine: string): ClusterRecord {
  return { ...record, condemned: [...new Set([...record.condemned, machine])] };
}

export function isMarked({ condemned, markedForRemoval = [] }: ClusterRecord, machine: string): boolean {
  return condemned.includes(machine) || markedForRemoval.includes(machine);
}

/** Azure may give a deleted instance's name to a later one, so its marks must go with it. */
export function keepingMarks(record: ClusterRecord, keeps: (machine: string) => boolean): ClusterRecord {
  return {
    ...record,
    condemned: record.condemned.filter(keeps),
    markedForRemoval: record.markedForRemoval?.filter(keeps),
  };
}

/** Whether this plan's next control plane node starts on a snapshot, rather than join the others. */
export function isRestoring(plan: Plan, record: ClusterRecord): boolean {
  return plan.restore !== undefined && !record.restore?.isServing;
}
