// Generated from model/config/schema/ by `npm run generate`. Edit the schema, not this file.
import type { Input } from "@pulumi/pulumi";

export interface ClusterArgs extends InheritedArgs {
  /**
   * The Azure region.
   * @default the stack's `azure-native:location`
   */
  readonly location?: string;
  /** The full version, in quotes. Change it to upgrade the cluster. */
  readonly kubernetesVersion: string;
  /** One version for each minor version on the way. The others are ignored. */
  readonly upgradePath?: readonly string[];
  /** The version that the control plane behaves as, and all else stays at, so that the upgrade can be undone. */
  readonly emulatedVersion?: string;
  readonly maintenanceWindows?: Readonly<Record<string, MaintenanceWindowArgs>>;
  /**
   * A dated set of the container runtime's versions, the node image and hardened settings. `baton bump profile`
   * sets the newest.
   * @default the oldest versions
   */
  readonly nodeProfile?: "2026-12" | "2027-01";
  readonly componentVersions?: ComponentVersionsArgs;
  /**
   * Up to 40 lower-case letters, digits and hyphens. The resource group is named baton-NAME.
   * @default the component's name
   */
  readonly clusterName?: string;
  /**
   * An existing resource group to build the cluster in.
   * @default Baton creates one
   */
  readonly resourceGroupId?: Input<string>;
  /**
   * Whether pulumi destroy is refused. A change takes effect when an update succeeds.
   * @default `true`
   */
  readonly deletionProtection?: boolean;
  /** An SSH public key for the user azureuser. Without one, no SSH server runs. */
  readonly sshPublicKey?: string;
  readonly network?: NetworkArgs;
  readonly apiServer?: ApiServerArgs;
  readonly identity?: IdentityArgs;
  readonly entraId?: EntraIdArgs;
  readonly workloadIdentity?: WorkloadIdentityArgs;
  readonly keyRotation?: KeyRotationArgs;
  /** An existing key vault, which keeps the keys to the snapshots for a restore in another stack. */
  readonly keyVaultId?: Input<string>;
  readonly etcdBackup?: EtcdBackupArgs;
  readonly downloads?: DownloadsArgs;
  readonly controlPlane?: ControlPlaneArgs;
  /** From 1 to 100 pools, by name. Renaming a pool creates a new pool and deletes the old one. */
  readonly nodePools: Readonly<Record<string, NodePoolArgs>>;
  /** The pools that roll first, one at a time. The others then roll in parallel. */
  readonly poolOrder?: readonly string[];
  readonly coreDns?: CoreDnsArgs;
  readonly kubeProxy?: KubeProxyArgs;
  readonly addons?: Readonly<Record<string, AddonArgs>>;
  readonly waivers?: Readonly<Record<string, WaiverArgs>>;
}

export interface MaintenanceWindowArgs {
  /**
   * The days of the week on which the window opens.
   * @default every day
   */
  readonly days?: readonly string[];
  /** The time of day at which the window opens, such as `22:00`. */
  readonly startTime: string;
  /** How long the window stays open, up to 168 hours. It may cross midnight, and fractions are allowed. */
  readonly durationInHours: number;
  /**
   * The IANA time zone of the window's days, time and dates, such as `Europe/Amsterdam`.
   * @default `UTC`
   */
  readonly timeZone?: string;
  /** Ranges of dates on which no part of this window is open. */
  readonly notAllowedDates?: readonly DateRangeArgs[];
}

export interface DateRangeArgs {
  /** The first date on which the window stays closed, in its time zone. */
  readonly start: string;
  /** The last date on which the window stays closed. For a single day, it is the same as `start`. */
  readonly end: string;
}

export interface ComponentVersionsArgs {
  /**
   * A different patch of the etcd minor version that Baton pins.
   * @default pinned
   */
  readonly etcd?: string;
  /**
   * The containerd version for every machine.
   * @default pinned
   */
  readonly containerd?: string;
  /**
   * The runc version for every machine.
   * @default pinned
   */
  readonly runc?: string;
  /**
   * The CNI plugins' version for every machine.
   * @default pinned
   */
  readonly cniPlugins?: string;
  /**
   * The CoreDNS version.
   * @default pinned
   */
  readonly coreDns?: string;
  /**
   * The version of Azure's cloud provider, of the control plane's minor or the one before.
   * @default pinned
   */
  readonly cloudProvider?: string;
}

export interface NetworkArgs {
  /**
   * The range of the vnet that Baton creates. Machines use its lower half.
   * @default `10.20.0.0/16`
   */
  readonly addressPrefix?: string;
  /** An existing subnet to use in place of a new vnet. */
  readonly subnetId?: Input<string>;
  /**
   * The pod network: kubenet, calico, cilium, or none if you install your own addon.
   * @default `kubenet`
   */
  readonly networkPlugin?: "kubenet" | "calico" | "cilium" | "none";
  /**
   * Set it to userDefinedRouting if your own routes provide outbound connectivity.
   * @default `natGateway`
   */
  readonly outboundType?: "natGateway" | "userDefinedRouting";
  /**
   * The range for pods. Each node takes a /24 from it.
   * @default `100.64.0.0/16`
   */
  readonly podCidr?: string;
  /**
   * The range for Services.
   * @default `100.65.0.0/20`
   */
  readonly serviceCidr?: string;
  readonly peerings?: Readonly<Record<string, RemoteNetworkArgs>>;
}

export interface RemoteNetworkArgs {
  /** The id of the vnet to peer with, in any subscription. */
  readonly remoteVirtualNetworkId: Input<string>;
  /**
   * Whether to use the remote vnet's gateways.
   * @default `false`
   */
  readonly useRemoteGateways?: boolean;
  /**
   * Set it to false if the remote vnet's owner creates their side of the peering.
   * @default `true`
   */
  readonly createReversePeering?: boolean;
}

export interface ApiServerArgs {
  /**
   * Whether the API server endpoint is public, or a private address in the vnet.
   * @default `public`
   */
  readonly access?: "public" | "private";
  /**
   * The address of a private endpoint, in the machines' subnet.
   * @default the subnet's first address
   */
  readonly privateIpAddress?: string;
  /**
   * The ranges that may reach a public endpoint. Include the computers that run pulumi.
   * @default everyone
   */
  readonly authorizedIpRanges?: readonly string[];
  /** Extra DNS names or addresses for the API server's certificate. */
  readonly extraNames?: readonly string[];
}

export interface IdentityArgs {
  /**
   * An existing managed identity for the control plane. Baton then grants no roles.
   * @default Baton creates one
   */
  readonly controlPlaneIdentityId?: Input<string>;
  /**
   * An existing role, which Baton assigns to the identity that it creates.
   * @default Baton creates one
   */
  readonly controlPlaneRoleId?: Input<string>;
  /** An existing managed identity with which workers pull from Azure Container Registry. */
  readonly kubeletIdentityId?: Input<string>;
}

export interface EntraIdArgs {
  /** The Entra ID tenant in which people sign in. */
  readonly tenantId: string;
  /** The client id of the app registration that represents the cluster. */
  readonly clientId: string;
  /** The object ids of the groups that get the cluster-admin role. */
  readonly adminGroupObjectIds?: readonly string[];
}

export interface WorkloadIdentityArgs {
  /** Whether to publish the issuer of service account tokens, so that pods can sign in to Azure. */
  readonly enabled: boolean;
}

export interface KeyRotationArgs {
  /** Any new text rotates the three CAs, and all that they have signed. */
  readonly certificateAuthority?: string;
  /** Any new text rotates the key that signs service account tokens. */
  readonly serviceAccountKey?: string;
  /** Any new text rotates the key that encrypts Secrets in etcd. */
  readonly encryptionKey?: string;
  /** Any new text revokes the output `kubeconfig`, and issues another. */
  readonly kubeconfig?: string;
}

export interface EtcdBackupArgs {
  /**
   * An existing blob container for etcd snapshots. It is kept when the cluster is destroyed.
   * @default Baton creates one
   */
  readonly containerId?: Input<string>;
  /**
   * The time between scheduled snapshots. Set it to 0 to turn them off.
   * @default `60`
   */
  readonly intervalInMinutes?: number;
  /**
   * How long snapshots are kept. The newest one is never deleted.
   * @default `30`
   */
  readonly retentionInDays?: number;
}

export interface DownloadsArgs {
  /** A mirror that serves https://HOST/PATH as MIRROR/HOST/PATH. Checksums still apply. */
  readonly fileMirror?: string;
  /** The URL of a mirror for each container registry, by the registry's host. */
  readonly registryMirrors?: Readonly<Record<string, string>>;
  /** The proxy that machines, the control plane and the Azure addons use. */
  readonly httpsProxy?: string;
  /** The hosts and ranges that bypass the proxy. Baton adds the cluster's own ranges. */
  readonly noProxy?: readonly string[];
  /** A PEM file of CA certificates that every machine trusts. */
  readonly trustedCaFile?: string;
}

export interface ControlPlaneArgs extends InheritedArgs {
  /**
   * The number of control plane nodes: 1, 3 or 5. Do not change it together with a version.
   * @default `3`
   */
  readonly count?: 1 | 3 | 5;
  /**
   * The VM size of the control plane nodes.
   * @default `Standard_D4ds_v5`
   */
  readonly vmSize?: string;
  /**
   * The zones to spread the nodes over. Use an empty list in a region without zones.
   * @default `["1","2","3"]`
   */
  readonly availabilityZones?: readonly string[];
  /**
   * The size of etcd's own disk. In Azure a larger disk is also faster.
   * @default `256`
   */
  readonly etcdDiskSizeGB?: number;
  /** An audit policy file. Each node then logs to /var/log/kubernetes/audit.log. */
  readonly auditPolicyFile?: string;
  /** Flags for kube-apiserver, named without the leading hyphens. */
  readonly apiServerArgs?: Readonly<Record<string, string>>;
  /** Flags for kube-controller-manager, named without the leading hyphens. */
  readonly controllerManagerArgs?: Readonly<Record<string, string>>;
  /** Flags for kube-scheduler, named without the leading hyphens. */
  readonly schedulerArgs?: Readonly<Record<string, string>>;
  /** Fields of KubeletConfiguration, such as maxPods. */
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
}

export interface InheritedArgs {
  /**
   * The OS image, as a marketplace URN or the id of a gallery image version.
   * @default that of the node profile
   */
  readonly nodeImage?: string;
  /** Azure tags. Top-level tags also go on the network and the other resources. */
  readonly tags?: Readonly<Record<string, string>>;
  readonly upgradeSettings?: UpgradeSettingsArgs;
}

export interface UpgradeSettingsArgs {
  /**
   * How many extra machines a pool may have while it rolls, as a count or a percentage.
   * @default `33%`
   */
  readonly maxSurge?: number | string;
  /**
   * How far a pool may fall below its size while it rolls, as a count or a percentage.
   * @default `0`
   */
  readonly maxUnavailable?: number | string;
  /**
   * How long one node's drain may take before that node is put last. Fractions are allowed.
   * @default `30`
   */
  readonly drainTimeoutInMinutes?: number;
  /**
   * How long a machine that has booted may take to become healthy.
   * @default `10`
   */
  readonly readyTimeoutInMinutes?: number;
  /**
   * How long a pod that has moved may take to be ready again, before the roll stops.
   * @default `10`
   */
  readonly workloadTimeoutInMinutes?: number;
  /** How long to watch real pods on a pool's first new node before the roll continues. */
  readonly canarySoakInMinutes?: number;
  /** A shell command that must pass after each control plane node, canary and pool. */
  readonly healthCheckCommand?: string;
  /**
   * Set it to rollBack, and a pool whose canary, workloads or health check fail goes back by itself.
   * @default `stop`
   */
  readonly onFailure?: "stop" | "rollBack";
}

export interface NodePoolArgs extends InheritedArgs {
  /** The VM size of the pool's workers. */
  readonly vmSize: string;
  /**
   * The number of workers, from 0 to 1000.
   * @default required, unless autoscaled
   */
  readonly count?: number;
  /** The smallest size of an autoscaled pool. Set it with maxCount, in place of count. */
  readonly minCount?: number;
  /** The largest size of an autoscaled pool. */
  readonly maxCount?: number;
  /**
   * Keeps the pool on an older version, up to three minor versions behind.
   * @default the cluster's version
   */
  readonly kubernetesVersion?: string;
  /** The zones that Azure spreads the workers over. */
  readonly availabilityZones?: readonly string[];
  /**
   * Regular or Spot. Azure may delete a Spot machine at any time.
   * @default `Regular`
   */
  readonly scaleSetPriority?: "Regular" | "Spot";
  /**
   * Managed or Ephemeral. An ephemeral disk must fit the VM size's local storage.
   * @default `Managed`
   */
  readonly osDiskType?: "Managed" | "Ephemeral";
  /**
   * Turns on encryption at host. The subscription must have that feature registered.
   * @default `false`
   */
  readonly enableEncryptionAtHost?: boolean;
  /** A script that runs as root before the kubelet starts. If it fails, the node fails. */
  readonly preJoinScriptFile?: string;
  /**
   * The size of each worker's OS disk.
   * @default `128`
   */
  readonly osDiskSizeGB?: number;
  /** Labels for the pool's Nodes. Baton adds baton/pool. */
  readonly nodeLabels?: Readonly<Record<string, string>>;
  /** Taints for the pool's Nodes, each as KEY=VALUE:EFFECT. */
  readonly nodeTaints?: readonly string[];
  /** Fields of KubeletConfiguration, such as maxPods. */
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
}

export interface CoreDnsArgs {
  /**
   * The number of CoreDNS pods. Without it, Baton leaves the count to you or to an autoscaler.
   * @default 2 at first
   */
  readonly replicas?: number;
  /**
   * The requests and limits of each CoreDNS pod, for cpu and memory.
   * @default requests of 100m and 70Mi
   */
  readonly resources?: ResourcesArgs;
  /** The labels of the nodes that CoreDNS may run on. */
  readonly nodeSelector?: Readonly<Record<string, string>>;
  /** Tolerations for CoreDNS's pods, as in a pod's spec. They are added to Baton's. */
  readonly tolerations?: readonly TolerationArgs[];
  /** The DNS servers to ask for each zone. The zone "." stands for all names outside the cluster. */
  readonly forwardZones?: Readonly<Record<string, readonly string[]>>;
  /** Server blocks to add to the Corefile, as text. */
  readonly extraServerBlocks?: string;
}

export interface ResourcesArgs {
  readonly requests?: ResourceAmountsArgs;
  readonly limits?: ResourceAmountsArgs;
}

export interface ResourceAmountsArgs {
  readonly cpu?: string;
  readonly memory?: string;
}

export interface TolerationArgs {
  readonly key?: string;
  readonly operator?: "Equal" | "Exists";
  readonly value?: string;
  readonly effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
  readonly tolerationSeconds?: number;
}

export interface KubeProxyArgs {
  /**
   * Set it to false to let Cilium take kube-proxy's place.
   * @default `true`
   */
  readonly enabled?: boolean;
  /** Fields of KubeProxyConfiguration, such as mode. */
  readonly config?: Readonly<Record<string, unknown>>;
}

export interface AddonArgs {
  /**
   * Set it to false to remove the addon but keep its entry in the file.
   * @default `true`
   */
  readonly enabled?: boolean;
  /** The Helm chart, as oci://REGISTRY/NAME, https://REPOSITORY/NAME or ./PATH. */
  readonly chart?: string;
  /** The chart's exact version. */
  readonly version?: string;
  /**
   * The namespace of the chart's release. Baton creates it if it is missing.
   * @default `default`
   */
  readonly namespace?: string;
  /** The chart's values, as in values.yaml. */
  readonly values?: Input<Record<string, unknown>>;
  /** A YAML file or a folder of them, to apply in place of a chart. */
  readonly manifests?: string;
  /**
   * Set it to node to install the addon before the pools, as a CNI needs.
   * @default `cluster`
   */
  readonly stage?: "node" | "cluster";
  /** The Kubernetes versions that the addon supports, as a range. Others are refused. */
  readonly kubernetesVersions?: string;
}

export interface WaiverArgs {
  /** The rule that is waived. */
  readonly rule: string;
  /** The object that the rule is waived for, as the error names it. */
  readonly target: string;
  /** Why the waiver is needed. */
  readonly reason: string;
  /** The last day on which the waiver applies, in UTC. */
  readonly expires: string;
}
