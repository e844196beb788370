import type { ExistingIds } from "../azure/existing-resources";
import {
  type Component,
  type ComponentVersions,
  type NodeDefaults,
  type ProfileName,
  profileNamed,
  RUNTIME_COMPONENTS,
  type RuntimeComponent,
  WITHOUT_PROFILE,
} from "../kubernetes/node-profiles";
import { releaseOf } from "../kubernetes/releases";
import { quote } from "../util/finding";
import { addonsVersionOf, type CoreDnsSpec, type KubeProxySpec } from "./built-in-addons";
import type { KeyRotation, KeysInUse } from "./key-rotation";
import type { MaintenanceWindows } from "./maintenance-windows";
import { type ClusterAddress, groupIdOf, masterSlot, PART_NAMES, poolOfSlot, poolSlot } from "./names";
import type { IssuerUse } from "./workload-identity";

/** A stack file with every default and inherited value filled in. It is plain JSON, and is stored in plans. */
export interface ClusterSpec {
  readonly clusterName: string;
  readonly location: string;
  readonly tags: Tags;
  readonly network: NetworkSpec;
  readonly networkPlugin: "kubenet" | "calico" | "cilium" | "none";
  readonly outboundType: "natGateway" | "userDefinedRouting";
  /** Empty means open to all. */
  readonly authorizedIpRanges: readonly string[];
  /** Set for a private endpoint. */
  readonly privateIpAddress?: string;
  readonly controlPlane: ControlPlaneSpec;
  readonly nodePools: Readonly<Record<string, PoolSpec>>;
  readonly poolOrder: readonly string[];
  /** The cluster-wide settings, which apply when a removed pool is drained. */
  readonly upgradeSettings: UpgradeSettings;
  readonly etcdBackup: BackupSpec;
  /** The ids of existing resources. Read them with `existingIdsOf`. */
  readonly lent?: ExistingIds;
  readonly nodeProfile?: ProfileName;
  /** Those that the stack file names. Read a version with `versionOf`. */
  readonly componentVersions?: ComponentVersions;
  readonly sshPublicKey?: string;
  readonly entraId?: EntraIdSpec;
  readonly downloads?: DownloadsSpec;
  readonly coreDns?: CoreDnsSpec;
  readonly kubeProxy?: KubeProxySpec;
  /** The Kubernetes versions that each addon supports, where it says. */
  readonly addonRanges?: Readonly<Record<string, string>>;
  readonly waivers?: Readonly<Record<string, Waiver>>;
  /** Set if the template hashes do not follow from the rest: attachments stand as digests, or a slot keeps an earlier one. */
  readonly revisions?: Readonly<Record<string, string>>;
  /** The versions on the way, oldest first. */
  readonly upgradePath?: readonly string[];
  readonly maintenanceWindows?: MaintenanceWindows;
  readonly keyRotation?: KeyRotation;
  /** How far the rotations have come. The stack file does not say, so each stage takes it from the one before. */
  readonly keys?: KeysInUse;
  /** While this is set, the issuer's documents are published. */
  readonly workloadIdentity?: { readonly enabled: true };
  /** How the API servers use that issuer. Each stage works this out from the one before. */
  readonly publicIssuer?: IssuerUse;
  /** Set if this is not the stack file itself, but a stage on the way to it. */
  readonly stage?: StageSpec;
  /** The keys whose values a preview does not know yet. An update has none. */
  readonly unknownKeys?: readonly string[];
}

export interface StageSpec {
  /** The slots that keep their machines whatever the rest of the spec says, each with its machines' template hash. */
  readonly held: Readonly<Record<string, string>>;
  /** Set while the control plane is half upgraded. The addons stay at this version, which is its oldest. */
  readonly addonsVersion?: string;
  /** The Kubernetes versions that the stack file asks for, by key. */
  readonly destination: Readonly<Record<string, string>>;
}

export interface BackupSpec {
  /** 0 for none. */
  readonly intervalInMinutes: number;
  readonly retentionInDays: number;
}

export interface EntraIdSpec {
  readonly tenantId: string;
  readonly clientId: string;
  readonly adminGroupObjectIds: readonly string[];
}

export interface DownloadsSpec {
  readonly fileMirror?: string;
  readonly registryMirrors?: Readonly<Record<string, string>>;
  readonly httpsProxy?: string;
  readonly noProxy?: readonly string[];
  /** In PEM form. */
  readonly trustedCas?: string;
  /** By the registry's host. */
  readonly registryCredentials?: Readonly<Record<string, { readonly username: string; readonly password: string }>>;
}

export type Tags = Readonly<Record<string, string>>;
export type Flags = Readonly<Record<string, string>>;
/** A list repeats its flag, and has at least two values. */
export type FlagArgs = Readonly<Record<string, string | readonly string[]>>;
export type KubeletSettings = Readonly<Record<string, unknown>>;

export interface Waiver {
  readonly rule: string;
  readonly target: string;
  readonly reason: string;
  /** Its last day. */
  readonly expires: string;
}

export interface NetworkSpec {
  /** Absent if the cluster is in an existing subnet. */
  readonly addressPrefix?: string;
  readonly podCidr: string;
  readonly serviceCidr: string;
}

export interface MachineSpec {
  /** For an autoscaled pool, this is its minimum. */
  readonly count: number;
  /** The version of the kubelet, and the one that a control plane behaves as. */
  readonly kubernetesVersion: string;
  /** True if that version is `emulatedVersion`. */
  readonly isEmulated?: true;
  readonly containerdVersion: string;
  /** These two are set only where they differ from those of a file without a node profile. */
  readonly runcVersion?: string;
  readonly cniPluginsVersion?: string;
  /** The node profile, if it has defaults. Read them with `defaultsOf`. */
  readonly defaultsFrom?: ProfileName;
  readonly nodeImage: string;
  readonly vmSize: string;
  readonly availabilityZones: readonly string[];
  readonly tags: Tags;
  readonly upgradeSettings: UpgradeSettings;
  readonly kubeletConfig?: KubeletSettings;
  /** By their paths on the machine. */
  readonly files?: Readonly<Record<string, FileSpec>>;
  readonly sysctls?: Readonly<Record<string, string>>;
  readonly preJoinScript?: string;
  readonly enableEncryptionAtHost?: true;
  /** Arguments of the VM or the scale set, as azure-native names them. */
  readonly azureOverrides?: Readonly<Record<string, unknown>>;
  /** The keys that this group sets for itself rather than inherits, so that a message names the right one. */
  readonly ownKeys: readonly InheritedKey[];
}

/** It has one of `text` and `content`. */
export interface FileSpec {
  /** That of the project's file which `source` names. */
  readonly text?: string;
  readonly content?: string;
  /** Three octal digits. */
  readonly mode: string;
}

export const DEFAULT_OS_DISK_SIZE_GB = 128;

export type InheritedKey = "kubernetesVersion" | "nodeImage";

export interface ControlPlaneSpec extends MachineSpec {
  /** The version of the control plane's programs, if they emulate an older one. Read it with `binaryVersionOf`. */
  readonly binaryVersion?: string;
  readonly etcdVersion: string;
  readonly etcdDiskSizeGB: number;
  readonly extraNames?: readonly string[];
  /** The policy as JSON, so that the file's comments and line endings replace no control plane node. */
  readonly auditPolicy?: string;
  /** Set only where it is not the default. */
  readonly osDiskSizeGB?: number;
  readonly apiServerArgs?: FlagArgs;
  readonly controllerManagerArgs?: FlagArgs;
  readonly schedulerArgs?: FlagArgs;
  readonly etcdArgs?: FlagArgs;
}

/** What a pool's Nodes carry. It changes on the live Nodes, so it is no part of a template hash. */
export interface NodeSettings {
  readonly nodeLabels: Readonly<Record<string, string>>;
  readonly nodeTaints: readonly Taint[];
  readonly nodeAnnotations?: Readonly<Record<string, string>>;
}

export interface PoolSpec extends MachineSpec, NodeSettings {
  readonly osDiskSizeGB: number;
  /** Set if the pool is not in the cluster's subnet. */
  readonly subnetId?: string;
  /** Set for an autoscaled pool. */
  readonly maxCount?: number;
  readonly scaleSetPriority?: "Spot";
  readonly osDiskType?: "Ephemeral";
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export const DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES = 10;

/** The settings that are commands of the user's. */
export const USER_COMMANDS = ["healthCheckCommand", "beforeDrainCommand", "eventCommand"] as const;

export interface UpgradeSettings {
  /** A count, or a percentage such as "33%". */
  readonly maxSurge: number | string;
  readonly maxUnavailable?: number | string;
  readonly drainTimeoutInMinutes: number;
  /** How long a machine that has booted may take to become healthy. */
  readonly readyTimeoutInMinutes: number;
  /** Unset, it is DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES. */
  readonly workloadTimeoutInMinutes?: number;
  readonly canarySoakInMinutes?: number;
  readonly healthCheckCommand?: string;
  readonly beforeDrainCommand?: string;
  readonly eventCommand?: string;
  readonly onFailure?: "stop" | "rollBack";
}

/** The control plane or a pool, with the key under which the stack file describes it. */
export interface MachineGroup {
  readonly path: string;
  readonly machine: MachineSpec;
}

export function poolPath(pool: string): string {
  return `baton:nodePools.${pool}`;
}

/** `group` is the path of the control plane or of a pool. */
export function pathOfFile(group: string, pathOnMachine: string): string {
  return `${group}.files[${quote(pathOnMachine)}]`;
}

export function machineGroupsOf(spec: ClusterSpec): MachineGroup[] {
  return [
    { path: "baton:controlPlane", machine: spec.controlPlane },
    ...Object.entries(spec.nodePools).map(([name, machine]) => ({ path: poolPath(name), machine })),
  ];
}

/** The key that gives a group its version or image: its own, or the cluster's. */
export function pathOfKey(group: MachineGroup, key: InheritedKey): string {
  if (group.machine.ownKeys.includes(key)) return `${group.path}.${key}`;
  return key === "kubernetesVersion" && group.machine.isEmulated ? "baton:emulatedVersion" : `baton:${key}`;
}

export function binaryVersionOf(machine: Pick<ControlPlaneSpec, "kubernetesVersion" | "binaryVersion">): string {
  return machine.binaryVersion ?? machine.kubernetesVersion;
}

export function describeVersion(machine: Pick<ControlPlaneSpec, "kubernetesVersion" | "binaryVersion">): string {
  const { binaryVersion, kubernetesVersion } = machine;
  return binaryVersion ? `${binaryVersion} as ${kubernetesVersion}` : kubernetesVersion;
}

/** The Kubernetes versions that the stack file asks for, by key. */
export function destinationOf(spec: ClusterSpec): Readonly<Record<string, string>> {
  const ofGroups = machineGroupsOf(spec).map((group) => [
    pathOfKey(group, "kubernetesVersion"),
    group.machine.kubernetesVersion,
  ]);
  const own = { ...Object.fromEntries(ofGroups), "baton:kubernetesVersion": binaryVersionOf(spec.controlPlane) };
  return spec.stage?.destination ?? own;
}

export function isHeld({ stage }: ClusterSpec, slot: string): boolean {
  return stage !== undefined && Object.hasOwn(stage.held, slot);
}

export function runtimeOf(machine: MachineSpec): Record<RuntimeComponent, string> {
  return {
    containerd: machine.containerdVersion,
    runc: machine.runcVersion ?? WITHOUT_PROFILE.runc,
    cniPlugins: machine.cniPluginsVersion ?? WITHOUT_PROFILE.cniPlugins,
  };
}

export function defaultsOf({ defaultsFrom }: MachineSpec): NodeDefaults {
  return profileNamed(defaultsFrom).defaults ?? {};
}

/** As JSON. Undefined if there is no audit log. */
export function auditPolicyOf(controlPlane: ControlPlaneSpec): string | undefined {
  const rules = defaultsOf(controlPlane).auditRules;
  return (
    controlPlane.auditPolicy ?? (rules && JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }))
  );
}

/** The version of a component on a group's machines. etcd and the addons go with the control plane. */
export function versionOf(component: Component, spec: ClusterSpec, machine: MachineSpec = spec.controlPlane): string {
  const etcd = spec.controlPlane.etcdVersion;
  const versions = { ...releaseOf(addonsVersionOf(spec)), ...spec.componentVersions, etcd };
  return { ...versions, ...runtimeOf(machine) }[component];
}

/** The key that decides a component's version. */
export function pathOfComponent(component: Component, spec: ClusterSpec): string {
  if (spec.componentVersions?.[component]) return `baton:componentVersions.${component}`;
  return RUNTIME_COMPONENTS.some((name) => name === component) ? "baton:nodeProfile" : "baton:kubernetesVersion";
}

export function masterSlotsOf(spec: ClusterSpec): string[] {
  return Array.from({ length: spec.controlPlane.count }, (_, index) => masterSlot(index));
}

export function poolInSlot(spec: ClusterSpec, slot: string): PoolSpec | undefined {
  return Object.entries(spec.nodePools).find(([name]) => poolSlot(name) === slot)?.[1];
}

/**
 * For a pool's slot, declared or not. A removed pool keeps the settings of its own that it had in the spec `before`.
 */
export function upgradeSettingsOf(spec: ClusterSpec, slot: string, before: ClusterSpec | undefined): UpgradeSettings {
  const inherited: Record<string, unknown> = { ...before?.upgradeSettings };
  const former = Object.entries((before && poolInSlot(before, slot)?.upgradeSettings) ?? {});
  // Its commands are not kept, because their scripts or secrets may have gone with the pool.
  const own = former.filter(([key, value]) => value !== inherited[key] && !USER_COMMANDS.some((name) => name === key));
  return poolInSlot(spec, slot)?.upgradeSettings ?? { ...spec.upgradeSettings, ...Object.fromEntries(own) };
}

/** Which slots exist, and in what order they are filled. It decides which resources the program declares. */
export interface ClusterShape {
  readonly masterSlots: readonly string[];
  readonly pools: readonly string[];
}

export function shapeOf(spec: ClusterSpec): ClusterShape {
  return { masterSlots: masterSlotsOf(spec), pools: Object.keys(spec.nodePools) };
}

/** In the library, an id may be another resource's output, which is checked once it is known. */
export type Deferred = { readonly apply: unknown } | { readonly then: unknown };

/** A peering is not part of ClusterSpec, because its id may be another resource's output. */
export interface PeeringSpec {
  readonly remoteVirtualNetworkId: string | Deferred;
  readonly useRemoteGateways: boolean;
  readonly createReversePeering: boolean;
}

/**
 * Names a part of the foundation. An existing resource group may hold several clusters, so there the name gets a
 * prefix.
 */
export function ownName({ lent: existing, clusterName }: ClusterSpec, part: keyof typeof PART_NAMES): string {
  return existing?.resourceGroupId ? `${clusterName}-${PART_NAMES[part]}` : PART_NAMES[part];
}

/** The ids of the resources that the user brings. */
export function existingIdsOf(spec: ClusterSpec | undefined): ExistingIds {
  return spec?.lent ?? {};
}

export function poolSubnetsOf({ nodePools }: ClusterSpec): string[] {
  return [...new Set(Object.values(nodePools).flatMap(({ subnetId }) => subnetId ?? []))];
}

/** Those who share one managed identity. */
export type IdentityUser = "control plane" | "workers";

export function identityUserOf(slot: string): IdentityUser {
  return poolOfSlot(slot) ? "workers" : "control plane";
}

/** Workers have an identity only if the user brings one. */
export function identityIdsOf(spec: ClusterSpec, address: ClusterAddress): Map<IdentityUser, string> {
  const { kubeletIdentityId, controlPlaneIdentityId } = existingIdsOf(spec);
  const own = `${groupIdOf(address)}/providers/Microsoft.ManagedIdentity/userAssignedIdentities`;
  const ids = new Map<IdentityUser, string>([
    ["control plane", controlPlaneIdentityId ?? `${own}/${ownName(spec, "identity")}`],
  ]);
  return kubeletIdentityId ? ids.set("workers", kubeletIdentityId) : ids;
}
