// Generated from model/config/schema/ by `npm run generate`. Edit the schema, not this file.
import type { Input } from "@pulumi/pulumi";

export interface ClusterArgs extends InheritedArgs {
  /**
   * The region.
   * @default the stack's `azure-native:location`
   */
  readonly location?: string;
  /** All three parts, in quotes. Changing it is the upgrade. */
  readonly kubernetesVersion: string;
  readonly componentVersions?: ComponentVersionsArgs;
  /**
   * Up to 40 lower-case letters, digits and hyphens. The resource group is baton-NAME.
   * @default the component's name
   */
  readonly clusterName?: string;
  /**
   * Your own resource group.
   * @default Baton makes one
   */
  readonly resourceGroupId?: Input<string>;
  /**
   * Whether a destroy fails, before it touches anything. It takes effect at the end of an update.
   * @default `true`
   */
  readonly deletionProtection?: boolean;
  /** For people, as azureuser. Without it no SSH server runs. */
  readonly sshPublicKey?: string;
  readonly network?: NetworkArgs;
  readonly apiServer?: ApiServerArgs;
  readonly identity?: IdentityArgs;
  readonly entraId?: EntraIdArgs;
  readonly etcdBackup?: EtcdBackupArgs;
  readonly downloads?: DownloadsArgs;
  readonly controlPlane?: ControlPlaneArgs;
  /** 1 to 100 pools, by name. A renamed pool is a new pool. */
  readonly nodePools: Readonly<Record<string, NodePoolArgs>>;
  /** These pools roll in turn, then the rest side by side. */
  readonly poolOrder?: readonly string[];
  readonly addons?: Readonly<Record<string, AddonArgs>>;
  readonly waivers?: Readonly<Record<string, WaiverArgs>>;
}

export interface ComponentVersionsArgs {
  /**
   * Another patch of the pinned minor. Masters only.
   * @default pinned
   */
  readonly etcd?: string;
  /**
   * For every machine.
   * @default pinned
   */
  readonly containerd?: string;
}

export interface NetworkArgs {
  /**
   * A new vnet's range. Machines take its lower half.
   * @default `10.20.0.0/16`
   */
  readonly addressPrefix?: string;
  /** In place of a new vnet: your own subnet. */
  readonly subnetId?: Input<string>;
  /**
   * The pod network: kubenet, calico, cilium, or none for an addon of your own.
   * @default `kubenet`
   */
  readonly networkPlugin?: "kubenet" | "calico" | "cilium" | "none";
  /**
   * With userDefinedRouting, your own routes lead out.
   * @default `natGateway`
   */
  readonly outboundType?: "natGateway" | "userDefinedRouting";
  /**
   * The pods' range. Each node takes a /24.
   * @default `100.64.0.0/16`
   */
  readonly podCidr?: string;
  /**
   * The Services' range.
   * @default `100.65.0.0/20`
   */
  readonly serviceCidr?: string;
  readonly peerings?: Readonly<Record<string, RemoteNetworkArgs>>;
}

export interface RemoteNetworkArgs {
  /** The vnet to peer with, in any subscription. */
  readonly remoteVirtualNetworkId: Input<string>;
  /**
   * Whether to use that vnet's gateways.
   * @default `false`
   */
  readonly useRemoteGateways?: boolean;
  /**
   * False where that vnet's team makes its side.
   * @default `true`
   */
  readonly createReversePeering?: boolean;
}

export interface ApiServerArgs {
  /**
   * With private, the endpoint is an address in the vnet, which whatever runs pulumi must reach.
   * @default `public`
   */
  readonly access?: "public" | "private";
  /**
   * That address, in the machines' subnet.
   * @default the subnet's first
   */
  readonly privateIpAddress?: string;
  /**
   * Who may reach the endpoint. Include whatever runs pulumi.
   * @default everyone
   */
  readonly authorizedIpRanges?: readonly string[];
  /** Added to the serving certificate. */
  readonly extraNames?: readonly string[];
}

export interface IdentityArgs {
  /**
   * The masters' identity. Baton then grants no role.
   * @default Baton makes one
   */
  readonly controlPlaneIdentityId?: Input<string>;
  /** The workers' identity, for pulls from Azure Container Registry. */
  readonly kubeletIdentityId?: Input<string>;
}

export interface EntraIdArgs {
  /** The tenant in which people sign in. */
  readonly tenantId: string;
  /** The app registration that stands for the cluster. */
  readonly clientId: string;
  /** Groups with full rights. */
  readonly adminGroupObjectIds?: readonly string[];
}

export interface EtcdBackupArgs {
  /**
   * Your own blob container, which outlives the cluster.
   * @default Baton makes one
   */
  readonly containerId?: Input<string>;
  /**
   * Between the cluster's own snapshots. 0 for none.
   * @default `60`
   */
  readonly intervalInMinutes?: number;
  /**
   * The newest is always kept.
   * @default `30`
   */
  readonly retentionInDays?: number;
}

export interface DownloadsArgs {
  /** Serves https://HOST/PATH as MIRROR/HOST/PATH. Checksums still apply. */
  readonly fileMirror?: string;
  /** A mirror's address, by the registry's host. */
  readonly registryMirrors?: Readonly<Record<string, string>>;
  /** For machines, the control plane and Azure's addons. */
  readonly httpsProxy?: string;
  /** The cluster's own ranges are added. */
  readonly noProxy?: readonly string[];
  /** Certificates in PEM form, which every machine trusts. */
  readonly trustedCaFile?: string;
}

export interface ControlPlaneArgs extends InheritedArgs {
  /**
   * 1, 3 or 5 masters. Change it apart from a version.
   * @default `3`
   */
  readonly count?: 1 | 3 | 5;
  /**
   * The masters' size.
   * @default `Standard_D4ds_v5`
   */
  readonly vmSize?: string;
  /**
   * Masters take them in turn. Empty in a region without zones.
   * @default `["1","2","3"]`
   */
  readonly availabilityZones?: readonly string[];
  /**
   * etcd's own disk. Azure sells its speed by size.
   * @default `256`
   */
  readonly etcdDiskSizeGB?: number;
  /** A path from the project's folder. Each master logs to /var/log/kubernetes/audit.log. */
  readonly auditPolicyFile?: string;
  /** Flags by name, without the leading hyphens. */
  readonly apiServerArgs?: Readonly<Record<string, string>>;
  /** Likewise. */
  readonly controllerManagerArgs?: Readonly<Record<string, string>>;
  /** Likewise. */
  readonly schedulerArgs?: Readonly<Record<string, string>>;
  /** Fields of KubeletConfiguration, such as maxPods. */
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
}

export interface InheritedArgs {
  /**
   * A URN, or the id of a gallery image's version.
   * @default `Canonical:ubuntu-24_04-lts:server:24.04.202606060`
   */
  readonly nodeImage?: string;
  /** Azure tags. Those at the top also go on the network and the other resources. */
  readonly tags?: Readonly<Record<string, string>>;
  readonly upgradeSettings?: UpgradeSettingsArgs;
}

export interface UpgradeSettingsArgs {
  /**
   * Extra machines during a pool's roll: a count or a share. Masters surge by one.
   * @default `33%`
   */
  readonly maxSurge?: number | string;
  /**
   * How far a pool may fall below its size. Raise it, with a maxSurge of 0, where no quota is spare.
   * @default `0`
   */
  readonly maxUnavailable?: number | string;
  /**
   * Then the update stops. Nothing is forced. Fractions are allowed.
   * @default `30`
   */
  readonly drainTimeoutInMinutes?: number;
  /**
   * How long a machine that has booted may take to become healthy.
   * @default `10`
   */
  readonly readyTimeoutInMinutes?: number;
  /** How long to watch real pods on a pool's first new node. */
  readonly canarySoakInMinutes?: number;
  /** A shell command that must pass after each master, canary and pool. */
  readonly healthCheckCommand?: string;
}

export interface NodePoolArgs extends InheritedArgs {
  /** The workers' size. */
  readonly vmSize: string;
  /**
   * 0 to 1000 workers, as far as the network has room.
   * @default required, unless autoscaled
   */
  readonly count?: number;
  /** In place of count: the autoscaler's least. */
  readonly minCount?: number;
  /** Its most. A roll keeps the live size. */
  readonly maxCount?: number;
  /**
   * Holds the pool back, by up to three minors.
   * @default the cluster's
   */
  readonly kubernetesVersion?: string;
  /** Azure spreads the workers over them. */
  readonly availabilityZones?: readonly string[];
  /**
   * Azure may delete a Spot machine at any time.
   * @default `Regular`
   */
  readonly scaleSetPriority?: "Regular" | "Spot";
  /**
   * An Ephemeral disk must fit the size's local storage.
   * @default `Managed`
   */
  readonly osDiskType?: "Managed" | "Ephemeral";
  /**
   * The subscription must have that feature registered.
   * @default `false`
   */
  readonly enableEncryptionAtHost?: boolean;
  /** Runs as root before the kubelet starts. Its failure fails the node. */
  readonly preJoinScriptFile?: string;
  /**
   * The size of each worker's disk.
   * @default `128`
   */
  readonly osDiskSizeGB?: number;
  /** Baton adds baton/pool. */
  readonly nodeLabels?: Readonly<Record<string, string>>;
  /** Each as KEY=VALUE:EFFECT. */
  readonly nodeTaints?: readonly string[];
  /** Fields of KubeletConfiguration, such as maxPods. */
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
}

export interface AddonArgs {
  /**
   * False keeps the entry, and removes the addon.
   * @default `true`
   */
  readonly enabled?: boolean;
  /** An oci:// address, a repository's address and the chart's name, or ./PATH. */
  readonly chart?: string;
  /** The chart's. */
  readonly version?: string;
  /**
   * The chart's. It is made if need be.
   * @default `default`
   */
  readonly namespace?: string;
  /** The chart's values. */
  readonly values?: Input<Record<string, unknown>>;
  /** In place of a chart: a file, or a folder of YAML files. */
  readonly manifests?: string;
  /**
   * With node, it comes before the pools, as a CNI must.
   * @default `cluster`
   */
  readonly stage?: "node" | "cluster";
  /** A range. A version outside it is refused. */
  readonly kubernetesVersions?: string;
}

export interface WaiverArgs {
  /** The one rule that is waived. */
  readonly rule: string;
  /** The one object, as the refusal names it. */
  readonly target: string;
  /** Why. */
  readonly reason: string;
  /** Its last day, in UTC. */
  readonly expires: string;
}
