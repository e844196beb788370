import type { PoolSpec, Tags } from "./cluster-spec";
import { POOL_LABEL } from "./names";

/** The autoscaler manages every scale set that has these. */
export const DISCOVERY_TAGS = ["cluster-autoscaler-enabled", "cluster-autoscaler-name", "min", "max"];

const TEMPLATE = "k8s.io_cluster-autoscaler_node-template";

/** With the labels and taints of a node to come, by which it can grow a pool from zero. Empty for a fixed count. */
export function autoscalerTagsOf(clusterName: string, poolName: string, pool: PoolSpec): Tags {
  if (pool.maxCount === undefined) return {};
  const escaped = (key: string): string => key.replaceAll("_", "~2").replaceAll("/", "_");
  const labels = Object.entries({ ...pool.nodeLabels, [POOL_LABEL]: poolName });
  return {
    "cluster-autoscaler-enabled": "true",
    "cluster-autoscaler-name": clusterName,
    min: String(pool.count),
    max: String(pool.maxCount),
    ...Object.fromEntries([
      ...labels.map(([key, value]) => [`${TEMPLATE}_label_${escaped(key)}`, value]),
      ...pool.nodeTaints.map(({ key, value = "", effect }) => [
        `${TEMPLATE}_taint_${escaped(key)}`,
        `${value}:${effect}`,
      ]),
    ]),
  };
}

/** The size that a roll ends at. `noted` is the live size from before an unfinished roll added its surge. */
export function sizeToKeep(
  { count, maxCount = count }: PoolSpec,
  live: number,
  sizeBeforeRoll: number | undefined,
): number {
  return Math.min(maxCount, Math.max(count, sizeBeforeRoll ?? live));
}
