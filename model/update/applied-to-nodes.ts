// The labels, taints and annotations that Baton has put on each scale set's Nodes. A Node cannot say which are Baton's.
import { changeTo, type NodeChange } from "../cluster/node-changes";
import { type ClusterSpec, isHeld, type NodeSettings, poolInSlot } from "../spec/cluster-spec";
import { slotOfScaleSet } from "../spec/names";
import { nodeSettingsOf } from "../spec/node-settings";
import type { Plan } from "../stored/plan";
import { type ClusterRecord, finalizedSpecOf } from "../stored/record";
import { canonicalJson } from "../util/text";

/** One entry once a change is finished, and until then each that some Node may have. Empty for a new pool. */
export function appliedTo(scaleSet: string, record: ClusterRecord): readonly NodeSettings[] {
  const spec = finalizedSpecOf(record) ?? record.run?.plan.spec;
  const pool = spec && poolInSlot(spec, slotOfScaleSet(scaleSet));
  return record.nodeSettings?.[scaleSet] ?? (pool ? [nodeSettingsOf(pool)] : []);
}

export function withAppliedTo(
  record: ClusterRecord,
  scaleSet: string,
  applied: readonly NodeSettings[],
): ClusterRecord {
  const distinct = new Map(applied.map((each) => [canonicalJson(nodeSettingsOf(each)), nodeSettingsOf(each)]));
  return { ...record, nodeSettings: { ...record.nodeSettings, [scaleSet]: [...distinct.values()] } };
}

/** Notes it for each scale set that a plan keeps, while the record still holds the spec before that plan. */
export function withAppliedNoted(record: ClusterRecord, { machines = {}, spec }: Plan): ClusterRecord {
  return Object.entries(machines)
    .filter(([slot]) => poolInSlot(spec, slot))
    .reduce((noted, [, scaleSet]) => withAppliedTo(noted, scaleSet, appliedTo(scaleSet, record)), record);
}

export interface DueChange extends NodeChange {
  /** False if the pool's settings are as they were, so that only a Node that differs from them changes. */
  readonly isEdit: boolean;
}

/**
 * What a spec asks of the Nodes of a scale set that stays. A held pool waits, because its new labels may describe the
 * machines that it has yet to get.
 */
export function changeDueIn(scaleSet: string, spec: ClusterSpec, record: ClusterRecord): DueChange | undefined {
  const slot = slotOfScaleSet(scaleSet);
  const pool = poolInSlot(spec, slot);
  if (!pool || isHeld(spec, slot)) return undefined;
  const [wanted, applied] = [nodeSettingsOf(pool), appliedTo(scaleSet, record)];
  return {
    ...changeTo(wanted, applied),
    isEdit: applied.some((each) => canonicalJson(each) !== canonicalJson(wanted)),
  };
}
