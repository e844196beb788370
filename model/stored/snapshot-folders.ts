export interface SnapshotFolders {
  readonly own: string;
  /** Where release 0.1.0 put the snapshots of every cluster with this name. Nothing is added or deleted there. */
  readonly shared?: string;
}

/** Clusters with the same name may share an existing container, which outlives them. Only their keys tell them apart. */
export function snapshotFoldersOf(
  { clusterName, containerId }: { readonly clusterName: string; readonly containerId?: string },
  keyringId: string,
): SnapshotFolders {
  const named = `${clusterName}/`;
  return containerId ? { own: `${named}${keyringId}/`, shared: named } : { own: named };
}
