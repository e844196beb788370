import { digest } from "../util/text";
import type { ClusterKeys } from "./keys";

export interface SnapshotFolders {
  readonly own: string;
  /** Where release 0.1.0 put the snapshots of every cluster of this name. They are read, and never deleted. */
  readonly shared?: string;
}

/**
 * Clusters with the same name may share an existing container, which outlives them. Only their keys tell them apart.
 */
export function snapshotFoldersOf(
  { clusterName, containerId }: { readonly clusterName: string; readonly containerId?: string },
  { clusterCas }: ClusterKeys,
): SnapshotFolders {
  const named = `${clusterName}/`;
  return containerId
    ? { own: `${named}${digest(clusterCas.at(-1)?.certificate, 12)}/`, shared: named }
    : { own: named };
}
