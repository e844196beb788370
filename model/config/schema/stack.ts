import type { z } from "zod";
import { DEFAULT_NODE_IMAGE } from "../../kubernetes/releases";
import { addons } from "./addons";
import { flagsOf, kubeletSettings } from "./component-settings";
import { downloads } from "./downloads";
import { documented, type Field, FIXED, flag, type KeyNotes, list, named, ROLLS, section, wholeNumber } from "./fields";
import * as values from "./values";
import { waivers } from "./waivers";

const MOST_POOLS = 100;
const MOST_NODES_IN_A_POOL = 1000;

const PINNED = { ...ROLLS, otherwise: "[pinned](releases.md)" };

/** Not in the schema, since a pool's unset value is the cluster's. */
export const DEFAULT_UPGRADE_SETTINGS = { maxSurge: "33%", drainTimeoutInMinutes: 30, readyTimeoutInMinutes: 10 };

const defaultOf = (setting: keyof typeof DEFAULT_UPGRADE_SETTINGS): KeyNotes => ({
  otherwise: `\`${DEFAULT_UPGRADE_SETTINGS[setting]}\``,
});

const upgradeSettings = section("UpgradeSettingsArgs", {
  maxSurge: documented(
    values.countOrShare.optional(),
    "Extra machines during a pool's roll: a count or a share. Masters surge by one.",
    defaultOf("maxSurge"),
  ),
  maxUnavailable: documented(
    values.countOrShare.optional(),
    "How far a pool may fall below its size. Raise it, with a maxSurge of 0, where no quota is spare.",
    { otherwise: "`0`" },
  ),
  drainTimeoutInMinutes: documented(
    values.timeoutInMinutes.optional(),
    "Then the update stops. Nothing is forced. Fractions are allowed.",
    defaultOf("drainTimeoutInMinutes"),
  ),
  readyTimeoutInMinutes: documented(
    values.timeoutInMinutes.optional(),
    "How long a machine that has booted may take to become healthy.",
    defaultOf("readyTimeoutInMinutes"),
  ),
  canarySoakInMinutes: documented(
    values.pauseInMinutes.optional(),
    "How long to watch real pods on a pool's first new node.",
  ),
  healthCheckCommand: documented(
    values.command.optional(),
    "A shell command that must pass after each master, canary and pool.",
  ),
});

/** The control plane or a pool may repeat these. */
export const inherited = {
  nodeImage: documented(values.nodeImage.optional(), "A URN, or the id of a gallery image's version.", {
    ...ROLLS,
    otherwise: `\`${DEFAULT_NODE_IMAGE}\``,
  }),
  tags: documented(
    values.tags.optional(),
    "Azure tags. Those at the top also go on the network and the other resources.",
  ),
  upgradeSettings: upgradeSettings.optional(),
};

const peering = section("RemoteNetworkArgs", {
  remoteVirtualNetworkId: documented(values.virtualNetworkId, "The vnet to peer with, in any subscription."),
  useRemoteGateways: documented(flag.prefault(false), "Whether to use that vnet's gateways."),
  createReversePeering: documented(flag.prefault(true), "False where that vnet's team makes its side."),
});

export const DEFAULT_ADDRESS_PREFIX = "10.20.0.0/16";

const BATONS_OWN = { otherwise: "Baton makes one" };

function rangeKey(widest: number, narrowest: number, otherwise: string, description: string): Field<string> {
  return documented(values.range(widest, narrowest, otherwise).prefault(otherwise), description, FIXED);
}

const network = section("NetworkArgs", {
  addressPrefix: documented(
    values.range(8, 26, DEFAULT_ADDRESS_PREFIX).optional(),
    "A new vnet's range. Machines take its lower half.",
    {
      ...FIXED,
      otherwise: `\`${DEFAULT_ADDRESS_PREFIX}\``,
    },
  ),
  subnetId: documented(
    values.existingId("subnetId").optional(),
    "In place of a new vnet: [your own subnet](azure.md).",
    FIXED,
  ),
  networkPlugin: documented(
    values.oneOf("kubenet", "calico", "cilium", "none").prefault("kubenet"),
    "The pod network: kubenet, calico, cilium, or none for an [addon](addons.md) of your own.",
    FIXED,
  ),
  outboundType: documented(
    values.oneOf("natGateway", "userDefinedRouting").prefault("natGateway"),
    "With userDefinedRouting, your own routes lead out.",
    FIXED,
  ),
  podCidr: rangeKey(8, 22, "100.64.0.0/16", "The pods' range. Each node takes a /24."),
  serviceCidr: rangeKey(12, 27, "100.65.0.0/20", "The Services' range."),
  peerings: named(values.entryName, peering, "{ hub: { remoteVirtualNetworkId: ID } }").default({}),
});

const kubeletConfig = documented(kubeletSettings.optional(), "Fields of KubeletConfiguration, such as maxPods.", ROLLS);

const controlPlane = section("ControlPlaneArgs", {
  count: documented(values.masterCount.prefault(3), "1, 3 or 5 masters. Change it apart from a version."),
  vmSize: documented(values.vmSize.prefault("Standard_D4ds_v5"), "The masters' size.", ROLLS),
  availabilityZones: documented(
    values.zones.prefault(["1", "2", "3"]),
    "Masters take them in turn. Empty in a region without zones.",
    ROLLS,
  ),
  etcdDiskSizeGB: documented(
    wholeNumber(16, 4095, 256).prefault(256),
    "etcd's own disk. Azure sells its speed by size.",
    ROLLS,
  ),
  auditPolicyFile: documented(
    values.filePath.optional(),
    "A path from the project's folder. Each master logs to /var/log/kubernetes/audit.log.",
    ROLLS,
  ),
  apiServerArgs: documented(flagsOf("apiServer").optional(), "Flags by name, without the leading hyphens.", ROLLS),
  controllerManagerArgs: documented(flagsOf("controllerManager").optional(), "Likewise.", ROLLS),
  schedulerArgs: documented(flagsOf("scheduler").optional(), "Likewise.", ROLLS),
  kubeletConfig,
  ...inherited,
});

const pool = section("NodePoolArgs", {
  vmSize: documented(values.vmSize, "The workers' size.", ROLLS),
  count: documented(
    wholeNumber(0, MOST_NODES_IN_A_POOL, 3).optional(),
    `0 to ${MOST_NODES_IN_A_POOL} workers, as far as the network has room.`,
    { otherwise: "required, unless autoscaled" },
  ),
  minCount: documented(
    wholeNumber(0, MOST_NODES_IN_A_POOL, 1).optional(),
    "In place of count: the autoscaler's least.",
  ),
  maxCount: documented(wholeNumber(1, MOST_NODES_IN_A_POOL, 10).optional(), "Its most. A roll keeps the live size."),
  kubernetesVersion: documented(values.version("1.35.9").optional(), "Holds the pool back, by up to three minors.", {
    ...ROLLS,
    otherwise: "the cluster's",
  }),
  availabilityZones: documented(values.zones.prefault([]), "Azure spreads the workers over them.", ROLLS),
  scaleSetPriority: documented(
    values.oneOf("Regular", "Spot").prefault("Regular"),
    "Azure may delete a Spot machine at any time.",
    ROLLS,
  ),
  osDiskType: documented(
    values.oneOf("Managed", "Ephemeral").prefault("Managed"),
    "An Ephemeral disk must fit the size's local storage.",
    ROLLS,
  ),
  enableEncryptionAtHost: documented(
    flag.prefault(false),
    "The subscription must have that feature registered.",
    ROLLS,
  ),
  preJoinScriptFile: documented(
    values.filePath.optional(),
    "Runs as root before the kubelet starts. Its failure fails the node.",
    ROLLS,
  ),
  osDiskSizeGB: documented(wholeNumber(30, 4095, 128).prefault(128), "The size of each worker's disk.", ROLLS),
  nodeLabels: documented(values.labels.prefault({}), "Baton adds baton/pool.", ROLLS),
  nodeTaints: documented(values.taints.prefault([]), "Each as KEY=VALUE:EFFECT.", ROLLS),
  kubeletConfig,
  ...inherited,
});

const nodePools = named(values.entryName, pool, "{ general: { vmSize: Standard_D4ds_v5, count: 2 } }").refine(
  (pools) => Object.keys(pools).length >= 1 && Object.keys(pools).length <= MOST_POOLS,
  { error: `a cluster has from 1 to ${MOST_POOLS} pools. Declare that many.` },
);

const authorizedIpRanges = list(values.range(0, 32, "203.0.113.0/24"), "[203.0.113.0/24]").prefault([]);

const identity = section("IdentityArgs", {
  controlPlaneIdentityId: documented(
    values.existingId("controlPlaneIdentityId").optional(),
    "The masters' identity. Baton then grants no role.",
    {
      ...ROLLS,
      ...BATONS_OWN,
    },
  ),
  kubeletIdentityId: documented(
    values.existingId("kubeletIdentityId").optional(),
    "The workers' identity, for pulls from Azure Container Registry.",
    ROLLS,
  ),
});

const entraId = section("EntraIdArgs", {
  tenantId: documented(values.guid, "The tenant in which people sign in.", ROLLS),
  clientId: documented(values.guid, "The app registration that stands for the cluster.", ROLLS),
  adminGroupObjectIds: documented(list(values.guid, "[ID]").prefault([]), "Groups with full rights."),
});

const etcdBackup = section("EtcdBackupArgs", {
  containerId: documented(
    values.existingId("containerId").optional(),
    "Your own blob container, which outlives the cluster.",
    { ...FIXED, ...BATONS_OWN },
  ),
  intervalInMinutes: documented(
    wholeNumber(0, 10_080, 60).prefault(60),
    "Between the cluster's own snapshots. 0 for none.",
  ),
  retentionInDays: documented(wholeNumber(1, 3650, 30).prefault(30), "The newest is always kept."),
});

/** Every key under `baton:`, and the location. */
export const stackSchema = section("ClusterArgs", {
  location: documented(values.location, "The region.", FIXED),
  kubernetesVersion: documented(
    values.version("1.35.9"),
    "All three parts, in quotes. Changing it is the upgrade.",
    ROLLS,
  ),
  componentVersions: section("ComponentVersionsArgs", {
    etcd: documented(values.version("3.6.17").optional(), "Another patch of the pinned minor. Masters only.", PINNED),
    containerd: documented(values.version("2.3.4").optional(), "For every machine.", PINNED),
  }).prefault({}),
  clusterName: documented(
    values.clusterName,
    "Up to 40 lower-case letters, digits and hyphens. The resource group is baton-NAME.",
    { ...FIXED, otherwise: "the stack's name, made to fit" },
  ),
  resourceGroupId: documented(values.existingId("resourceGroupId").optional(), "Your own resource group.", {
    ...FIXED,
    ...BATONS_OWN,
  }),
  deletionProtection: documented(
    flag.prefault(true),
    "Whether a destroy fails, before it touches anything. It takes effect at the end of an update.",
  ),
  sshPublicKey: documented(
    values.sshPublicKey.optional(),
    "For people, as azureuser. Without it no SSH server runs.",
    ROLLS,
  ),
  network: network.prefault({}),
  apiServer: section("ApiServerArgs", {
    access: documented(
      values.oneOf("public", "private").prefault("public"),
      "With private, the endpoint is an address in the vnet, which whatever runs pulumi must reach.",
      FIXED,
    ),
    privateIpAddress: documented(values.address.optional(), "That address, in the machines' subnet.", {
      ...FIXED,
      otherwise: "the subnet's first",
    }),
    authorizedIpRanges: documented(authorizedIpRanges, "Who may reach the endpoint. Include whatever runs pulumi.", {
      otherwise: "everyone",
    }),
    extraNames: documented(
      list(values.hostName, "[api.example.com]").optional(),
      "Added to the serving certificate.",
      ROLLS,
    ),
  }).prefault({}),
  identity: identity.prefault({}),
  entraId: entraId.optional(),
  etcdBackup: etcdBackup.prefault({}),
  downloads: downloads.prefault({}),
  controlPlane: controlPlane.prefault({}),
  nodePools: documented(nodePools, `1 to ${MOST_POOLS} pools, by name. A renamed pool is a new pool.`),
  poolOrder: documented(
    list(values.entryName, "[system, apps]").prefault([]),
    "These pools roll in turn, then the rest side by side.",
  ),
  addons: addons.default({}),
  waivers: waivers.optional(),
  ...inherited,
});

export type Stack = z.output<typeof stackSchema>;
