import { type ClusterSpec, poolInSlot } from "../spec/cluster-spec";
import { masterSlot, poolOfSlot } from "../spec/names";
import { type ClusterRecord, durationKeyOf, HANDOVER } from "../stored/record";
import { MINUTE } from "../util/time";

/** Estimates for Azure, where a node takes 3 to 6 minutes to become Ready and 1 to 3 to be deleted. */
export const USUAL = {
  snapshot: MINUTE,
  master: 10 * MINUTE,
  handover: 3 * MINUTE,
  round: 7 * MINUTE,
  addons: MINUTE,
  tokens: 51 * MINUTE,
};

/** How long it should take to replace one control plane node, or one round of a pool's workers. */
export function turnOf(record: ClusterRecord | undefined, slot: string): number {
  return record?.pace?.[durationKeyOf(slot)] ?? (poolOfSlot(slot) ? USUAL.round : USUAL.master);
}

/** How long a control plane node whose VM is built already should take to join, and to relieve the old one. */
export function handoverOf(record: ClusterRecord | undefined): number {
  return record?.pace?.[HANDOVER] ?? Math.min(USUAL.handover, turnOf(record, masterSlot(0)));
}

/** How long it should take to replace this many control plane nodes, if their VMs are built all at once. */
export function sideBySideTimeOf(record: ClusterRecord | undefined, count: number): number {
  return turnOf(record, masterSlot(0)) + (count - 1) * handoverOf(record);
}

/** A pool's first round includes its canary's soak. */
export function firstTurnOf(record: ClusterRecord, spec: ClusterSpec, slot: string): number {
  return turnOf(record, slot) + (poolInSlot(spec, slot)?.upgradeSettings.canarySoakInMinutes ?? 0) * MINUTE;
}
