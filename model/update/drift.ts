// Lists every way in which the live cluster differs from the spec. With none, the stack is up to date, which is what
// exit 0 promises.
import type { VmFacts } from "../cluster/facts";
import { BOOT_ALLOWANCE, kubeletVersionFault, versionFault } from "../cluster/health";
import { differencesOf } from "../cluster/node-changes";
import { certificateFault } from "../kubernetes/certificate-expiry";
import { autoscalerTagsOf, discoveryTagsOf } from "../spec/autoscaler-tags";
import { addonImagesOf } from "../spec/built-in-addons";
import {
  type ClusterSpec,
  existingIdsOf,
  isHeld,
  masterSlotsOf,
  poolInSlot,
  type PoolSpec,
} from "../spec/cluster-spec";
import { computerNamePrefixOf, labelOfSlot, poolSlot } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import { bindingOf, type ClusterRecord } from "../stored/record";
import { counted, someOf } from "../util/text";
import { changeDueIn } from "./applied-to-nodes";
import type { ControlPlaneObservation, Master, Observation, Worker } from "./observation";
import { limitsOf } from "./pool-size";
import { membersToRemove } from "./repair";

export function driftOf(spec: ClusterSpec, observation: Observation): string[] {
  // The checks below would report these machines as gone.
  if (observation.mistagged.length > 0)
    return observation.mistagged.map(({ name }) => `${name} lacks one of Baton's tags, or has a wrong one`);
  return [
    ...controlPlaneDrift(spec, observation.record, observation),
    ...Object.entries(spec.nodePools).flatMap(([name, pool]) => poolDrift(name, pool, spec, observation)),
    ...observation.lostIdentities.map((user) => `the managed identity of the ${user} was deleted`),
    ...leftovers(spec, observation),
    ...addonDrift(spec, observation),
    ...(existingIdsOf(spec).containerId && !observation.record.hasOwnSnapshotFolder
      ? ["snapshots do not go to this cluster's own folder yet"]
      : []),
  ];
}

/** The drift that waiting cannot fix, because the slot needs a new machine. */
export function masterSlotDrift(spec: ClusterSpec, record: ClusterRecord, vms: readonly VmFacts[]): string[] {
  const revisions = revisionsOf(spec);
  return masterSlotsOf(spec).flatMap((slot) => {
    const binding = bindingOf(record, slot);
    if (!binding || !vms.some(({ name }) => name === binding.machine)) return [`${slot} has no machine`];
    if (binding.revision !== revisions[slot]) return [`${binding.machine} was built from other settings`];
    return binding.proved ? [] : [`${binding.machine} has not passed its health checks yet`];
  });
}

export function controlPlaneDrift(spec: ClusterSpec, record: ClusterRecord, live: ControlPlaneObservation): string[] {
  const holders = masterSlotsOf(spec).map((slot) => bindingOf(record, slot)?.machine);
  return [
    ...masterSlotDrift(spec, record, live.masters),
    ...live.masters
      .filter(({ name }) => holders.includes(name))
      .flatMap((master) => describe(master, outdatedBecause(master, spec, live.observedAt), record)),
    ...live.masters
      .filter(({ name }) => !holders.includes(name))
      .map(({ name }) => `${name} is not part of the declared control plane`),
    ...(live.successors ?? []).map(({ name }) => `${name} is built, and has not joined the control plane`),
    ...membersToRemove(live, false).map((name) => `etcd member ${name || "(not started)"} has no machine`),
  ];
}

/** Why a control plane node must be replaced even if it is healthy. */
export function outdatedBecause(master: Master, spec: ClusterSpec, now: number): string | undefined {
  if (isHeld(spec, master.slot)) return undefined;
  return versionFault(master.versions, spec, master.slot) ?? certificateFault(master.certificateExpiresAt, now);
}

function poolDrift(name: string, pool: PoolSpec, spec: ClusterSpec, observation: Observation): string[] {
  const slot = poolSlot(name);
  const binding = bindingOf(observation.record, slot);
  const set = observation.scaleSets.find((each) => each.name === binding?.machine);
  if (!binding || !set) return [`pool ${name} has no scale set`];
  if (binding.revision !== revisionsOf(spec)[slot]) return [`${binding.machine} was built from other settings`];
  if (observation.record.condemned.includes(set.name)) return [`${set.name} is marked for replacement`];
  const held = isHeld(spec, slot);
  const workers = observation.workers.filter((worker) => (held ? worker.slot === slot : worker.scaleSet === set.name));
  const present = workers.filter(({ provisioning }) => provisioning !== "deleting");
  const [size, elsewhere] = [present.length, present.filter(({ scaleSet }) => scaleSet !== set.name).length];
  const { count, maxCount = count } = limitsOf({ pool, scaleSet: set.name, isHeld: held }, present);
  const tags = held
    ? discoveryTagsOf(spec.clusterName, pool, elsewhere)
    : autoscalerTagsOf(spec.clusterName, name, pool);
  const isTagged = Object.entries(tags).every(([key, value]) => set.tags[key] === value);
  const inFlux = nodesInFlux(spec, observation);
  const isMidRoll = !held && observation.scaleSets.some((each) => each.slot === slot && each !== set);
  const whose = isMidRoll ? `scale set ${set.name}` : `pool ${name}`;
  const change = changeDueIn(set.name, spec, observation.record);
  const staying = workers.filter((worker) => !inFlux.has(worker.name));
  const unlabelled = staying.flatMap(({ name: machine, node, health }) => {
    const differences = node && change && health.state === "healthy" ? differencesOf(node, change) : [];
    return differences.length > 0
      ? `${machine}: its Node differs from the stack file in the ${someOf(differences)}`
      : [];
  });
  return [
    ...(change?.isEdit ? [`the labels, taints or annotations of pool ${name} are not applied yet`] : unlabelled),
    ...(size >= count && size <= maxCount
      ? []
      : [`${whose} has ${counted(size, "machine")}, not ${count}${maxCount > count ? ` to ${maxCount}` : ""}`]),
    ...(isTagged ? [] : [`${whose} lacks the autoscaler's tags`]),
    ...staying.flatMap((worker) =>
      // A cordon that keeps a workload off a new node stays until the roll goes on.
      held
        ? describe(worker.node?.cordonedFor ? { ...worker, node: undefined } : worker, undefined, observation.record)
        : describe(worker, kubeletVersionFault(worker.node, pool.kubernetesVersion), observation.record),
    ),
  ];
}

/** The nodes that the autoscaler is adding or removing. An update that waited for them might never end. */
function nodesInFlux(spec: ClusterSpec, { record, workers, strayNodes, observedAt }: Observation): Set<string> {
  const prefixes = Object.entries(record.tickets)
    .filter(([slot]) => poolInSlot(spec, slot)?.maxCount !== undefined)
    .map(([, { machine }]) => computerNamePrefixOf(machine));
  const moving = workers.filter(
    ({ provisioning, health, createdAt }) =>
      provisioning === "deleting" || (health.state === "unhealthy" && observedAt - createdAt < BOOT_ALLOWANCE),
  );
  const names = [...moving.map(({ name }) => name), ...strayNodes];
  return new Set(names.filter((name) => prefixes.some((prefix) => name.startsWith(prefix))));
}

function describe(machine: Master | Worker, wrongVersion: string | undefined, record: ClusterRecord): string[] {
  const reason =
    wrongVersion ??
    (machine.health.state === "healthy" ? undefined : machine.health.reason) ??
    (record.condemned.includes(machine.name) ? "it is marked for replacement" : undefined) ??
    (machine.node?.cordonedFor &&
      `it is cordoned, because ${machine.node.cordonedFor} did not come back on new nodes`) ??
    (machine.node?.hasDrainMarkers ? "it still has a cordon, taint or label from a drain" : undefined);
  return reason ? [`${machine.name}: ${reason}`] : [];
}

function leftovers(spec: ClusterSpec, observation: Observation): string[] {
  const { record, workers, scaleSets, strayNodes, looseNics, detachedPods } = observation;
  const inFlux = nodesInFlux(spec, observation);
  const current = Object.keys(spec.nodePools).map((name) => bindingOf(record, poolSlot(name))?.machine);
  return [
    ...scaleSets
      .filter(({ name, slot }) => !current.includes(name) && !isHeld(spec, slot))
      .map(({ name, slot }) => {
        const size = counted(workers.filter(({ scaleSet }) => scaleSet === name).length, "machine");
        return poolInSlot(spec, slot)
          ? `pool ${labelOfSlot(slot)} has an unfinished roll, with ${size} in scale set ${name}`
          : `pool ${labelOfSlot(slot)} is no longer declared, but has ${size} in scale set ${name}`;
      }),
    ...strayNodes.filter((name) => !inFlux.has(name)).map((name) => `Node ${name} has no machine`),
    ...looseNics.map((name) => `NIC ${name} has no machine`),
    ...detachedPods.map((name) => `pod ${name} was taken out of its ReplicaSet for a drain, and still runs`),
  ];
}

function addonDrift(spec: ClusterSpec, observation: Observation): string[] {
  const inFlux = nodesInFlux(spec, observation).size;
  return Object.entries(addonImagesOf(spec)).flatMap(([name, image]) => {
    const addon = observation.addons[name];
    if (!addon) return [`addon ${name} is missing`];
    if (addon.image !== image) return [`addon ${name} runs ${addon.image}, not ${image}`];
    return addon.podsBehind <= inFlux ? [] : [`addon ${name} is not rolled out`];
  });
}
