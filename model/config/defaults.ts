// From a well-formed stack file to its spec: defaults, inherited values, and the content of the files that it names.
import { usableAddressesOf } from "../azure/cidr";
import { defaultPodCidrOf } from "../spec/pod-range";
import { defaultVersionOf, profileNamed, type RuntimeComponent, WITHOUT_PROFILE } from "../kubernetes/node-profiles";
import { defaultImageOf } from "../azure/node-image";
import { releaseOf } from "../kubernetes/releases";
import { distinctVersions } from "../kubernetes/versions";
import {
  type ClusterSpec,
  type ControlPlaneSpec,
  DEFAULT_OS_DISK_SIZE_GB,
  type FileSpec,
  type MachineSpec,
  pathOfFile,
  poolPath,
  type PoolSpec,
  type Tags,
} from "../spec/cluster-spec";
import { POOL_LABEL } from "../spec/names";
import { isNotKnown } from "../util/not-known";
import { OWN_FLAGS, OWN_KUBELET_FIELDS, OWN_SYSCTLS, KUBELET_SYSCTLS } from "../spec/reserved";
import type { Addon } from "./addons";
import { withoutOwnProperties } from "./azure-overrides";
import { asAuditPolicy, asCertificates, asFile, asScript, type FileReader } from "./referenced-files";
import { DEFAULT_ADDRESS_PREFIX, DEFAULT_UPGRADE_SETTINGS, type Stack } from "./schema/stack";

/** What only says one of Baton's own values again is left out, so that it replaces no machine. */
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
  const { intervalInMinutes, retentionInDays, containerId } = stack.etcdBackup;
  const { resourceGroupId, keyVaultId, identity } = stack;
  const { trustedCaFile, ...downloads } = stack.downloads;
  const trustedCas = reader.embed("baton:downloads.trustedCaFile", trustedCaFile, asCertificates);
  const pools = Object.entries(stack.nodePools).sort(([a], [b]) => (a < b ? -1 : 1));
  const others = { ...(!subnetId && { addressPrefix }), serviceCidr };
  const ranges = Object.keys(addons).map((name) => [name, stack.addons[name]?.kubernetesVersions]);
  return {
    clusterName: stack.clusterName,
    location: stack.location,
    tags: mergeTags(stack.tags),
    network: {
      ...(!subnetId && { addressPrefix }),
      podCidr: podCidr ?? defaultPodCidrOf(networkPlugin, others),
      serviceCidr,
    },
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
      lent: unlessEmpty({ resourceGroupId, subnetId, containerId, keyVaultId, ...identity }),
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
  const { controlPlane } = stack;
  const { etcdDiskSizeGB, osDiskSizeGB, auditPolicyFile, count } = controlPlane;
  return {
    ...machineOf(stack, "baton:controlPlane", controlPlane, reader),
    count,
    etcdDiskSizeGB,
    etcdVersion: stack.componentVersions.etcd ?? releaseOf(stack.emulatedVersion ?? stack.kubernetesVersion).etcd,
    ...unlessEmpty({
      binaryVersion: stack.emulatedVersion && stack.kubernetesVersion,
      osDiskSizeGB: osDiskSizeGB === DEFAULT_OS_DISK_SIZE_GB ? undefined : osDiskSizeGB,
      apiServerArgs: without(OWN_FLAGS.apiServer, controlPlane.apiServerArgs),
      controllerManagerArgs: without(OWN_FLAGS.controllerManager, controlPlane.controllerManagerArgs),
      schedulerArgs: without(OWN_FLAGS.scheduler, controlPlane.schedulerArgs),
      etcdArgs: without(OWN_FLAGS.etcd, controlPlane.etcdArgs),
      azureOverrides: withoutOwnProperties("VirtualMachine", controlPlane.azureOverrides),
      extraNames: sortedSet(stack.apiServer.extraNames),
      auditPolicy: reader.embed("baton:controlPlane.auditPolicyFile", auditPolicyFile, asAuditPolicy),
    }),
  };
}

function poolOf(stack: Stack, name: string, pool: Stack["nodePools"][string], reader: FileReader): PoolSpec {
  const { osDiskSizeGB, nodeLabels, nodeTaints, nodeAnnotations, maxCount, subnetId } = pool;
  return {
    ...machineOf(stack, poolPath(name), pool, reader),
    count: pool.count ?? pool.minCount ?? 0,
    osDiskSizeGB,
    nodeLabels: without([POOL_LABEL], nodeLabels),
    nodeTaints,
    ...unlessEmpty({
      maxCount,
      nodeAnnotations,
      subnetId: subnetId === stack.network.subnetId && !isNotKnown(subnetId) ? undefined : subnetId,
      azureOverrides: withoutOwnProperties("VirtualMachineScaleSet", pool.azureOverrides),
    }),
    ...(pool.scaleSetPriority === "Spot" && { scaleSetPriority: "Spot" }),
    ...(pool.osDiskType === "Ephemeral" && { osDiskType: "Ephemeral" }),
  };
}

type PoolKeys = Stack["nodePools"][string];

export type MachineKeys = Pick<
  PoolKeys,
  Exclude<keyof PoolKeys & keyof Stack["controlPlane"], "count"> | "kubernetesVersion"
>;

function machineOf(stack: Stack, path: string, own: MachineKeys, reader: FileReader): Omit<MachineSpec, "count"> {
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
    nodeImage: own.nodeImage ?? stack.nodeImage ?? defaultImageOf(stack.nodeProfile, own.vmSize),
    vmSize: own.vmSize,
    availabilityZones: own.availabilityZones,
    tags: mergeTags(stack.tags, own.tags),
    upgradeSettings: { ...DEFAULT_UPGRADE_SETTINGS, ...stack.upgradeSettings, ...own.upgradeSettings },
    ...unlessEmpty({
      kubeletConfig: without(OWN_KUBELET_FIELDS, own.kubeletConfig),
      files: filesOf(path, own, reader),
      sysctls: without(Object.keys({ ...OWN_SYSCTLS, ...KUBELET_SYSCTLS }), own.sysctls),
      preJoinScript: reader.embed(`${path}.preJoinScriptFile`, own.preJoinScriptFile, asScript),
    }),
    ...(own.enableEncryptionAtHost && { enableEncryptionAtHost: true }),
    ownKeys: (["kubernetesVersion", "nodeImage"] as const).filter((key) => own[key] !== undefined),
  };
}

function filesOf(path: string, { files = {} }: MachineKeys, reader: FileReader): Record<string, FileSpec> {
  const entries = Object.entries(files).map(([target, { source, content, mode }]) => {
    const text = reader.embed(`${pathOfFile(path, target)}.source`, source, asFile);
    return [target, { ...unlessEmpty({ text, content }), mode }];
  });
  return Object.fromEntries(entries);
}

function without<Value>(names: readonly string[], values: Readonly<Record<string, Value>> = {}): Record<string, Value> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => !names.includes(name)));
}

function holdsNothing(value: unknown): boolean {
  return value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

/** An empty map or list means the same as none, so it must give the same template hash. */
function unlessEmpty<Values extends object>(values: Values): Partial<Values> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => !holdsNothing(value))) as Partial<Values>;
}

function sortedSet(items: readonly string[] = []): string[] {
  return [...new Set(items)].sort();
}

// Azure ignores the case of a tag's name.
function mergeTags(...levels: (Tags | undefined)[]): Tags {
  const entries = levels.flatMap((tags) => Object.entries(tags ?? {}));
  return Object.fromEntries(new Map(entries.map((entry) => [entry[0].toLowerCase(), entry])).values());
}
