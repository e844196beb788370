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
  /** Your own. @default Baton makes one */
  readonly resourceGroupId?: Input<string>;
  /** Whether `pulumi destroy` fails, before it touches anything. @default true */
  readonly deletionProtection?: boolean;
  /** For people. Without it no SSH server runs. */
  readonly sshPublicKey?: string;
  readonly identity?: IdentityArgs;
  readonly entraId?: EntraIdArgs;
  readonly etcdBackup?: EtcdBackupArgs;
  readonly downloads?: DownloadsArgs;
  readonly addons?: Readonly<Record<string, AddonArgs>>;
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
  /** Added to the serving certificate. */
  readonly extraNames?: readonly string[];
}

/** Made beforehand, where the pipeline may not grant roles. */
export interface IdentityArgs {
  readonly controlPlaneIdentityId?: Input<string>;
  /** For pulls from Azure Container Registry. */
  readonly kubeletIdentityId?: Input<string>;
}

/** How people sign in. */
export interface EntraIdArgs {
  readonly tenantId: string;
  readonly clientId: string;
  readonly adminGroupObjectIds?: readonly string[];
}

export interface EtcdBackupArgs {
  /** Your own blob container, which outlives the cluster. */
  readonly containerId?: Input<string>;
  /** 0 for none. @default 60 */
  readonly intervalInMinutes?: number;
  /** The newest is always kept. @default 30 */
  readonly retentionInDays?: number;
}

/** For machines behind a firewall. */
export interface DownloadsArgs {
  /** Serves https://HOST/PATH as MIRROR/HOST/PATH. */
  readonly fileMirror?: string;
  /** A mirror's address, by the registry's host. */
  readonly registryMirrors?: Readonly<Record<string, string>>;
  readonly httpsProxy?: string;
  readonly noProxy?: readonly string[];
  readonly trustedCaFile?: string;
}

/** A built-in addon by its name, or your own with `chart` or `manifests`. */
export interface AddonArgs {
  /** @default true */
  readonly enabled?: boolean;
  /** oci://REGISTRY/NAME, https://REPOSITORY/NAME or ./PATH. */
  readonly chart?: string;
  readonly version?: string;
  readonly namespace?: string;
  readonly values?: Input<Record<string, unknown>>;
  /** A file, or a folder of YAML files. */
  readonly manifests?: string;
  /** With "node" it comes before the pools, as a CNI must. @default "cluster" */
  readonly stage?: "node" | "cluster";
  /** A range. A version outside it is refused. */
  readonly kubernetesVersions?: string;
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
  /** How far a pool may fall below its size. @default 0 */
  readonly maxUnavailable?: number | string;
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
  /** Your own, in place of a new vnet. */
  readonly subnetId?: Input<string>;
  /** @default "kubenet" */
  readonly networkPlugin?: "kubenet" | "calico" | "cilium" | "none";
  /** @default "natGateway" */
  readonly outboundType?: "natGateway" | "userDefinedRouting";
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
  /** @default 256 */
  readonly etcdDiskSizeGB?: number;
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
  /** Or else `minCount` and `maxCount`, for the autoscaler. */
  readonly count?: number;
  readonly minCount?: number;
  readonly maxCount?: number;
  /** @default "Regular" */
  readonly scaleSetPriority?: "Regular" | "Spot";
  /** @default "Managed" */
  readonly osDiskType?: "Managed" | "Ephemeral";
  readonly enableEncryptionAtHost?: boolean;
  /** Runs as root before the kubelet starts. Its failure fails the node. */
  readonly preJoinScriptFile?: string;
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
