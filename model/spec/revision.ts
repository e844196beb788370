// A revision is the hash of a machine's template. A new hash replaces the machine, so it includes no count, timeout,
// tag or script text. A setting that is added later must leave the hash unchanged while it is unset.
import { digest } from "../util/text";
import {
  type ClusterSpec,
  type ControlPlaneSpec,
  existingIdsOf,
  type MachineSpec,
  masterSlotsOf,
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
    etcdDisk: controlPlane.etcdDiskSizeGB,
    names: controlPlane.extraNames,
    identity: existingIdsOf(spec).controlPlaneIdentityId,
    entraId: entraId && [entraId.tenantId, entraId.clientId],
  };
  return digest({ ...commonRevisionInputs(spec, controlPlane), ...own }, REVISION_LENGTH);
}

function poolRevision(spec: ClusterSpec, pool: PoolSpec): string {
  const own = {
    zones: pool.availabilityZones,
    disk: pool.osDiskSizeGB,
    labels: pool.nodeLabels,
    taints: pool.nodeTaints,
    priority: pool.scaleSetPriority,
    diskType: pool.osDiskType,
    encryption: pool.enableEncryptionAtHost,
    preJoin: pool.preJoinScript,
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
      Object.entries(source.revisions ? hashesOf(source) : {}).map(([slot, hash]) => [hash, source.revisions?.[slot]]),
    ),
  );
  const revisions = Object.entries(hashesOf(spec)).map(([slot, hash]) => [slot, known.get(hash) ?? hash]);
  return { ...spec, revisions: known.size > 0 ? Object.fromEntries(revisions) : undefined };
}

function hashesOf(spec: ClusterSpec): Record<string, string> {
  const masters = masterSlotsOf(spec).map((slot, index) => [slot, masterRevision(spec, index)]);
  const pools = Object.entries(spec.nodePools).map(([name, pool]) => [poolSlot(name), poolRevision(spec, pool)]);
  return Object.fromEntries([...masters, ...pools]);
}

function commonRevisionInputs({ sshPublicKey, downloads }: ClusterSpec, machine: MachineSpec): Record<string, unknown> {
  return {
    sshPublicKey,
    downloads,
    kubelet: machine.kubeletConfig,
    kubernetes: machine.kubernetesVersion,
    containerd: machine.containerdVersion,
    runc: machine.runcVersion,
    cniPlugins: machine.cniPluginsVersion,
    defaults: machine.defaultsFrom,
    image: machine.nodeImage.toLowerCase(),
    size: machine.vmSize.toLowerCase(),
  };
}
