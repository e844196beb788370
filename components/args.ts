import type { Input } from "@pulumi/pulumi";

/** The keys of the stack file, without `baton:`. docs/stack-file.md gives each one's default and limits. */
export interface ClusterArgs extends InheritedArgs {
  /** All three parts, such as "1.35.9". Changing it is the upgrade. */
  readonly kubernetesVersion: string;
  readonly nodePools: Readonly<Record<string, NodePoolArgs>>;
  /** @default the stack's `azure-native:location` */
  readonly location?: string;
  /** @default the component's name */
  readonly clusterName?: string;
  /** Fixes between Kubernetes patches. @default the release table's */
  readonly componentVersions?: { readonly etcd?: string; readonly containerd?: string };
  readonly network?: NetworkArgs;
  readonly apiServer?: ApiServerArgs;
  readonly controlPlane?: ControlPlaneArgs;
  /** These pools roll in turn, then the rest side by side. */
  readonly poolOrder?: readonly string[];
  readonly waivers?: Readonly<Record<string, WaiverArgs>>;
}

export interface ApiServerArgs {
  /** @default "public" */
  readonly access?: "public" | "private";
  /** For a public endpoint. @default everyone */
  readonly authorizedIpRanges?: readonly string[];
  /** For a private endpoint. @default the subnet's first address */
  readonly privateIpAddress?: string;
}

/** Sets one rule aside for one object. */
export interface WaiverArgs {
  readonly rule: string;
  /** As the refusal names it. */
  readonly target: string;
  readonly reason: string;
  /** Its last day, such as "2027-01-31". */
  readonly expires: string;
}

/** The control plane or a pool may repeat these. The nearer value wins, field by field. */
export interface InheritedArgs {
  /** A URN or the id of a gallery image's version. */
  readonly nodeImage?: string;
  readonly tags?: Readonly<Record<string, string>>;
  readonly upgradeSettings?: UpgradeSettingsArgs;
}

export interface UpgradeSettingsArgs {
  /** A count or a share. @default "33%" */
  readonly maxSurge?: number | string;
  /** Then the update stops. Nothing is forced. @default 30 */
  readonly drainTimeoutInMinutes?: number;
  /** How long a machine that has booted may take to become healthy. @default 10 */
  readonly readyTimeoutInMinutes?: number;
  /** How long to watch real pods on a pool's first new node. @default 0 */
  readonly canarySoakInMinutes?: number;
  /** A shell command that must pass after each master, canary and pool. */
  readonly healthCheckCommand?: string;
}

export interface NetworkArgs {
  /** @default "10.20.0.0/16" */
  readonly addressPrefix?: string;
  readonly networkPlugin?: "kubenet";
  /** @default "100.64.0.0/16" */
  readonly podCidr?: string;
  /** @default "100.65.0.0/20" */
  readonly serviceCidr?: string;
  readonly peerings?: Readonly<Record<string, RemoteNetworkArgs>>;
}

export interface RemoteNetworkArgs {
  readonly remoteVirtualNetworkId: Input<string>;
  /** @default false */
  readonly useRemoteGateways?: boolean;
  /** False where the remote vnet's team makes its side. @default true */
  readonly createReversePeering?: boolean;
}

export interface ControlPlaneArgs extends InheritedArgs {
  /** @default 3 */
  readonly count?: 1 | 3 | 5;
  /** @default "Standard_D4ds_v5" */
  readonly vmSize?: string;
  /** Empty in a region without zones. @default ["1", "2", "3"] */
  readonly availabilityZones?: readonly string[];
  /** A path from the project's folder. Each master then logs to /var/log/kubernetes/audit.log. */
  readonly auditPolicyFile?: string;
  /** Flags, by their names without the dashes in front. */
  readonly apiServerArgs?: Readonly<Record<string, string>>;
  readonly controllerManagerArgs?: Readonly<Record<string, string>>;
  readonly schedulerArgs?: Readonly<Record<string, string>>;
  /** Fields of KubeletConfiguration. */
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
}

export interface NodePoolArgs extends InheritedArgs {
  readonly vmSize: string;
  readonly count: number;
  /** Holds the pool back. @default the cluster's */
  readonly kubernetesVersion?: string;
  /** @default none */
  readonly availabilityZones?: readonly string[];
  /** @default 128 */
  readonly osDiskSizeGB?: number;
  readonly nodeLabels?: Readonly<Record<string, string>>;
  /** Each as KEY=VALUE:EFFECT. */
  readonly nodeTaints?: readonly string[];
  /** Fields of KubeletConfiguration. */
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
}
