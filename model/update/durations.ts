import { type ClusterSpec, poolInSlot } from "../spec/cluster-spec";
import { poolOfSlot } from "../spec/names";
import { type ClusterRecord, durationKeyOf } from "../stored/record";
import { MINUTE } from "../util/time";

/** Estimates for Azure, where a node takes 3 to 6 minutes to become Ready and 1 to 3 to be deleted. */
export const USUAL = { snapshot: MINUTE, master: 10 * MINUTE, round: 7 * MINUTE, addons: MINUTE, tokens: 51 * MINUTE };

/** How long it should take to replace one control plane node, or one round of a pool's workers. */
export function turnOf(record: ClusterRecord | undefined, slot: string): number {
  return record?.pace?.[durationKeyOf(slot)] ?? (poolOfSlot(slot) ? USUAL.round : USUAL.master);
}

/** A pool's first round includes its canary's soak. */
export function firstTurnOf(record: ClusterRecord, spec: ClusterSpec, slot: string): number {
  return turnOf(record, slot) + (poolInSlot(spec, slot)?.upgradeSettings.canarySoakInMinutes ?? 0) * MINUTE;
}
