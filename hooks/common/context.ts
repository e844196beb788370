import type { HookTarget } from "../../model/stored/hook-protocol";
import type { ClusterKeys } from "../../model/stored/keys";
import type { Plan } from "../../model/stored/plan";
import type { CloudProviderResources } from "../clients/azure/cloud-provider-resources";
import type { Cloud } from "../clients/azure/machines";
import type { RecordStore } from "../clients/azure/record-store";
import type { AzureInventory } from "../clients/azure/skus-and-quota";
import type { SnapshotStore } from "../clients/azure/snapshot-store";
import type { Kubernetes } from "../clients/kubernetes/client";
import type { Etcd } from "../clients/kubernetes/etcd";
import type { ClusterInventory } from "../clients/kubernetes/inventory";
import type { Shell } from "../clients/shell";
import type { Clock } from "../support/clock";
import type { Progress } from "../support/progress";

/** What a hook can use while the API server is down. */
export interface CloudContext {
  readonly target: HookTarget;
  readonly clock: Clock;
  readonly progress: Progress;
  readonly cloud: Cloud;
  readonly azureInventory: AzureInventory;
  readonly cloudProviderResources: CloudProviderResources;
  readonly store: RecordStore;
  /** Which snapshots are the cluster's own depends on its keys. */
  snapshotsFor(keys: ClusterKeys): SnapshotStore;
  readonly shell: Shell;
  /** Returns the ids, in lower case, of the resources that Pulumi itself deletes in a destroy of the stack. */
  idsDeletedByStack(): Promise<string[]>;
}

export interface ClusterContext extends CloudContext {
  readonly keys: ClusterKeys;
  readonly apiAddress: string;
  readonly snapshots: SnapshotStore;
  readonly kubernetes: Kubernetes;
  readonly etcd: Etcd;
  readonly clusterInventory: ClusterInventory;
}

export interface PlanContext extends ClusterContext {
  readonly plan: Plan;
  /** To be called wherever stopping is safe. Rejects if someone has paused the cluster. */
  safePoint(): Promise<void>;
}
