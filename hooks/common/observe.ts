import { runsNoWorkload } from "../../model/cluster/drain-filter";
import type { EtcdMember, VmFacts, Workloads } from "../../model/cluster/facts";
import { judgeMaster, judgeWorker, type MasterEvidence, versionsOf } from "../../model/cluster/health";
import { minorsBetween } from "../../model/kubernetes/versions";
import type { ClusterRecord } from "../../model/stored/record";
import { isNodeOf, mistaggedAmong } from "../../model/update/machine-tags";
import type { ControlPlaneObservation, Master, Observation } from "../../model/update/observation";
import { SECOND } from "../../model/util/time";
import type { CloudContext, ClusterContext } from "./context";

const TIME_BETWEEN_VM_LISTS = 20 * SECOND;

export async function observeCluster(context: ClusterContext, record: ClusterRecord): Promise<Observation> {
  const { cloud, kubernetes, clock } = context;
  // Nodes are listed before machines. Then a Node is missing from the list of machines only if its machine is really
  // gone.
  const [workloads, addons] = await Promise.all([kubernetes.listNodesAndPods(), kubernetes.listAddons()]);
  const [resources, vms, scaleSets, looseNics] = await Promise.all([
    cloud.listComputeResources(),
    cloud.listVms(),
    cloud.listScaleSets(),
    cloud.listLooseNics(),
  ]);
  const [controlPlane, instances] = await Promise.all([
    observeControlPlane(context, record, vms, workloads),
    Promise.all(scaleSets.map((set) => cloud.listInstances(set))),
  ]);
  const workers = instances.flat().map((machine) => {
    const [node, pods] = [workloads.nodes.get(machine.name), workloads.podsOn(machine.name)];
    return { ...machine, node, health: judgeWorker({ machine, node, pods }, clock.now()), empty: runsNoWorkload(pods) };
  });
  const mistagged = mistaggedAmong(resources, record, workloads.nodes.values());
  const machines = new Set([...vms, ...workers].map(({ name }) => name));
  const strayNodes = [...workloads.nodes.values()]
    .filter((node) => (node.isMaster || node.pool !== undefined) && !machines.has(node.name))
    .filter(({ name }) => !mistagged.some((resource) => isNodeOf(resource, name)))
    .map(({ name }) => name);
  const oldestForeignNode = [...workloads.nodes.values()]
    .filter(({ name }) => !machines.has(name) && !strayNodes.includes(name))
    .flatMap(({ name, kubeletVersion }) => (kubeletVersion ? [{ name, kubeletVersion }] : []))
    .sort((a, b) => minorsBetween(b.kubeletVersion, a.kubeletVersion))[0];
  return { ...controlPlane, record, scaleSets, workers, mistagged, strayNodes, oldestForeignNode, looseNics, addons };
}

/** A restore needs no API server, and keeps no control plane node. So only the scale sets are looked at. */
export async function observeForRestore({ cloud, clock }: CloudContext, record: ClusterRecord): Promise<Observation> {
  const unobserved = { masters: [], members: [], workers: [], strayNodes: [], addons: {} };
  return {
    ...unobserved,
    record,
    mistagged: mistaggedAmong(await cloud.listComputeResources(), record, []),
    scaleSets: await cloud.listScaleSets(),
    looseNics: await cloud.listLooseNics(),
    observedAt: clock.now(),
  };
}

/** Lists the control plane VMs, and caches the list so that a hook that polls stays within Azure's throttle. */
export function recentVms({ cloud, clock }: CloudContext): () => Promise<VmFacts[]> {
  let last: { at: number; vms: VmFacts[] } | undefined;
  return async () => {
    if (!last || clock.now() - last.at >= TIME_BETWEEN_VM_LISTS) last = { at: clock.now(), vms: await cloud.listVms() };
    return last.vms;
  };
}

export async function observeControlPlane(
  context: ClusterContext,
  record: ClusterRecord,
  vms: readonly VmFacts[],
  workloads: Workloads,
): Promise<ControlPlaneObservation> {
  const reachable = vms.filter((vm) => isReachable(vm, workloads)).map(({ name }) => name);
  const members = context.etcd.members(reachable);
  const masters = vms.map((vm) => observeMaster(context, record, vm, workloads, members));
  return { members: await members, masters: await Promise.all(masters), observedAt: context.clock.now() };
}

export async function observeMaster(
  { kubernetes, clock }: ClusterContext,
  record: ClusterRecord,
  machine: VmFacts,
  workloads: Workloads,
  members: Promise<readonly EtcdMember[]>,
): Promise<Master> {
  const evidence: MasterEvidence = {
    machine,
    apiServer: isReachable(machine, workloads) ? await kubernetes.askApiServer(machine.name) : undefined,
    members: await members,
    node: workloads.nodes.get(machine.name),
    pods: workloads.podsOn(machine.name),
  };
  const health = judgeMaster(evidence, record.hasNodeAddons, clock.now());
  return {
    ...machine,
    node: evidence.node,
    health,
    versions: versionsOf(evidence),
    certificateExpiresAt: evidence.apiServer?.certificateExpiresAt,
  };
}

// Asking a machine that is off, or has no kubelet, would only wait for a timeout.
function isReachable(vm: VmFacts, workloads: Workloads): boolean {
  return !vm.stopped && workloads.nodes.has(vm.name);
}
