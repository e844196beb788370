// From a well-formed stack file to its spec: defaults, inherited values, and the content of the files that it names.
import { usableAddressesOf } from "../azure/cidr";
import { type ExistingKind, PENDING_ID } from "../azure/existing-resources";
import { defaultVersionOf, profileNamed, type RuntimeComponent, WITHOUT_PROFILE } from "../kubernetes/node-profiles";
import { releaseOf } from "../kubernetes/releases";
import { distinctVersions } from "../kubernetes/versions";
import {
  type ClusterSpec,
  type ControlPlaneSpec,
  type Deferred,
  type MachineSpec,
  poolPath,
  type PoolSpec,
  type Tags,
} from "../spec/cluster-spec";
import type { Addon } from "./addons";
import { asAuditPolicy, asCertificates, asScript, type FileReader } from "./referenced-files";
import { DEFAULT_ADDRESS_PREFIX, DEFAULT_UPGRADE_SETTINGS, type Stack } from "./schema/stack";

export type TypedIds = Partial<Record<ExistingKind, string | Deferred>>;

export function idsIn({
  resourceGroupId,
  network: { subnetId },
  identity,
  etcdBackup: { containerId },
  keyVaultId,
}: Stack): TypedIds {
  return unlessEmpty({ resourceGroupId, subnetId, containerId, keyVaultId, ...identity }, (id) => id === undefined);
}

export function specOf(stack: Stack, addons: Readonly<Record<string, Addon>>, reader: FileReader): ClusterSpec {
  const {
    subnetId,
    addressPrefix = DEFAULT_ADDRESS_PREFIX,
    podCidr,
    serviceCidr,
    networkPlugin,
    outboundType,
  } = stack.network;
  const { access, privateIpAddress } = stack.apiServer;
  const { intervalInMinutes, retentionInDays } = stack.etcdBackup;
  const { trustedCaFile, ...downloads } = stack.downloads;
  const trustedCas = reader.embed("baton:downloads.trustedCaFile", trustedCaFile, asCertificates);
  const pools = Object.entries(stack.nodePools).sort(([a], [b]) => (a < b ? -1 : 1));
  const ids = Object.entries(idsIn(stack)).map(([kind, id]) => [kind, typeof id === "string" ? id : PENDING_ID]);
  const ranges = Object.keys(addons).map((name) => [name, stack.addons[name]?.kubernetesVersions]);
  return {
    clusterName: stack.clusterName,
    location: stack.location,
    tags: mergeTags(stack.tags),
    network: { ...(!subnetId && { addressPrefix }), podCidr, serviceCidr },
    networkPlugin,
    outboundType,
    authorizedIpRanges: sortedSet(stack.apiServer.authorizedIpRanges),
    ...(access === "private" && { privateIpAddress: privateIpAddress ?? usableAddressesOf(addressPrefix).first }),
    controlPlane: controlPlaneOf(stack, reader),
    nodePools: Object.fromEntries(pools.map(([name, pool]) => [name, poolOf(stack, name, pool, reader)])),
    poolOrder: stack.poolOrder,
    upgradeSettings: { ...DEFAULT_UPGRADE_SETTINGS, ...stack.upgradeSettings },
    etcdBackup: { intervalInMinutes, retentionInDays },
    ...unlessEmpty({
      lent: Object.fromEntries(ids),
      nodeProfile: stack.nodeProfile,
      componentVersions: unlessEmpty(stack.componentVersions),
      sshPublicKey: stack.sshPublicKey,
      entraId: stack.entraId && { ...stack.entraId, adminGroupObjectIds: sortedSet(stack.entraId.adminGroupObjectIds) },
      downloads: unlessEmpty({ ...downloads, noProxy: sortedSet(downloads.noProxy), trustedCas }),
      coreDns: unlessEmpty({ ...stack.coreDns, resources: unlessEmpty(stack.coreDns.resources ?? {}) }),
      kubeProxy: unlessEmpty({
        config: stack.kubeProxy.config,
        enabled: stack.kubeProxy.enabled ? undefined : (false as const),
      }),
      addonRanges: unlessEmpty(Object.fromEntries(ranges)) as Record<string, string>,
      waivers: stack.waivers,
      upgradePath: distinctVersions(stack.upgradePath ?? []),
      maintenanceWindows: stack.maintenanceWindows,
      keyRotation: unlessEmpty(stack.keyRotation),
    }),
    ...(stack.workloadIdentity?.enabled && { workloadIdentity: { enabled: true }, publicIssuer: "signing" }),
  };
}

function controlPlaneOf(stack: Stack, reader: FileReader): ControlPlaneSpec {
  const { apiServerArgs, controllerManagerArgs, schedulerArgs, etcdDiskSizeGB, auditPolicyFile, count } =
    stack.controlPlane;
  return {
    ...machineOf(stack, stack.controlPlane),
    count,
    etcdDiskSizeGB,
    etcdVersion: stack.componentVersions.etcd ?? releaseOf(stack.emulatedVersion ?? stack.kubernetesVersion).etcd,
    ...unlessEmpty({
      binaryVersion: stack.emulatedVersion && stack.kubernetesVersion,
      apiServerArgs,
      controllerManagerArgs,
      schedulerArgs,
      extraNames: sortedSet(stack.apiServer.extraNames),
      auditPolicy: reader.embed("baton:controlPlane.auditPolicyFile", auditPolicyFile, asAuditPolicy),
    }),
  };
}

function poolOf(stack: Stack, name: string, pool: Stack["nodePools"][string], reader: FileReader): PoolSpec {
  const { osDiskSizeGB, nodeLabels, nodeTaints, maxCount } = pool;
  return {
    ...machineOf(stack, pool),
    count: pool.count ?? pool.minCount ?? 0,
    osDiskSizeGB,
    nodeLabels,
    nodeTaints,
    ...unlessEmpty({
      maxCount,
      preJoinScript: reader.embed(`${poolPath(name)}.preJoinScriptFile`, pool.preJoinScriptFile, asScript),
    }),
    ...(pool.scaleSetPriority === "Spot" && { scaleSetPriority: "Spot" }),
    ...(pool.osDiskType === "Ephemeral" && { osDiskType: "Ephemeral" }),
    ...(pool.enableEncryptionAtHost && { enableEncryptionAtHost: true }),
  };
}

type MachineKeys = Pick<
  Stack["nodePools"][string],
  "kubernetesVersion" | "nodeImage" | "vmSize" | "availabilityZones" | "tags" | "upgradeSettings" | "kubeletConfig"
>;

function machineOf(stack: Stack, own: MachineKeys): Omit<MachineSpec, "count"> {
  const kubernetesVersion = own.kubernetesVersion ?? stack.emulatedVersion ?? stack.kubernetesVersion;
  const chosen = (component: RuntimeComponent): string =>
    stack.componentVersions[component] ?? defaultVersionOf(component, releaseOf(kubernetesVersion), stack.nodeProfile);
  return {
    kubernetesVersion,
    ...(stack.emulatedVersion && { isEmulated: true }),
    containerdVersion: chosen("containerd"),
    ...(chosen("runc") !== WITHOUT_PROFILE.runc && { runcVersion: chosen("runc") }),
    ...(chosen("cniPlugins") !== WITHOUT_PROFILE.cniPlugins && { cniPluginsVersion: chosen("cniPlugins") }),
    ...(profileNamed(stack.nodeProfile).defaults && { defaultsFrom: stack.nodeProfile }),
    nodeImage: own.nodeImage ?? stack.nodeImage ?? profileNamed(stack.nodeProfile).nodeImage,
    vmSize: own.vmSize,
    availabilityZones: own.availabilityZones,
    tags: mergeTags(stack.tags, own.tags),
    upgradeSettings: { ...DEFAULT_UPGRADE_SETTINGS, ...stack.upgradeSettings, ...own.upgradeSettings },
    ...unlessEmpty({ kubeletConfig: own.kubeletConfig }),
    ownKeys: (["kubernetesVersion", "nodeImage"] as const).filter((key) => own[key] !== undefined),
  };
}

function holdsNothing(value: unknown): boolean {
  return value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

/** An empty map or list means the same as none, so it must give the same template hash. */
function unlessEmpty<Values extends object>(values: Values, isEmpty = holdsNothing): Partial<Values> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => !isEmpty(value))) as Partial<Values>;
}

function sortedSet(items: readonly string[] = []): string[] {
  return [...new Set(items)].sort();
}

// Azure ignores the case of a tag's name.
function mergeTags(...levels: (Tags | undefined)[]): Tags {
  const entries = levels.flatMap((tags) => Object.entries(tags ?? {}));
  return Object.fromEntries(new Map(entries.map((entry) => [entry[0].toLowerCase(), entry])).values());
}
