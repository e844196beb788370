import { SECOND } from "../util/time";
import type { NodeSettings, PoolSpec, Tags } from "./cluster-spec";
import { POOL_LABEL } from "./names";

export const ENABLED_TAG = "cluster-autoscaler-enabled";

/** The autoscaler manages every scale set that has these. */
export const DISCOVERY_TAGS = [ENABLED_TAG, "cluster-autoscaler-name", "min", "max"];

/**
 * How long the autoscaler may still write to a scale set that has lost a tag. It lists scale sets a minute and a
 * ten-second scan apart, and each time discovers them in the list before. The rest is for its requests.
 */
export const DISCOVERY_LAG = 150 * SECOND;

const TEMPLATE = "k8s.io_cluster-autoscaler_node-template";

/**
 * The tags include a future node's labels and taints, so that the autoscaler can grow the pool from zero. A pool with a
 * fixed count gets none.
 */
export function autoscalerTagsOf(clusterName: string, poolName: string, pool: PoolSpec): Tags {
  if (pool.maxCount === undefined) return {};
  return { ...discoveryTagsOf(clusterName, pool), ...templateTagsOf(poolName, pool) };
}

export function templateTagsOf(poolName: string, pool: NodeSettings): Tags {
  const escaped = (key: string): string => key.replaceAll("_", "~2").replaceAll("/", "_");
  const labels = Object.entries({ ...pool.nodeLabels, [POOL_LABEL]: poolName });
  return Object.fromEntries([
    ...labels.map(([key, value]) => [`${TEMPLATE}_label_${escaped(key)}`, value]),
    ...pool.nodeTaints.map(({ key, value = "", effect }) => [
      `${TEMPLATE}_taint_${escaped(key)}`,
      `${value}:${effect}`,
    ]),
  ]);
}

/** In the middle of a roll the autoscaler has one scale set, whose limits leave room for the workers `elsewhere`. */
export function discoveryTagsOf(clusterName: string, { count, maxCount }: PoolSpec, elsewhere = 0): Tags {
  if (maxCount === undefined) return {};
  const [min = "", max = ""] = [count, maxCount].map((limit) => String(Math.max(0, limit - elsewhere)));
  return { [ENABLED_TAG]: "true", "cluster-autoscaler-name": clusterName, min, max };
}

/** The size at which a roll ends. `sizeBeforeRoll` is the live size from before an unfinished roll added its surge. */
export function sizeToKeep(
  { count, maxCount = count }: PoolSpec,
  live: number,
  sizeBeforeRoll: number | undefined,
): number {
  return Math.min(maxCount, Math.max(count, sizeBeforeRoll ?? live));
}
