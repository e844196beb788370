// Pulumi knows a resource by its URN. Under a new one it builds a second cluster, and then deletes the first.
import { nameIn, type StoredCluster } from "../stored/stack-state";
import { error, type Finding, quote } from "../util/finding";

export interface DeclaredCluster {
  readonly urn: string;
  readonly clusterName: string;
  /** It has aliases, or a parent that may have. Only the engine can tell where those lead. */
  readonly mayBeAliased: boolean;
}

export function storedClusterOf(
  { urn, clusterName, mayBeAliased }: DeclaredCluster,
  declared: readonly DeclaredCluster[],
  stored: readonly StoredCluster[],
): StoredCluster | undefined {
  const unnamed = stored.filter(({ component }) => !declared.some((other) => other.urn === component.urn));
  return (
    stored.find(({ component }) => component.urn === urn) ??
    unnamed.find(({ target }) => mayBeAliased && (target?.clusterName ?? clusterName) === clusterName)
  );
}

/** Refuses a cluster that is new to the stack while one that the stack holds is no longer declared. */
export function renamesTo(
  cluster: DeclaredCluster,
  declared: readonly DeclaredCluster[],
  stored: readonly StoredCluster[],
): Finding[] {
  if (storedClusterOf(cluster, declared, stored)) return [];
  const kept = declared.map((each) => storedClusterOf(each, declared, stored));
  return stored
    .filter((each) => each.teardown && !kept.includes(each))
    .map(({ component, target }) => {
      const [was, now] = [quote(nameIn(component.urn)), quote(nameIn(cluster.urn))];
      const message =
        `The stack holds a cluster as ${was}, but the program declares one as ` +
        `${now}${was === now ? " elsewhere" : ""}. This update would build a second cluster and delete the ` +
        "first. To keep the cluster, undo the rename of the stack or component. Or set baton:clusterName to " +
        `${target ? quote(target.clusterName) : "the cluster's name"} and give the Cluster the option ` +
        `{ aliases: [${JSON.stringify(component.urn)}] }. To replace the cluster, remove the old one in a ` +
        "separate update first.";
      return error("cluster-renamed", "baton:clusterName", message);
    });
}
