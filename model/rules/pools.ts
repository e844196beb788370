import { autoscalerTagsOf } from "../spec/autoscaler-tags";
import { poolPath, type PoolSpec } from "../spec/cluster-spec";
import { STARTUP_TAINTS } from "../spec/reserved";
import { someOf } from "../util/text";
import { type Rule, violation } from "./rule";

export const poolOrder: Rule = {
  name: "pool-order",
  description: "poolOrder names declared pools, each once.",
  severity: "error",
  check: ({ spec }) =>
    spec.poolOrder.flatMap((name, index) => {
      const path = `baton:poolOrder[${index}]`;
      if (spec.poolOrder.indexOf(name) < index)
        return [violation(path, name, "that pool is already listed. Remove the duplicate.")];
      if (Object.hasOwn(spec.nodePools, name)) return [];
      return [violation(path, name, `there is no such pool. Use one of: ${Object.keys(spec.nodePools).join(", ")}.`)];
    }),
};

export const everyPoolTainted: Rule = {
  name: "every-pool-tainted",
  description: "Some pool takes pods that tolerate no taint.",
  severity: "warning",
  check: ({ spec }) => {
    const isOpen = ({ nodeTaints }: PoolSpec): boolean =>
      nodeTaints.every(({ key, effect }) => effect === "PreferNoSchedule" || STARTUP_TAINTS.test(key));
    const message =
      "Every pool in baton:nodePools has a taint, so a pod that tolerates none, such as a chart's, stays Pending. Add " +
      "a pool without taints.";
    return Object.values(spec.nodePools).some(isOpen) ? [] : [{ path: "baton:nodePools", message }];
  },
};

export const unhealthyPool: Rule = {
  name: "unhealthy-pool",
  description: "Where several running machines of a pool are broken at once, Baton deletes none of them.",
  severity: "warning",
  needsCluster: true,
  check: ({ running }) =>
    Object.entries(running?.suspectWorkers ?? {}).map(([pool, names]) => ({
      path: poolPath(pool),
      message:
        `${names.length} running machines of pool ${pool} are broken at once (${someOf(names)}). The cause is ` +
        "probably not in the machines, so Baton deletes none of them. Fix the cause, or name the machines to " +
        "rebuild with baton replace.",
    })),
};

// Azure allows 50, and Baton sets three.
const MOST_TAGS = 47;

export const tagCount: Rule = {
  name: "tag-count",
  description: "No machine has more tags than Azure allows.",
  severity: "error",
  check: ({ spec }) =>
    [
      { path: "baton:controlPlane", tags: spec.controlPlane.tags },
      ...Object.entries(spec.nodePools).map(([name, pool]) => ({
        path: poolPath(name),
        tags: { ...pool.tags, ...autoscalerTagsOf(spec.clusterName, name, pool) },
      })),
    ]
      .map(({ path, tags }) => ({ path: `${path}.tags`, count: Object.keys(tags).length }))
      .filter(({ count }) => count > MOST_TAGS)
      .map(({ path, count }) => ({
        path,
        message:
          `${path} and baton:tags hold ${count} tags, counting those that the autoscaler needs, but Azure leaves ` +
          `room for ${MOST_TAGS}. Remove some tags.`,
      })),
};
