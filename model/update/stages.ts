// The updates that are left between a cluster and its stack file. Each is a spec for the ordinary update, and the last
// is the file itself.
import { changeTo, evictingTaintsIn } from "../cluster/node-changes";
import { patchBeforeNextEtcdMinor } from "../kubernetes/etcd-upgrades";
import { defaultVersionOf } from "../kubernetes/node-profiles";
import { releaseOf, supportsCloudProvider } from "../kubernetes/releases";
import { distinctVersions, isNewer, minorOf, minorsBetween, MOST_MINORS_BEHIND } from "../kubernetes/versions";
import { addonsVersionOf } from "../spec/built-in-addons";
import {
  binaryVersionOf,
  type ClusterSpec,
  destinationOf,
  isHeld,
  type MachineSpec,
  masterSlotsOf,
  poolInSlot,
} from "../spec/cluster-spec";
import { keptKeysOf, keysAheadOf } from "../spec/key-rotation";
import { poolOfSlot, poolSlot } from "../spec/names";
import { revisionsOf, withRevisionsFrom } from "../spec/revision";
import { type IssuerUse, nextIssuerUse } from "../spec/workload-identity";
import type { Running } from "../stored/plan";
import { type Standing, standingAt, withSizeOf } from "./standing";

export interface UpgradeStage {
  readonly spec: ClusterSpec;
  /** What runs when it begins. For a later stage, this is what the one before it will leave. */
  readonly running?: Running;
  /** The slots in which it replaces or removes machines that work, or evicts their pods with a taint. */
  readonly disrupts: readonly string[];
}

/** A jump that has no whole path is one stage, for the rules to refuse. */
export function stagesOf(destination: ClusterSpec, standing: Standing): UpgradeStage[] {
  const versions = waypointsOf(destination, standing.running);
  const after = (index: number): string => versions[index + 1] ?? destination.controlPlane.kubernetesVersion;
  const stages: UpgradeStage[] = [];
  let now = standing;
  const add = (spec: ClusterSpec): void => {
    stages.push({ spec, running: now.running, disrupts: disruptedBy(spec, now) });
    now = standingAfter(spec, now);
  };
  const preparation = preparationFor(after(-1), destination, standing);
  if (preparation) add(preparation);
  for (const [index, version] of versions.entries())
    add(holding(poolsThatCanWait(after(index), now), atVersion(destination, version), destination, now));
  const rotation = keysAheadOf(destination.keyRotation, now.spec.keys, now.hasKeysEverywhere);
  for (const keys of rotation.slice(0, -1)) add({ ...holding([], destination, destination, now), keys });
  const keys = rotation.at(-1);
  if (nextIssuerOf(destination, now) === "trusted") add({ ...holding([], destination, destination, now), keys });
  add({ ...destination, keys, publicIssuer: nextIssuerOf(destination, now) });
  return stages;
}

function nextIssuerOf(destination: ClusterSpec, { spec, hasKeysEverywhere }: Standing): IssuerUse | undefined {
  return nextIssuerUse(destination.workloadIdentity !== undefined, spec.publicIssuer, hasKeysEverywhere);
}

/** What can be applied while no maintenance window is open: all of the next stage that replaces no working machine. */
export function waitingSpecOf(destination: ClusterSpec, next: UpgradeStage, standing: Standing): ClusterSpec {
  const slots = [...changedBy(next.spec, standing), ...Object.keys(next.spec.stage?.held ?? {})];
  const holdsMasters = slots.some((slot) => !poolOfSlot(slot));
  const spec = holdsMasters ? atVersion(destination, addonsVersionOf(standing.spec)) : next.spec;
  return holding([...slots, ...(holdsMasters ? masterSlotsOf(spec) : [])], spec, destination, standing);
}

/** The versions of `upgradePath` that the control plane has yet to finish, if there is one for each minor version. */
function waypointsOf({ upgradePath = [], controlPlane }: ClusterSpec, running: Running): string[] {
  const [from] = distinctVersions([running.upgradingFrom, running.apiServerVersions[0]]);
  const to = binaryVersionOf(controlPlane);
  if (!from) return [];
  const between = upgradePath.filter((version) => minorsBetween(from, version) > 0 && minorsBetween(version, to) > 0);
  if (between.length !== minorsBetween(from, to) - 1) return [];
  // The last stop before an emulation is the emulated version, so that undoing the edit returns to what ran.
  const { kubernetesVersion } = controlPlane;
  return between.map((version) => (minorOf(version) === minorOf(kubernetesVersion) ? kubernetesVersion : version));
}

/** A stage at the running version, if etcd or a pool is too old for the next minor version. */
function preparationFor(next: string, destination: ClusterSpec, standing: Standing): ClusterSpec | undefined {
  const { apiServerVersions, etcdVersions, binaryVersions } = standing.running;
  const version = apiServerVersions.at(-1);
  if (!version || minorsBetween(version, next) !== 1) return undefined;
  const waiting = poolsThatCanWait(next, standing);
  const needsEtcd = patchBeforeNextEtcdMinor(etcdVersions[0], releaseOf(next).etcd) !== undefined;
  if (!needsEtcd && waiting.length === heldPoolsOf(standing).length) return undefined;
  const spec = atVersion(destination, version);
  if (!needsEtcd) return holding([...waiting, ...masterSlotsOf(spec)], spec, destination, standing);
  const binaryVersion = binaryVersions?.findLast((each) => minorsBetween(version, each) > 0);
  const controlPlane = { ...spec.controlPlane, binaryVersion, etcdVersion: releaseOf(version).etcd };
  return holding(waiting, { ...spec, controlPlane }, destination, standing);
}

function heldPoolsOf({ spec }: Standing): string[] {
  return Object.keys(spec.stage?.held ?? {}).filter((slot) => poolOfSlot(slot));
}

/** A machine's runtime is replaced together with its kubelet, so only the kubelet's skew can force a pool to roll. */
function poolsThatCanWait(version: string, standing: Standing): string[] {
  const kubelets = new Map(Object.entries(standing.running.kubeletVersionsByPool));
  return heldPoolsOf(standing).filter((slot) => {
    const name = poolOfSlot(slot) ?? "";
    const [oldest] = distinctVersions([
      ...(kubelets.get(name) ?? []),
      standing.spec.nodePools[name]?.kubernetesVersion,
    ]);
    return !oldest || minorsBetween(oldest, version) <= MOST_MINORS_BEHIND;
  });
}

/** The stack file as it would be with another version. A pin that does not suit that version is left out. */
function atVersion(spec: ClusterSpec, version: string): ClusterSpec {
  const release = releaseOf(version);
  const { etcd, cloudProvider, ...others } = spec.componentVersions ?? {};
  const pins = {
    ...others,
    ...(etcd && minorOf(etcd) === minorOf(release.etcd) && { etcd }),
    ...(cloudProvider && supportsCloudProvider(release, cloudProvider) && { cloudProvider }),
  };
  const at = <Machine extends MachineSpec>(machine: Machine, kubernetesVersion: string): Machine => ({
    ...machine,
    kubernetesVersion,
    containerdVersion:
      pins.containerd ?? defaultVersionOf("containerd", releaseOf(kubernetesVersion), spec.nodeProfile),
  });
  const pools = Object.entries(spec.nodePools).map(([name, pool]) => [
    name,
    isNewer(pool.kubernetesVersion, version) ? at(pool, version) : pool,
  ]);
  return {
    ...spec,
    componentVersions: pins,
    controlPlane: {
      ...at(spec.controlPlane, version),
      binaryVersion: undefined,
      etcdVersion: pins.etcd ?? release.etcd,
    },
    nodePools: Object.fromEntries(pools),
  };
}

/**
 * Makes a stage of `spec`, in which these slots keep the machines that they have, and no rotation takes a step. The
 * issuer takes its next one, unless the control plane is held.
 */
function holding(
  slots: readonly string[],
  spec: ClusterSpec,
  destination: ClusterSpec,
  standing: Standing,
): ClusterSpec {
  const now = standing.spec;
  const held = Object.entries(now.stage?.held ?? {}).filter(([slot]) => slots.includes(slot));
  const pools = Object.entries(now.nodePools)
    .filter(([name]) => slots.includes(poolSlot(name)) && isHeld(now, poolSlot(name)))
    .map(([name, pool]) => [name, withSizeOf(pool, new Map(Object.entries(spec.nodePools)).get(name) ?? pool)]);
  const holdsMasters = slots.some((slot) => !poolOfSlot(slot));
  const { count, tags, upgradeSettings } = spec.controlPlane;
  const { sshPublicKey, downloads, entraId } = now;
  const staged = {
    ...spec,
    // A control plane node that must be repaired meanwhile is built as the others were.
    ...(holdsMasters && {
      controlPlane: { ...now.controlPlane, count, tags, upgradeSettings },
      sshPublicKey,
      downloads,
      entraId,
    }),
    nodePools: { ...spec.nodePools, ...Object.fromEntries(pools) },
    keys: keptKeysOf(destination.keyRotation, now.keys),
    publicIssuer: holdsMasters ? now.publicIssuer : nextIssuerOf(destination, standing),
    stage: {
      held: Object.fromEntries(held),
      destination: destinationOf(destination),
      addonsVersion: holdsMasters ? now.stage?.addonsVersion : undefined,
    },
  };
  return withRevisionsFrom(staged, [now, destination]);
}

/**
 * The slots that a spec does not leave as they are. A broken control plane node counts too, since its successor could
 * be the first of a new minor version.
 */
function changedBy(spec: ClusterSpec, standing: Standing): string[] {
  const revisions = revisionsOf(spec);
  const evicts = (slot: string): boolean => {
    const [before, after] = [standing.spec, spec].map((each) => poolInSlot(each, slot));
    return evictingTaintsIn(before && after && changeTo(after, [before])).length > 0;
  };
  return Object.entries(revisionsOf(standing.spec))
    .filter(([slot]) => !isHeld(spec, slot) && (poolOfSlot(slot) ? isHeld(standing.spec, slot) : slot in revisions))
    .filter(([slot, revision]) => revisions[slot] !== revision || standing.unfinished.includes(slot) || evicts(slot))
    .map(([slot]) => slot);
}

function disruptedBy(spec: ClusterSpec, standing: Standing): string[] {
  const hasWorkers = (pool: string): boolean => Object.hasOwn(standing.running.kubeletVersionsByPool, pool);
  return changedBy(spec, standing).filter((slot) => !poolOfSlot(slot) || hasWorkers(poolOfSlot(slot) ?? ""));
}

function standingAfter(spec: ClusterSpec, { running, unfinished }: Standing): Standing {
  const { kubernetesVersion, binaryVersion, etcdVersion, count } = spec.controlPlane;
  const kubelets = Object.entries(running.kubeletVersionsByPool).flatMap(([name, versions]) => {
    const pool = Object.hasOwn(spec.nodePools, name) ? spec.nodePools[name] : undefined;
    return pool ? [[name, isHeld(spec, poolSlot(name)) ? versions : [pool.kubernetesVersion]]] : [];
  });
  const after: Running = {
    ...running,
    apiServerVersions: [kubernetesVersion],
    binaryVersions: binaryVersion ? [binaryVersion] : undefined,
    etcdVersions: [etcdVersion],
    kubeletVersionsByPool: Object.fromEntries(kubelets),
    upgradingFrom: undefined,
    masterCount: count,
  };
  return standingAt(
    spec,
    after,
    unfinished.filter((slot) => isHeld(spec, slot)),
  );
}
