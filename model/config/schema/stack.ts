import { DEFAULT_OS_DISK_SIZE_GB, DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES } from "../../spec/cluster-spec";
import type { z } from "zod";
import { PROFILE_NAMES } from "../../kubernetes/node-profiles";
import { addons } from "./addons";
import { overridesOf } from "./azure-overrides";
import { coreDns, kubeProxy } from "./built-in-addons";
import { flags, kubeletSettings } from "./component-settings";
import { downloads } from "./downloads";
import { documented, FIXED, flag, type KeyNotes, list, named, ROLLS, section, wholeNumber } from "./fields";
import { keyRotation } from "./key-rotation";
import { files, sysctls } from "./machine-settings";
import { maintenanceWindows } from "./maintenance-windows";
import * as values from "./values";
import { waivers } from "./waivers";

const MOST_POOLS = 100;
const MOST_NODES_IN_A_POOL = 1000;

const PINNED = { ...ROLLS, otherwise: "[pinned](releases.md)" };

/** These are not schema defaults, because a pool's unset value must inherit the cluster's. */
export const DEFAULT_UPGRADE_SETTINGS = { maxSurge: "33%", drainTimeoutInMinutes: 30, readyTimeoutInMinutes: 10 };

const defaultOf = (setting: keyof typeof DEFAULT_UPGRADE_SETTINGS): KeyNotes => ({
  otherwise: `\`${DEFAULT_UPGRADE_SETTINGS[setting]}\``,
});

const upgradeSettings = section("UpgradeSettingsArgs", {
  maxSurge: documented(
    values.countOrShare.optional(),
    "How many extra machines a pool may have while it rolls, as a count or a percentage.",
    defaultOf("maxSurge"),
  ),
  maxUnavailable: documented(
    values.countOrShare.optional(),
    "How far a pool may fall below its size while it rolls, as a count or a percentage.",
    { otherwise: "`0`" },
  ),
  drainTimeoutInMinutes: documented(
    values.timeoutInMinutes.optional(),
    "How long one node's drain may take before that node is put last. Fractions are allowed.",
    defaultOf("drainTimeoutInMinutes"),
  ),
  readyTimeoutInMinutes: documented(
    values.timeoutInMinutes.optional(),
    "How long a machine that has booted may take to become healthy.",
    defaultOf("readyTimeoutInMinutes"),
  ),
  workloadTimeoutInMinutes: documented(
    values.timeoutInMinutes.optional(),
    "How long a pod that has moved may take to be ready again, before [the roll stops](applications.md#a-workload-does-not-come-back).",
    { otherwise: `\`${DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES}\`` },
  ),
  canarySoakInMinutes: documented(
    values.pauseInMinutes.optional(),
    "How long to watch real pods on a pool's first new node before the roll continues.",
  ),
  healthCheckCommand: documented(
    values.command.optional(),
    "A shell command that must pass after each control plane node, canary and pool.",
  ),
  beforeDrainCommand: documented(
    values.command.optional(),
    "A shell command that [must pass](events.md#before-each-drain) before each node is drained.",
  ),
  eventCommand: documented(
    values.command.optional(),
    "A shell command that [gets each event](events.md#your-own-command) as JSON. It cannot stop or slow an update.",
  ),
  onFailure: documented(
    values.oneOf("stop", "rollBack").optional(),
    "Set it to rollBack, and a pool whose canary, workloads or health check fail [goes back by itself](unattended.md#a-pool-that-rolls-back).",
    { otherwise: "`stop`" },
  ),
});

/** The control plane or a pool may repeat these. */
export const inherited = {
  nodeImage: documented(
    values.nodeImage.optional(),
    "The OS image, as a marketplace URN or the id of a gallery image version.",
    {
      ...ROLLS,
      otherwise: "that of the [node profile](releases.md#node-profiles)",
    },
  ),
  tags: documented(
    values.tags.optional(),
    "Azure tags. Top-level tags also go on the network and the other resources.",
  ),
  upgradeSettings: upgradeSettings.optional(),
};

const peering = section("RemoteNetworkArgs", {
  remoteVirtualNetworkId: documented(values.virtualNetworkId, "The id of the vnet to peer with, in any subscription."),
  useRemoteGateways: documented(flag.prefault(false), "Whether to use the remote vnet's gateways."),
  createReversePeering: documented(
    flag.prefault(true),
    "Set it to false if the remote vnet's owner creates their side of the peering.",
  ),
});

export const DEFAULT_ADDRESS_PREFIX = "10.20.0.0/16";

const BATONS_OWN = { otherwise: "Baton creates one" };

const DEFAULT_SERVICE_CIDR = "100.65.0.0/20";

const network = section("NetworkArgs", {
  addressPrefix: documented(
    values.range(8, 26, DEFAULT_ADDRESS_PREFIX).optional(),
    "The range of the vnet that Baton creates. Machines use its lower half.",
    {
      ...FIXED,
      otherwise: `\`${DEFAULT_ADDRESS_PREFIX}\``,
    },
  ),
  subnetId: documented(
    values.existingId("subnetId").optional(),
    "An [existing subnet](azure.md#existing-resources) to use in place of a new vnet.",
    FIXED,
  ),
  networkPlugin: documented(
    values.oneOf("kubenet", "calico", "cilium", "none").prefault("kubenet"),
    "The pod network: kubenet, calico, cilium, or none if you install your own [addon](addons.md).",
    FIXED,
  ),
  outboundType: documented(
    values.oneOf("natGateway", "userDefinedRouting").prefault("natGateway"),
    "Set it to userDefinedRouting if your own routes provide outbound connectivity.",
    FIXED,
  ),
  podCidr: documented(
    values.range(8, 22, "100.96.0.0/15").optional(),
    "The range for pods. Each node takes a /24 from it. A cluster keeps the range that it was built with.",
    { ...FIXED, otherwise: "[by the network plugin](#address-ranges)" },
  ),
  serviceCidr: documented(
    values.range(12, 27, DEFAULT_SERVICE_CIDR).prefault(DEFAULT_SERVICE_CIDR),
    "The range for Services.",
    FIXED,
  ),
  peerings: named(values.entryName, peering, "{ hub: { remoteVirtualNetworkId: ID } }").default({}),
});

/** The control plane and each pool have these. */
const ofMachines = {
  osDiskSizeGB: documented(
    wholeNumber(30, 4095, DEFAULT_OS_DISK_SIZE_GB).prefault(DEFAULT_OS_DISK_SIZE_GB),
    "The size of each machine's OS disk.",
    ROLLS,
  ),
  enableEncryptionAtHost: documented(
    flag.prefault(false),
    "Turns on encryption at host. The subscription must have that feature registered.",
    ROLLS,
  ),
  files: files.optional(),
  sysctls: documented(sysctls.optional(), "[Kernel settings](machines.md#kernel-settings), by name.", ROLLS),
  preJoinScriptFile: documented(
    values.filePath.optional(),
    "A script that runs as root before the kubelet starts. If it fails, the node fails.",
    ROLLS,
  ),
  kubeletConfig: documented(kubeletSettings.optional(), "Fields of KubeletConfiguration, such as maxPods.", ROLLS),
};

const argsOf = (program: string): z.ZodOptional<typeof flags> =>
  documented(flags.optional(), `[Flags](machines.md#flags) for ${program}, named without the leading hyphens.`, ROLLS);

const controlPlane = section("ControlPlaneArgs", {
  count: documented(
    values.masterCount.prefault(3),
    "The number of control plane nodes: 1, 3 or 5. Do not change it together with a version.",
  ),
  vmSize: documented(values.vmSize.prefault("Standard_D4ds_v5"), "The VM size of the control plane nodes.", ROLLS),
  availabilityZones: documented(
    values.zones.prefault(["1", "2", "3"]),
    "The zones to spread the nodes over. Use an empty list in a region without zones.",
    ROLLS,
  ),
  etcdDiskSizeGB: documented(
    wholeNumber(16, 4095, 256).prefault(256),
    "The size of etcd's own disk. In Azure a larger disk is also faster.",
    ROLLS,
  ),
  auditPolicyFile: documented(
    values.filePath.optional(),
    "An audit policy file. Each node then logs to /var/log/kubernetes/audit.log.",
    ROLLS,
  ),
  apiServerArgs: argsOf("kube-apiserver"),
  controllerManagerArgs: argsOf("kube-controller-manager"),
  schedulerArgs: argsOf("kube-scheduler"),
  etcdArgs: argsOf("etcd"),
  ...ofMachines,
  azureOverrides: documented(
    overridesOf("VirtualMachine").optional(),
    "[Other properties](machines.md#other-azure-properties) of each VM, as azure-native names them.",
    ROLLS,
  ),
  ...inherited,
});

const pool = section("NodePoolArgs", {
  vmSize: documented(values.vmSize, "The VM size of the pool's workers.", ROLLS),
  count: documented(
    wholeNumber(0, MOST_NODES_IN_A_POOL, 3).optional(),
    `The number of workers, from 0 to ${MOST_NODES_IN_A_POOL}.`,
    { otherwise: "required, unless autoscaled" },
  ),
  minCount: documented(
    wholeNumber(0, MOST_NODES_IN_A_POOL, 1).optional(),
    "The smallest size of an autoscaled pool. Set it with maxCount, in place of count.",
  ),
  maxCount: documented(wholeNumber(1, MOST_NODES_IN_A_POOL, 10).optional(), "The largest size of an autoscaled pool."),
  kubernetesVersion: documented(
    values.version("1.35.9").optional(),
    "Keeps the pool on an older version, up to three minor versions behind.",
    {
      ...ROLLS,
      otherwise: "the cluster's version",
    },
  ),
  availabilityZones: documented(values.zones.prefault([]), "The zones that Azure spreads the workers over.", ROLLS),
  scaleSetPriority: documented(
    values.oneOf("Regular", "Spot").prefault("Regular"),
    "Regular or Spot. Azure may delete a Spot machine at any time.",
    ROLLS,
  ),
  osDiskType: documented(
    values.oneOf("Managed", "Ephemeral").prefault("Managed"),
    "Managed or Ephemeral. An ephemeral disk must fit the VM size's local storage.",
    ROLLS,
  ),
  subnetId: documented(
    values.existingId("subnetId").optional(),
    "[Another subnet](machines.md#a-pools-own-subnet) of the cluster's vnet.",
    { ...ROLLS, otherwise: "the cluster's subnet" },
  ),
  ...ofMachines,
  azureOverrides: documented(
    overridesOf("VirtualMachineScaleSet").optional(),
    "[Other properties](machines.md#other-azure-properties) of the scale set, as azure-native names them.",
    ROLLS,
  ),
  nodeLabels: documented(
    values.labels.prefault({}),
    "[Labels](labels-and-taints.md) for the pool's Nodes. Baton adds baton/pool.",
  ),
  nodeTaints: documented(values.taints.prefault([]), "Taints for the pool's Nodes, each as KEY=VALUE:EFFECT."),
  nodeAnnotations: documented(values.annotations.optional(), "Annotations for the pool's Nodes."),
  ...inherited,
});

const nodePools = named(values.entryName, pool, "{ general: { vmSize: Standard_D4ds_v5, count: 2 } }").refine(
  (pools) => Object.keys(pools).length >= 1 && Object.keys(pools).length <= MOST_POOLS,
  { error: `a cluster has from 1 to ${MOST_POOLS} pools. Add or remove pools.` },
);

const authorizedIpRanges = list(values.range(0, 32, "203.0.113.0/24"), "[203.0.113.0/24]").prefault([]);

const identity = section("IdentityArgs", {
  controlPlaneIdentityId: documented(
    values.existingId("controlPlaneIdentityId").optional(),
    "An existing managed identity for the control plane. Baton then grants no roles.",
    {
      ...ROLLS,
      ...BATONS_OWN,
    },
  ),
  controlPlaneRoleId: documented(
    values.existingId("controlPlaneRoleId").optional(),
    "An existing [role](azure.md#the-control-planes-role), which Baton assigns to the identity that it creates.",
    BATONS_OWN,
  ),
  kubeletIdentityId: documented(
    values.existingId("kubeletIdentityId").optional(),
    "An existing managed identity with which workers pull from Azure Container Registry.",
    ROLLS,
  ),
});

const entraId = section("EntraIdArgs", {
  tenantId: documented(values.guid, "The Entra ID tenant in which people sign in.", ROLLS),
  clientId: documented(values.guid, "The client id of the app registration that represents the cluster.", ROLLS),
  adminGroupObjectIds: documented(
    list(values.guid, "[ID]").prefault([]),
    "The object ids of the groups that get the cluster-admin role.",
  ),
});

const etcdBackup = section("EtcdBackupArgs", {
  containerId: documented(
    values.existingId("containerId").optional(),
    "An existing blob container for etcd snapshots. It is kept when the cluster is destroyed.",
    { ...FIXED, ...BATONS_OWN },
  ),
  intervalInMinutes: documented(
    wholeNumber(0, 10_080, 60).prefault(60),
    "The time between scheduled snapshots. Set it to 0 to turn them off.",
  ),
  retentionInDays: documented(
    wholeNumber(1, 3650, 30).prefault(30),
    "How long snapshots are kept. The newest one is never deleted.",
  ),
});

/** Every key under `baton:`, and the location. */
export const stackSchema = section("ClusterArgs", {
  location: documented(values.location, "The Azure region.", FIXED),
  kubernetesVersion: documented(
    values.version("1.35.9"),
    "The full version, in quotes. Change it to upgrade the cluster.",
    ROLLS,
  ),
  upgradePath: documented(
    list(values.version("1.35.9"), '["1.35.9", "1.36.6"]').optional(),
    "One version for each [minor version on the way](upgrading.md#several-minor-versions). The others are ignored.",
  ),
  emulatedVersion: documented(
    values.version("1.35.9").optional(),
    "The version that the control plane behaves as, and all else stays at, so that [the upgrade can be undone](upgrading.md#a-minor-upgrade-that-can-be-undone).",
    ROLLS,
  ),
  maintenanceWindows: maintenanceWindows.optional(),
  nodeProfile: documented(
    values.oneOf(...PROFILE_NAMES).optional(),
    "A dated set of the container runtime's versions, the node image and [hardened settings](hardening.md). `baton bump profile` sets the newest.",
    { ...ROLLS, otherwise: "[the oldest versions](releases.md#node-profiles)" },
  ),
  componentVersions: section("ComponentVersionsArgs", {
    etcd: documented(
      values.version("3.6.17").optional(),
      "A different patch of the etcd minor version that Baton pins.",
      PINNED,
    ),
    containerd: documented(values.version("2.3.4").optional(), "The containerd version for every machine.", PINNED),
    runc: documented(values.version("1.4.3").optional(), "The runc version for every machine.", PINNED),
    cniPlugins: documented(values.version("1.9.1").optional(), "The CNI plugins' version for every machine.", PINNED),
    coreDns: documented(values.version("1.14.6").optional(), "The CoreDNS version.", { otherwise: PINNED.otherwise }),
    cloudProvider: documented(
      values.version("1.36.3").optional(),
      "The version of Azure's cloud provider, of the control plane's minor or the one before.",
      { otherwise: PINNED.otherwise },
    ),
  }).prefault({}),
  clusterName: documented(
    values.clusterName,
    "Up to 40 lower-case letters, digits and hyphens. The resource group is named baton-NAME.",
    { ...FIXED, otherwise: "derived from the stack's name" },
  ),
  resourceGroupId: documented(
    values.existingId("resourceGroupId").optional(),
    "An existing resource group to build the cluster in.",
    {
      ...FIXED,
      ...BATONS_OWN,
    },
  ),
  deletionProtection: documented(
    flag.prefault(true),
    "Whether pulumi destroy is refused. A change takes effect when an update succeeds.",
  ),
  sshPublicKey: documented(
    values.sshPublicKey.optional(),
    "An SSH public key for the user azureuser. Without one, no SSH server runs.",
    ROLLS,
  ),
  network: network.prefault({}),
  apiServer: section("ApiServerArgs", {
    access: documented(
      values.oneOf("public", "private").prefault("public"),
      "Whether the API server endpoint is public, or a private address in the vnet.",
      FIXED,
    ),
    privateIpAddress: documented(
      values.address.optional(),
      "The address of a private endpoint, in the machines' subnet.",
      {
        ...FIXED,
        otherwise: "the subnet's first address",
      },
    ),
    authorizedIpRanges: documented(
      authorizedIpRanges,
      "The ranges that may reach a public endpoint. Include the computers that run pulumi.",
      {
        otherwise: "everyone",
      },
    ),
    extraNames: documented(
      list(values.hostName, "[api.example.com]").optional(),
      "Extra DNS names or addresses for the API server's certificate.",
      ROLLS,
    ),
  }).prefault({}),
  identity: identity.prefault({}),
  entraId: entraId.optional(),
  workloadIdentity: section("WorkloadIdentityArgs", {
    enabled: documented(
      flag,
      "Whether to [publish the issuer](workload-identity.md) of service account tokens, so that pods can sign in to Azure.",
      ROLLS,
    ),
  }).optional(),
  keyRotation: keyRotation.prefault({}),
  keyVaultId: documented(
    values.existingId("keyVaultId").optional(),
    "An existing key vault, which keeps the keys to the snapshots for [a restore in another stack](recovery.md#a-lost-region).",
  ),
  etcdBackup: etcdBackup.prefault({}),
  downloads: downloads.prefault({}),
  controlPlane: controlPlane.prefault({}),
  nodePools: documented(
    nodePools,
    `From 1 to ${MOST_POOLS} pools, by name. Renaming a pool creates a new pool and deletes the old one.`,
  ),
  poolOrder: documented(
    list(values.entryName, "[system, apps]").prefault([]),
    "The pools that roll first, one at a time. The others then roll in parallel.",
  ),
  coreDns: coreDns.prefault({}),
  kubeProxy: kubeProxy.prefault({}),
  addons: addons.default({}),
  waivers: waivers.optional(),
  ...inherited,
});

export type Stack = z.output<typeof stackSchema>;
