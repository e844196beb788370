// A revision is the hash of a machine's template. A new hash replaces the machine, so it includes no count, timeout,
// tag or script text. A setting that is added later must leave the hash unchanged while it is unset.
import { digest } from "../util/text";
import {
  type ClusterSpec,
  type ControlPlaneSpec,
  existingIdsOf,
  type MachineSpec,
  masterSlotsOf,
  type NodeSettings,
  type PoolSpec,
} from "./cluster-spec";
import { FIRST_KEY, kindsOn, useOf } from "./key-rotation";
import { poolOfSlot, poolSlot } from "./names";
import { effectOfUse } from "./workload-identity";

const REVISION_LENGTH = 12;

export function zoneOfMaster(controlPlane: ControlPlaneSpec, index: number): string | undefined {
  return controlPlane.availabilityZones[index % controlPlane.availabilityZones.length];
}

function masterRevision(spec: ClusterSpec, index: number): string {
  const { controlPlane, entraId } = spec;
  const own = {
    binary: controlPlane.binaryVersion,
    etcd: controlPlane.etcdVersion,
    zone: zoneOfMaster(controlPlane, index),
    audit: controlPlane.auditPolicy,
    apiServer: controlPlane.apiServerArgs,
    controllerManager: controlPlane.controllerManagerArgs,
    scheduler: controlPlane.schedulerArgs,
    etcdArgs: controlPlane.etcdArgs,
    disk: controlPlane.osDiskSizeGB,
    etcdDisk: controlPlane.etcdDiskSizeGB,
    names: controlPlane.extraNames,
    identity: existingIdsOf(spec).controlPlaneIdentityId,
    entraId: entraId && [entraId.tenantId, entraId.clientId],
  };
  return digest({ ...commonRevisionInputs(spec, controlPlane), ...own }, REVISION_LENGTH);
}

const NO_NODE_SETTINGS: NodeSettings = { nodeLabels: {}, nodeTaints: [] };

function poolRevision(spec: ClusterSpec, pool: PoolSpec, { nodeLabels, nodeTaints } = NO_NODE_SETTINGS): string {
  const own = {
    zones: pool.availabilityZones,
    disk: pool.osDiskSizeGB,
    labels: nodeLabels,
    taints: nodeTaints,
    priority: pool.scaleSetPriority,
    diskType: pool.osDiskType,
    subnet: pool.subnetId,
    identity: existingIdsOf(spec).kubeletIdentityId,
  };
  return digest({ ...commonRevisionInputs(spec, pool), ...own }, REVISION_LENGTH);
}

/** The template hash that the spec asks for in each slot. */
export function revisionsOf(spec: ClusterSpec): Readonly<Record<string, string>> {
  return { ...describedRevisionsOf(spec), ...spec.stage?.held };
}

/** The template hash of a machine that is built from the spec. A held slot may keep machines with another. */
export function describedRevisionsOf(spec: ClusterSpec): Readonly<Record<string, string>> {
  const revisions = Object.entries(spec.revisions ?? hashesOf(spec));
  return Object.fromEntries(
    revisions.map(([slot, revision]) => [slot, withIssuer(withKeys(revision, slot, spec), slot, spec)]),
  );
}

/** Whether one of these slots keeps machines that are not as the spec describes them. */
export function holdsOutdatedSlot(spec: ClusterSpec, slots = Object.keys(spec.stage?.held ?? {})): boolean {
  const [described, asked] = [describedRevisionsOf(spec), revisionsOf(spec)];
  return slots.some((slot) => described[slot] !== asked[slot]);
}

// The keys are hashed last, because they are chosen after the text of the attachments has left the spec.
function withKeys(revision: string, slot: string, { keys }: ClusterSpec): string {
  const ids = kindsOn(poolOfSlot(slot) !== undefined).map((kind) => useOf(keys, kind).ids.join());
  return ids.every((id) => id === FIRST_KEY) ? revision : digest({ revision, ids }, REVISION_LENGTH);
}

// Like the keys, the issuer's use is chosen for each stage.
function withIssuer(revision: string, slot: string, { publicIssuer }: ClusterSpec): string {
  const issuer = poolOfSlot(slot) ? undefined : effectOfUse(publicIssuer);
  return issuer ? digest({ revision, issuer }, REVISION_LENGTH) : revision;
}

/**
 * For a spec that is put together from others. Their attachments stand as digests, so a slot that is the same as in
 * one of them takes its template hash from there.
 */
export function withRevisionsFrom(spec: ClusterSpec, sources: readonly ClusterSpec[]): ClusterSpec {
  const known = new Map(
    sources.flatMap((source) =>
      Object.entries(source.revisions ? hashesOf(source) : {}).flatMap(([slot, hash]) =>
        [hash, `${slot} ${hash}`].map((key) => [key, source.revisions?.[slot]] as const),
      ),
    ),
  );
  const revisions = Object.entries(hashesOf(spec)).map(([slot, hash]) => [
    slot,
    known.get(`${slot} ${hash}`) ?? known.get(hash) ?? hash,
  ]);
  return { ...spec, revisions: known.size > 0 ? Object.fromEntries(revisions) : undefined };
}

/**
 * A slot that is the same as in one of these recorded specs keeps the template hash that it has there, however that was
 * worked out. The first that matches counts. Release 0.1.0 recorded the text of its attachments.
 */
export function keepingRevisionsOf(recorded: readonly (ClusterSpec | undefined)[], spec: ClusterSpec): ClusterSpec {
  const hashes = hashesOf(spec);
  const own = spec.revisions ?? hashes;
  const sources = recorded.flatMap((source) => (source ? [[hashesOf(source), source.revisions] as const] : []));
  const revisions = Object.entries(own).map(([slot, revision]) => {
    const [same, kept = same] = sources.find(([other]) => [hashes[slot], revision].includes(other[slot])) ?? [];
    return [slot, kept?.[slot] ?? revision] as const;
  });
  return revisions.every(([slot, kept]) => kept === own[slot])
    ? spec
    : { ...spec, revisions: Object.fromEntries(revisions) };
}

/** For a spec from a plan of format 1 or 2, whose template hashes included each pool's labels and taints. */
export function withLabelsHashed(spec: ClusterSpec): ClusterSpec {
  const hashes = hashesOf(spec);
  const ofPools = Object.entries(spec.nodePools)
    .map(([name, pool]) => [poolSlot(name), poolRevision(spec, pool, pool)] as const)
    .filter(([slot, hash]) => hash !== hashes[slot]);
  return spec.revisions || ofPools.length === 0
    ? spec
    : { ...spec, revisions: { ...hashes, ...Object.fromEntries(ofPools) } };
}

/** Of the settings as they stand in the spec, without its keys and its issuer. */
export function hashesOf(spec: ClusterSpec): Record<string, string> {
  const masters = masterSlotsOf(spec).map((slot, index) => [slot, masterRevision(spec, index)]);
  const pools = Object.entries(spec.nodePools).map(([name, pool]) => [poolSlot(name), poolRevision(spec, pool)]);
  return Object.fromEntries([...masters, ...pools]);
}

function commonRevisionInputs({ sshPublicKey, downloads }: ClusterSpec, machine: MachineSpec): Record<string, unknown> {
  return {
    sshPublicKey,
    downloads,
    kubelet: machine.kubeletConfig,
    files: machine.files,
    sysctls: machine.sysctls,
    preJoin: machine.preJoinScript,
    encryption: machine.enableEncryptionAtHost,
    overrides: machine.azureOverrides,
    kubernetes: machine.kubernetesVersion,
    containerd: machine.containerdVersion,
    runc: machine.runcVersion,
    cniPlugins: machine.cniPluginsVersion,
    defaults: machine.defaultsFrom,
    image: machine.nodeImage.toLowerCase(),
    size: machine.vmSize.toLowerCase(),
  };
}
