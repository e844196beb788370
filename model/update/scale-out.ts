// A pause stops every update but one that only adds workers.
import type { ClusterSpec } from "../spec/cluster-spec";
import { type ClusterRecord, finalizedSpecOf } from "../stored/record";
import { canonicalJson } from "../util/text";

/** `spec`, with each size raised to that of `wanted`. A pool that gains or loses its autoscaler stays as it is. */
export function withSizesRaised(spec: ClusterSpec, wanted: ClusterSpec): ClusterSpec {
  const pools = Object.entries(spec.nodePools).map(([name, pool]) => {
    const other = new Map(Object.entries(wanted.nodePools)).get(name);
    if (!other || (other.maxCount === undefined) !== (pool.maxCount === undefined)) return [name, pool];
    const maxCount = other.maxCount && Math.max(pool.maxCount ?? 0, other.maxCount);
    return [name, { ...pool, count: Math.max(pool.count, other.count), ...(maxCount && { maxCount }) }];
  });
  return { ...spec, nodePools: Object.fromEntries(pools) };
}

/** Whether a spec differs from the last update's, and from the last finished one's, only by larger sizes. */
export function onlyRaisesSizes(spec: ClusterSpec, record: ClusterRecord): boolean {
  return [record.run?.plan.spec, finalizedSpecOf(record)].every(
    (before) => before && canonicalJson(withSizesRaised(before, spec)) === canonicalJson(spec),
  );
}

/** Whether it lets the autoscaler add more, or finishes a scale-out that failed. Neither need build a machine. */
export function hasWorkBesidesMachines(spec: ClusterSpec, { run }: ClusterRecord): boolean {
  const limits = new Map(Object.entries(run?.plan.spec.nodePools ?? {}).map(([name, pool]) => [name, pool.maxCount]));
  return (
    (run?.plan.isScaleOut === true && run.stage !== "settled") ||
    Object.entries(spec.nodePools).some(([name, { maxCount = 0 }]) => maxCount > (limits.get(name) ?? Infinity))
  );
}
