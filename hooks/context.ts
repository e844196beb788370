import type { HookTarget } from "../model/hook-call";
import type { ClusterKeys } from "../model/keys";
import type { Plan } from "../model/plan";
import type { Cloud } from "./clients/azure";
import type { ControllerWorks } from "./clients/controller-works";
import type { Etcd } from "./clients/etcd";
import type { Kubernetes } from "./clients/kubernetes";
import type { RecordStore } from "./clients/record";
import type { Shell } from "./clients/shell";
import type { SnapshotStore } from "./clients/snapshots";
import type { Catalogue } from "./clients/survey/catalogue";
import type { Inspector } from "./clients/survey/inspector";
import type { Clock } from "./clock";
import type { Progress } from "./progress";

/** What a hook can use while the API server is down. */
export interface CloudContext {
  readonly target: HookTarget;
  readonly clock: Clock;
  readonly progress: Progress;
  readonly cloud: Cloud;
  readonly catalogue: Catalogue;
  readonly controllerWorks: ControllerWorks;
  readonly store: RecordStore;
  /** Which snapshots are the cluster's own depends on its keys. */
  snapshotsFor(keys: ClusterKeys): SnapshotStore;
  readonly shell: Shell;
  /** In lower case: the ids of the resources that a destroy of the stack deletes one by one. */
  idsDeletedByStack(): Promise<string[]>;
}

export interface ClusterContext extends CloudContext {
  readonly keys: ClusterKeys;
  readonly apiAddress: string;
  readonly snapshots: SnapshotStore;
  readonly kubernetes: Kubernetes;
  readonly etcd: Etcd;
  readonly inspector: Inspector;
}

export interface PlanContext extends ClusterContext {
  readonly plan: Plan;
  /** To be called wherever stopping is safe. Rejects if someone has paused the cluster. */
  safePoint(): Promise<void>;
}
