import { isPresentVoter } from "../../model/cluster/etcd-quorum";
import type { EtcdMember, NodeFacts, VmFacts, Workloads } from "../../model/cluster/facts";
import { judgeMaster, judgeWorker, type MasterEvidence, versionsOf } from "../../model/cluster/health";
import { isLive, podName } from "../../model/cluster/pod";
import { minorsBetween } from "../../model/kubernetes/versions";
import { type ClusterRecord, successorsOf } from "../../model/stored/record";
import { isNodeOf, mistaggedAmong } from "../../model/update/machine-tags";
import {
  type AzureObservation,
  type ControlPlaneObservation,
  hasUnlistedWorker,
  type Master,
  memberOf,
  type Observation,
} from "../../model/update/observation";
import type { Seen } from "../../model/util/seen";
import { MINUTE, SECOND } from "../../model/util/time";
import { runsNoWorkload } from "../../model/workloads/treatment";
import type { Kubernetes } from "../clients/kubernetes/client";
import type { CloudContext, ClusterContext } from "./context";
import { findLostIdentities } from "./identities";
import {
  expectedScaleSets,
  expectedVms,
  listComputeResources,
  listInstances,
  listLooseNics,
  listScaleSets,
  listVms,
} from "./machines";

const TIME_BETWEEN_VM_LISTS = 20 * SECOND;
const UNTIL_LISTS_CATCH_UP = 2 * MINUTE;
/** The parts of a reading that took longer than this may not fit together. */
export const SLOW_READING = 5 * SECOND;

/** `listed` are the Nodes and pods, if the caller has just listed them. */
export function observeCluster(
  context: ClusterContext,
  record: ClusterRecord,
  listed?: Workloads,
): Promise<Observation> {
  return observeAround(context, record, listed, (vms, workloads) =>
    observeControlPlane(context, record, vms, workloads),
  );
}

/** Waits for a worker that Azure does not list yet, since a preview would say nothing of the pods on it. */
export async function observeEveryWorker(context: ClusterContext, record: ClusterRecord): Promise<Observation> {
  const { clock } = context;
  for (const deadline = clock.now() + UNTIL_LISTS_CATCH_UP; ; await clock.sleep(5 * SECOND)) {
    const observation = await observeCluster(context, record);
    if (!hasUnlistedWorker(observation) || clock.now() >= deadline) return observation;
  }
}

/** All but the control plane takes only lists, which a reader may make too. */
export async function observeAround(
  context: CloudContext & { readonly kubernetes: Pick<Kubernetes, "listNodesAndPods" | "listAddons"> },
  record: ClusterRecord,
  listed: Workloads | undefined,
  controlPlaneOf: (vms: readonly VmFacts[], workloads: Workloads) => Promise<ControlPlaneObservation>,
): Promise<Observation> {
  const { kubernetes, clock } = context;
  // Nodes are listed before machines. Then a Node is missing from the list of machines only if its machine is really
  // gone.
  const [workloads, addons] = await Promise.all([listed ?? kubernetes.listNodesAndPods(), kubernetes.listAddons()]);
  const [azure, vms, looseNics] = await Promise.all([
    observeAzure(context, record, workloads.nodes.values()),
    listVms(context, expectedVms(record, workloads.nodes.values())),
    listLooseNics(context),
  ]);
  const { scaleSets, mistagged } = azure;
  const [controlPlane, instances] = await Promise.all([
    controlPlaneOf(vms, workloads),
    Promise.all(scaleSets.map((set) => listInstances(context, set))),
  ]);
  const workers = instances.flat().map((machine) => {
    const [node, pods] = [workloads.nodes.get(machine.name), workloads.podsOn(machine.name)];
    return {
      ...machine,
      node,
      health: judgeWorker({ machine, node, pods, spec: record.run?.plan.spec }, clock.now()),
      empty: runsNoWorkload(pods),
    };
  });
  const machines = new Set([...vms, ...workers].map(({ name }) => name));
  const strayNodes = nodesWithoutMachine(workloads.nodes.values(), [...vms, ...workers]).filter(
    (name) => !mistagged.some((resource) => isNodeOf(resource, name)),
  );
  const oldestForeignNode = [...workloads.nodes.values()]
    .filter(({ name }) => !machines.has(name) && !strayNodes.includes(name))
    .flatMap(({ name, kubeletVersion }) => (kubeletVersion ? [{ name, kubeletVersion }] : []))
    .sort((a, b) => minorsBetween(b.kubeletVersion, a.kubeletVersion))[0];
  const detachedPods = [...workloads.allPods()].filter((pod) => pod.isDetached && isLive(pod)).map(podName);
  return { ...azure, ...controlPlane, workers, strayNodes, oldestForeignNode, looseNics, detachedPods, addons };
}

/** The names of Baton's Nodes whose machines are not among these: they are gone, too new, or have a wrong tag. */
export function nodesWithoutMachine(nodes: Iterable<NodeFacts>, machines: readonly { name: string }[]): string[] {
  const listed = new Set(machines.map(({ name }) => name));
  return [...nodes].flatMap(({ name, isMaster, pool }) =>
    (isMaster || pool !== undefined) && !listed.has(name) ? name : [],
  );
}

/** This needs no API server. */
export async function observeAzure(
  context: CloudContext,
  record: ClusterRecord,
  nodes: Iterable<NodeFacts> = [],
): Promise<AzureObservation> {
  const [resources, scaleSets, lostIdentities] = await Promise.all([
    listComputeResources(context),
    listScaleSets(context, expectedScaleSets(record)),
    findLostIdentities(context, record),
  ]);
  return { record, scaleSets, mistagged: mistaggedAmong(resources, record, nodes), lostIdentities };
}

/** Lists the control plane VMs, and caches the list so that a hook that polls stays within Azure's throttle. */
export function recentVms(context: CloudContext, expected: readonly string[]): () => Promise<VmFacts[]> {
  const { clock } = context;
  let last: { at: number; vms: VmFacts[] } | undefined;
  return async () => {
    if (!last || clock.now() - last.at >= TIME_BETWEEN_VM_LISTS)
      last = { at: clock.now(), vms: await listVms(context, expected) };
    return last.vms;
  };
}

export async function readControlPlane(
  context: ClusterContext,
  record: ClusterRecord,
): Promise<ControlPlaneObservation> {
  const workloads = await context.kubernetes.listNodesAndPods();
  const vms = await listVms(context, expectedVms(record, workloads.nodes.values()));
  return observeControlPlane(context, record, vms, workloads);
}

export async function observeControlPlane(
  context: ClusterContext,
  record: ClusterRecord,
  vms: readonly VmFacts[],
  workloads: Workloads,
): Promise<ControlPlaneObservation> {
  const reachable = vms.filter((vm) => isReachable(vm, workloads)).map(({ name }) => name);
  const members = context.etcd.members(reachable);
  const all = await Promise.all(vms.map((vm) => observeMaster(context, record, vm, workloads, members)));
  const observed = { members: await members, masters: all, observedAt: context.clock.now() };
  const successors = all.filter(
    ({ name, node }) => successorsOf(record).includes(name) && !node && !memberOf(observed, name),
  );
  return { ...observed, masters: all.filter((master) => !successors.includes(master)), successors };
}

export async function observeMaster(
  { kubernetes, clock }: ClusterContext,
  record: ClusterRecord,
  machine: VmFacts,
  workloads: Workloads,
  members: Promise<Seen<readonly EtcdMember[]>>,
): Promise<Master> {
  const evidence: MasterEvidence = {
    machine,
    apiServer: isReachable(machine, workloads) ? await kubernetes.askApiServer(machine.name) : undefined,
    members: await members,
    node: workloads.nodes.get(machine.name),
    pods: workloads.podsOn(machine.name),
    spec: record.run?.plan.spec,
  };
  const health = judgeMaster(evidence, record.hasNodeAddons, clock.now());
  return {
    ...machine,
    node: evidence.node,
    health,
    isServing: evidence.apiServer?.ready === true && isPresentVoter(evidence.members, machine.name),
    versions: versionsOf(evidence),
    certificateExpiresAt: evidence.apiServer?.certificateExpiresAt,
  };
}

// Asking a machine that is off, is being deleted or has no kubelet would only wait for a timeout.
export function isReachable(vm: VmFacts, workloads: Pick<Workloads, "nodes">): boolean {
  return !vm.stopped && vm.provisioning !== "deleting" && workloads.nodes.has(vm.name);
}
