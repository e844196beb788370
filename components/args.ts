// Generated from model/config/schema/ by `npm run generate`. Edit the schema, not this file.
import type { Input } from "@pulumi/pulumi";

export interface ClusterArgs extends InheritedArgs {
  /**
   * The Azure region.
   * @default the Azure provider's location
   */
  readonly location?: Input<string>;
  /** The full version, in quotes. Change it to upgrade the cluster. */
  readonly kubernetesVersion: Input<string>;
  /** One version for each minor version on the way. The others are ignored. */
  readonly upgradePath?: Input<readonly Input<string>[]>;
  /** The version that the control plane behaves as, and all else stays at, so that the upgrade can be undone. */
  readonly emulatedVersion?: Input<string>;
  readonly maintenanceWindows?: Input<Readonly<Record<string, MaintenanceWindowArgs>>>;
  /**
   * A dated set of the container runtime's versions, the node image and hardened settings. `baton bump profile`
   * sets the newest.
   * @default the oldest versions
   */
  readonly nodeProfile?: Input<"2026-12" | "2027-01">;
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
  readonly sshPublicKey?: Input<string>;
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
  readonly poolOrder?: Input<readonly Input<string>[]>;
  readonly coreDns?: CoreDnsArgs;
  readonly kubeProxy?: KubeProxyArgs;
  readonly addons?: Readonly<Record<string, AddonArgs>>;
  readonly waivers?: Input<Readonly<Record<string, WaiverArgs>>>;
}

export interface MaintenanceWindowArgs {
  /**
   * The days of the week on which the window opens.
   * @default every day
   */
  readonly days?: Input<readonly Input<string>[]>;
  /** The time of day at which the window opens, such as `22:00`. */
  readonly startTime: Input<string>;
  /** How long the window stays open, up to 168 hours. It may cross midnight, and fractions are allowed. */
  readonly durationInHours: Input<number>;
  /**
   * The IANA time zone of the window's days, time and dates, such as `Europe/Amsterdam`.
   * @default `UTC`
   */
  readonly timeZone?: Input<string>;
  /** Ranges of dates on which no part of this window is open. */
  readonly notAllowedDates?: Input<readonly DateRangeArgs[]>;
}

export interface DateRangeArgs {
  /** The first date on which the window stays closed, in its time zone. */
  readonly start: Input<string>;
  /** The last date on which the window stays closed. For a single day, it is the same as `start`. */
  readonly end: Input<string>;
}

export interface ComponentVersionsArgs {
  /**
   * A different patch of the etcd minor version that Baton pins.
   * @default pinned
   */
  readonly etcd?: Input<string>;
  /**
   * The containerd version for every machine.
   * @default pinned
   */
  readonly containerd?: Input<string>;
  /**
   * The runc version for every machine.
   * @default pinned
   */
  readonly runc?: Input<string>;
  /**
   * The CNI plugins' version for every machine.
   * @default pinned
   */
  readonly cniPlugins?: Input<string>;
  /**
   * The CoreDNS version.
   * @default pinned
   */
  readonly coreDns?: Input<string>;
  /**
   * The version of Azure's cloud provider, of the control plane's minor or the one before.
   * @default pinned
   */
  readonly cloudProvider?: Input<string>;
}

export interface NetworkArgs {
  /**
   * The range of the vnet that Baton creates. Machines use its lower half.
   * @default `10.20.0.0/16`
   */
  readonly addressPrefix?: Input<string>;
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
   * The range for pods. Each node takes a /24 from it. A cluster keeps the range that it was built with.
   * @default by the network plugin
   */
  readonly podCidr?: Input<string>;
  /**
   * The range for Services.
   * @default `100.65.0.0/20`
   */
  readonly serviceCidr?: Input<string>;
  readonly peerings?: Readonly<Record<string, RemoteNetworkArgs>>;
}

export interface RemoteNetworkArgs {
  /** The id of the vnet to peer with, in any subscription. */
  readonly remoteVirtualNetworkId: Input<string>;
  /**
   * Whether to use the remote vnet's gateways.
   * @default `false`
   */
  readonly useRemoteGateways?: Input<boolean>;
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
  readonly privateIpAddress?: Input<string>;
  /**
   * The ranges that may reach a public endpoint. Include the computers that run pulumi.
   * @default everyone
   */
  readonly authorizedIpRanges?: Input<readonly Input<string>[]>;
  /** Extra DNS names or addresses for the API server's certificate. */
  readonly extraNames?: Input<readonly Input<string>[]>;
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
  readonly tenantId: Input<string>;
  /** The client id of the app registration that represents the cluster. */
  readonly clientId: Input<string>;
  /** The object ids of the groups that get the cluster-admin role. */
  readonly adminGroupObjectIds?: Input<readonly Input<string>[]>;
}

export interface WorkloadIdentityArgs {
  /** Whether to publish the issuer of service account tokens, so that pods can sign in to Azure. */
  readonly enabled: boolean;
}

export interface KeyRotationArgs {
  /** Any new text rotates the three CAs, and all that they have signed. */
  readonly certificateAuthority?: Input<string>;
  /** Any new text rotates the key that signs service account tokens. */
  readonly serviceAccountKey?: Input<string>;
  /** Any new text rotates the key that encrypts Secrets in etcd. */
  readonly encryptionKey?: Input<string>;
  /** Any new text revokes the output `kubeconfig`, and issues another. */
  readonly kubeconfig?: Input<string>;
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
  readonly intervalInMinutes?: Input<number>;
  /**
   * How long snapshots are kept. The newest one is never deleted.
   * @default `30`
   */
  readonly retentionInDays?: Input<number>;
}

export interface DownloadsArgs {
  /** A mirror that serves https://HOST/PATH as MIRROR/HOST/PATH. Checksums still apply. */
  readonly fileMirror?: Input<string>;
  /** The URL of a mirror for each container registry, by the registry's host. */
  readonly registryMirrors?: Input<Readonly<Record<string, Input<string>>>>;
  readonly registryCredentials?: Input<Readonly<Record<string, RegistryCredentialArgs>>>;
  /** The proxy that machines, the control plane and the Azure addons use. */
  readonly httpsProxy?: Input<string>;
  /** The hosts and ranges that bypass the proxy. Baton adds the cluster's own ranges. */
  readonly noProxy?: Input<readonly Input<string>[]>;
  /** A PEM file of CA certificates that every machine trusts. */
  readonly trustedCaFile?: Input<string>;
}

export interface RegistryCredentialArgs {
  /** The name with which every machine signs in to this registry. */
  readonly username: Input<string>;
  /** Its password or token. Set it with `--secret`. */
  readonly password: Input<string>;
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
  readonly vmSize?: Input<string>;
  /**
   * The zones to spread the nodes over. Use an empty list in a region without zones.
   * @default `["1","2","3"]`
   */
  readonly availabilityZones?: Input<readonly Input<string>[]>;
  /**
   * The size of etcd's own disk. In Azure a larger disk is also faster.
   * @default `256`
   */
  readonly etcdDiskSizeGB?: Input<number>;
  /** An audit policy file. Each node then logs to /var/log/kubernetes/audit.log. */
  readonly auditPolicyFile?: Input<string>;
  /** Flags for kube-apiserver, named without the leading hyphens. */
  readonly apiServerArgs?: Input<Readonly<Record<string, Input<string | readonly Input<string>[]>>>>;
  /** Flags for kube-controller-manager, named without the leading hyphens. */
  readonly controllerManagerArgs?: Input<Readonly<Record<string, Input<string | readonly Input<string>[]>>>>;
  /** Flags for kube-scheduler, named without the leading hyphens. */
  readonly schedulerArgs?: Input<Readonly<Record<string, Input<string | readonly Input<string>[]>>>>;
  /** Flags for etcd, named without the leading hyphens. */
  readonly etcdArgs?: Input<Readonly<Record<string, Input<string | readonly Input<string>[]>>>>;
  /**
   * The size of each machine's OS disk.
   * @default `128`
   */
  readonly osDiskSizeGB?: Input<number>;
  /**
   * Turns on encryption at host. The subscription must have that feature registered.
   * @default `false`
   */
  readonly enableEncryptionAtHost?: Input<boolean>;
  readonly files?: Input<Readonly<Record<string, FileArgs>>>;
  /** Kernel settings, by name. */
  readonly sysctls?: Input<Readonly<Record<string, Input<string>>>>;
  /** A script that runs as root before the kubelet starts. If it fails, the node fails. */
  readonly preJoinScriptFile?: Input<string>;
  /** Fields of KubeletConfiguration, such as maxPods. */
  readonly kubeletConfig?: Input<Readonly<Record<string, unknown>>>;
  /** Other properties of each VM, as azure-native names them. */
  readonly azureOverrides?: Input<Readonly<Record<string, unknown>>>;
}

export interface FileArgs {
  /** A text file of the project, which is written to this path before the container runtime starts. */
  readonly source?: Input<string>;
  /** The file's text, in place of source. It may be a secret. */
  readonly content?: Input<string>;
  /**
   * The file's permissions. Its owner is root.
   * @default `0600`
   */
  readonly mode?: Input<string>;
}

export interface InheritedArgs {
  /**
   * The OS image, as a marketplace URN or the id of a gallery image version.
   * @default that of the node profile
   */
  readonly nodeImage?: Input<string>;
  /** Azure tags. Top-level tags also go on the network and the other resources. */
  readonly tags?: Input<Readonly<Record<string, Input<string>>>>;
  readonly upgradeSettings?: UpgradeSettingsArgs;
}

export interface UpgradeSettingsArgs {
  /**
   * How many extra machines a pool may have while it rolls, as a count or a percentage.
   * @default `33%`
   */
  readonly maxSurge?: Input<number | string>;
  /**
   * How far a pool may fall below its size while it rolls, as a count or a percentage.
   * @default `0`
   */
  readonly maxUnavailable?: Input<number | string>;
  /**
   * How long one node's drain may take before that node is put last. Fractions are allowed.
   * @default `30`
   */
  readonly drainTimeoutInMinutes?: Input<number>;
  /**
   * How long a machine that has booted may take to become healthy.
   * @default `10`
   */
  readonly readyTimeoutInMinutes?: Input<number>;
  /**
   * How long a pod that has moved may take to be ready again, before the roll stops.
   * @default `10`
   */
  readonly workloadTimeoutInMinutes?: Input<number>;
  /** How long to watch real pods on a pool's first new node before the roll continues. */
  readonly canarySoakInMinutes?: Input<number>;
  /** A shell command that must pass after each control plane node, canary and pool. */
  readonly healthCheckCommand?: Input<string>;
  /** A shell command that must pass before each node is drained. */
  readonly beforeDrainCommand?: Input<string>;
  /** A shell command that gets each event as JSON. It cannot stop or slow an update. */
  readonly eventCommand?: Input<string>;
  /**
   * Set it to rollBack, and a pool whose canary, workloads or health check fail goes back by itself.
   * @default `stop`
   */
  readonly onFailure?: Input<"stop" | "rollBack">;
}

export interface NodePoolArgs extends InheritedArgs {
  /** The VM size of the pool's workers. */
  readonly vmSize: Input<string>;
  /**
   * The number of workers, from 0 to 1000.
   * @default required, unless autoscaled
   */
  readonly count?: Input<number>;
  /** The smallest size of an autoscaled pool. Set it with maxCount, in place of count. */
  readonly minCount?: Input<number>;
  /** The largest size of an autoscaled pool. */
  readonly maxCount?: Input<number>;
  /**
   * Keeps the pool on an older version, up to three minor versions behind.
   * @default the cluster's version
   */
  readonly kubernetesVersion?: Input<string>;
  /** The zones that Azure spreads the workers over. */
  readonly availabilityZones?: Input<readonly Input<string>[]>;
  /**
   * Regular or Spot. Azure may delete a Spot machine at any time.
   * @default `Regular`
   */
  readonly scaleSetPriority?: Input<"Regular" | "Spot">;
  /**
   * Managed or Ephemeral. An ephemeral disk must fit the VM size's local storage.
   * @default `Managed`
   */
  readonly osDiskType?: Input<"Managed" | "Ephemeral">;
  /**
   * Another subnet of the cluster's vnet.
   * @default the cluster's subnet
   */
  readonly subnetId?: Input<string>;
  /**
   * The size of each machine's OS disk.
   * @default `128`
   */
  readonly osDiskSizeGB?: Input<number>;
  /**
   * Turns on encryption at host. The subscription must have that feature registered.
   * @default `false`
   */
  readonly enableEncryptionAtHost?: Input<boolean>;
  readonly files?: Input<Readonly<Record<string, FileArgs>>>;
  /** Kernel settings, by name. */
  readonly sysctls?: Input<Readonly<Record<string, Input<string>>>>;
  /** A script that runs as root before the kubelet starts. If it fails, the node fails. */
  readonly preJoinScriptFile?: Input<string>;
  /** Fields of KubeletConfiguration, such as maxPods. */
  readonly kubeletConfig?: Input<Readonly<Record<string, unknown>>>;
  /** Other properties of the scale set, as azure-native names them. */
  readonly azureOverrides?: Input<Readonly<Record<string, unknown>>>;
  /** Labels for the pool's Nodes. Baton adds baton/pool. */
  readonly nodeLabels?: Input<Readonly<Record<string, Input<string>>>>;
  /** Taints for the pool's Nodes, each as KEY=VALUE:EFFECT. */
  readonly nodeTaints?: Input<readonly Input<string>[]>;
  /** Annotations for the pool's Nodes. */
  readonly nodeAnnotations?: Input<Readonly<Record<string, Input<string>>>>;
}

export interface CoreDnsArgs {
  /**
   * The number of CoreDNS pods. Without it, Baton leaves the count to you or to an autoscaler.
   * @default 2 at first
   */
  readonly replicas?: Input<number>;
  /**
   * The requests and limits of each CoreDNS pod, for cpu and memory.
   * @default requests of 100m and 70Mi
   */
  readonly resources?: ResourcesArgs;
  /** The labels of the nodes that CoreDNS may run on. */
  readonly nodeSelector?: Input<Readonly<Record<string, Input<string>>>>;
  /** Tolerations for CoreDNS's pods, as in a pod's spec. They are added to Baton's. */
  readonly tolerations?: Input<readonly TolerationArgs[]>;
  /** The DNS servers to ask for each zone. The zone "." stands for all names outside the cluster. */
  readonly forwardZones?: Input<Readonly<Record<string, Input<readonly Input<string>[]>>>>;
  /** Server blocks to add to the Corefile, as text. */
  readonly extraServerBlocks?: Input<string>;
}

export interface ResourcesArgs {
  readonly requests?: ResourceAmountsArgs;
  readonly limits?: ResourceAmountsArgs;
}

export interface ResourceAmountsArgs {
  readonly cpu?: Input<string>;
  readonly memory?: Input<string>;
}

export interface TolerationArgs {
  readonly key?: Input<string>;
  readonly operator?: Input<"Equal" | "Exists">;
  readonly value?: Input<string>;
  readonly effect?: Input<"NoSchedule" | "PreferNoSchedule" | "NoExecute">;
  readonly tolerationSeconds?: Input<number>;
}

export interface KubeProxyArgs {
  /**
   * Set it to false to let Cilium take kube-proxy's place.
   * @default `true`
   */
  readonly enabled?: boolean;
  /** Fields of KubeProxyConfiguration, such as mode. */
  readonly config?: Input<Readonly<Record<string, unknown>>>;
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
  readonly version?: Input<string>;
  /**
   * The namespace of the chart's release. Baton creates it if it is missing.
   * @default `default`
   */
  readonly namespace?: Input<string>;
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
  readonly kubernetesVersions?: Input<string>;
}

export interface WaiverArgs {
  /** The rule that is waived. */
  readonly rule: Input<string>;
  /** The object that the rule is waived for, as the error names it. */
  readonly target: Input<string>;
  /** Why the waiver is needed. */
  readonly reason: Input<string>;
  /** The last day on which the waiver applies, in UTC. */
  readonly expires: Input<string>;
}
