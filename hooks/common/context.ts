import type { Sought } from "../../model/azure/resource-ids";
import type { Asker } from "../../model/guard/request";
import type { Attachments } from "../../model/spec/attachments";
import type { HookTarget } from "../../model/stored/hook-protocol";
import type { ClusterKeys } from "../../model/stored/keyring";
import type { Plan, SnapshotSource } from "../../model/stored/plan";
import type { CloudProviderResources } from "../clients/azure/cloud-provider-resources";
import type { Cloud } from "../clients/azure/compute";
import type { IssuerStore } from "../clients/azure/issuer-store";
import type { JournalStore } from "../clients/azure/journal-store";
import type { KeyVault } from "../clients/azure/key-vault";
import type { RecordStore } from "../clients/azure/record-store";
import type { AzureInventory } from "../clients/azure/skus-and-quota";
import type { SnapshotStore } from "../clients/azure/snapshot-store";
import type { Courier } from "../clients/courier/spool";
import type { DownloadHosts } from "../clients/download-hosts";
import type { Git } from "../clients/git";
import type { Host } from "../clients/host";
import type { Kubernetes } from "../clients/kubernetes/client";
import type { ClusterCredentials } from "../clients/kubernetes/credentials";
import type { Etcd } from "../clients/kubernetes/etcd";
import type { EventRecorder } from "../clients/kubernetes/events";
import type { ClusterInventory } from "../clients/kubernetes/inventory";
import type { Shell } from "../clients/shell";
import type { Clock } from "../support/clock";
import type { Progress } from "../support/progress";
import type * as pki from "./pki";

export type KeyMaker = typeof pki;

/** What a hook can use while the API server is down. */
export interface CloudContext {
  readonly target: HookTarget;
  readonly clock: Clock;
  readonly host: Host;
  readonly progress: Progress;
  readonly cloud: Cloud;
  readonly azureInventory: AzureInventory;
  readonly cloudProviderResources: CloudProviderResources;
  readonly downloadHosts: DownloadHosts;
  readonly git: Git;
  readonly store: RecordStore;
  readonly journal: JournalStore;
  readonly courier: Courier;
  readonly issuerStore: IssuerStore;
  readonly shell: Shell;
  signedInAs(): Promise<string | undefined>;
  /** Returns the ids, in lower case, of the resources that Pulumi itself deletes in a destroy of the stack. */
  idsDeletedByStack(): Promise<string[]>;
  /** Returns the id of a declared resource, if Azure has it. */
  findInAzure(sought: Sought): Promise<string | undefined>;
  /** Most hooks make no key, and do not load the code for it. */
  keyMaker(): Promise<KeyMaker>;
  openKeyVault(id: string): Promise<KeyVault>;
  snapshotsOf(source: SnapshotSource): SnapshotStore;
  /** `retryTimeout` is how long a call to the API server is retried. */
  connect(keys: ClusterKeys, apiAddress: string, retryTimeout: number): ClusterContext;
}

export interface ClusterContext extends CloudContext {
  readonly keys: ClusterKeys;
  readonly apiAddress: string;
  readonly snapshots: SnapshotStore;
  readonly kubernetes: Kubernetes;
  readonly credentials: ClusterCredentials;
  readonly etcd: Etcd;
  readonly recordEvent: EventRecorder;
  readonly clusterInventory: ClusterInventory;
  /** Returns the id of a declared Helm release, or the field manager of a declared object, if the cluster has it. */
  findInCluster(sought: Sought): Promise<string | undefined>;
  /** Issues a short-lived admin kubeconfig. */
  adminKubeconfig(user: string, lifetime: number): Promise<string>;
}

export interface PlanContext extends ClusterContext {
  readonly plan: Plan;
  /** Who asks the guard: this plan's update, or a command that goes on with its settings. */
  readonly asker: Asker;
  readonly attachments: Attachments;
  /** To be called wherever stopping is safe. Rejects if the cluster was paused, or another run has it. */
  safePoint(): Promise<void>;
}
