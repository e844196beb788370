// Turns what Azure says into facts about the cluster's machines.
import type { InstanceViewStatus, VirtualMachineScaleSet } from "@azure/arm-compute";
import type {
  ComputeResource,
  InstanceFacts,
  MachineFacts,
  NodeFacts,
  ScaleSetFacts,
  VmFacts,
} from "../../model/cluster/facts";
import type { Tags } from "../../model/spec/cluster-spec";
import { type ClusterAddress, ownerOf, poolOfSlot, TAGS } from "../../model/spec/names";
import { type ClusterRecord, successorsOf } from "../../model/stored/record";
import type { CloudContext } from "./context";

type Azure = Pick<CloudContext, "cloud" | "target" | "clock">;

/** Every VM and scale set in the resource group. The other lists hold only what carries the owner tag. */
export async function listComputeResources({ cloud, target }: Azure): Promise<ComputeResource[]> {
  const [vms, sets] = await Promise.all([cloud.listVms(), cloud.listScaleSets()]);
  const factsOf =
    (kind: ComputeResource["kind"]) =>
    ({ name = "", tags }: { name?: string; tags?: Tags }): ComputeResource => ({
      kind,
      name,
      hasOwnerTag: isOwn(target, { tags }),
      isUnclaimed: !target.isGroupLent && tags?.[TAGS.owner] === undefined,
      slotTag: tags?.[TAGS.slot],
    });
  return [...vms.map(factsOf("virtualMachines")), ...sets.map(factsOf("virtualMachineScaleSets"))];
}

/** `expected` are names that something else knows of. Azure's list may lack a new VM, so each is asked for. An empty name is passed over. */
export async function listVms({ cloud, target }: Azure, expected: Iterable<string> = []): Promise<VmFacts[]> {
  const listed = (await cloud.listVms()).filter((vm) => isOwn(target, vm)).map(({ name = "" }) => name);
  const names = [...new Set([...listed, ...expected])].filter((name) => name !== "").sort();
  const vms = await Promise.all(names.map((name) => cloud.getVm(name)));
  return vms
    .flatMap((vm) => (vm && isOwn(target, vm) ? vm : []))
    .map(({ name = "", tags = {}, provisioningState, timeCreated, hardwareProfile, instanceView }) => ({
      name,
      slot: tags[TAGS.slot] ?? "",
      size: hardwareProfile?.vmSize ?? "",
      tags,
      createdAt: timeCreated?.getTime() ?? 0,
      ...stateOf(provisioningState, instanceView?.statuses),
    }));
}

/** Leaves out the VMs that wait for their turn to join, which have no keys and no etcd member. */
export async function listJoinedVms(azure: Azure, record: ClusterRecord): Promise<VmFacts[]> {
  return (await listVms(azure, expectedVms(record))).filter(({ name }) => !successorsOf(record).includes(name));
}

/** The control plane nodes that the cluster state blob or the cluster's Nodes name. */
export function expectedVms(record: ClusterRecord, nodes: Iterable<NodeFacts> = []): string[] {
  const bound = Object.entries(record.tickets).flatMap(([slot, { machine }]) => (poolOfSlot(slot) ? [] : machine));
  return [...bound, ...successorsOf(record), ...[...nodes].filter(({ isMaster }) => isMaster).map(({ name }) => name)];
}

export function expectedScaleSets({ tickets }: ClusterRecord): string[] {
  return Object.entries(tickets).flatMap(([slot, { machine }]) => (poolOfSlot(slot) ? machine : []));
}

export async function listScaleSets(
  { cloud, target }: Azure,
  expected: readonly string[] = [],
): Promise<ScaleSetFacts[]> {
  const listed = await cloud.listScaleSets();
  const unlisted = [...new Set(expected)].filter((name) => !listed.some((set) => set.name === name));
  const found = await Promise.all(unlisted.map((name) => cloud.getScaleSet(name)));
  return [...listed, ...found].flatMap((set) => (set && isOwn(target, set) ? scaleSetFacts(set) : []));
}

export async function findScaleSet({ cloud }: Azure, name: string): Promise<ScaleSetFacts | undefined> {
  const set = await cloud.getScaleSet(name);
  return set && scaleSetFacts(set);
}

export async function listInstances({ cloud, clock }: Azure, set: ScaleSetFacts): Promise<InstanceFacts[]> {
  const facts = (await cloud.listInstances(set.name)).map((instance) => ({
    // Azure writes the base-36 suffix in capitals; the kubelet registers in lower case.
    name: (instance.osProfile?.computerName ?? instance.name ?? "").toLowerCase(),
    slot: set.slot,
    size: instance.sku?.name ?? "",
    scaleSet: set.name,
    instanceId: instance.instanceId ?? "",
    zone: instance.zones?.[0],
    createdAt: instance.timeCreated?.getTime() ?? clock.now(),
    ...stateOf(instance.provisioningState, instance.instanceView?.statuses),
  }));
  return facts.sort((a, b) => Number(a.instanceId) - Number(b.instanceId));
}

/** The cluster's VMs and instances. It needs no API server. Azure's lists may lack what `record` names. */
export async function listMachines(azure: Azure, record?: ClusterRecord): Promise<(VmFacts | InstanceFacts)[]> {
  const [vms, sets] = await Promise.all([
    listVms(azure, record && expectedVms(record)),
    listScaleSets(azure, record && expectedScaleSets(record)),
  ]);
  return [...vms, ...(await Promise.all(sets.map((set) => listInstances(azure, set)))).flat()];
}

/** The cluster's NICs that no VM uses. */
export async function listLooseNics({ cloud, target }: Azure): Promise<string[]> {
  const nics = await cloud.listNics();
  return nics.filter((nic) => isOwn(target, nic) && !nic.properties.virtualMachine).map(({ name }) => name);
}

function isOwn(address: ClusterAddress, resource: { tags?: Tags }): boolean {
  return resource.tags?.[TAGS.owner] === ownerOf(address);
}

function scaleSetFacts({ name = "", tags = {}, sku }: VirtualMachineScaleSet): ScaleSetFacts {
  return { name, slot: tags[TAGS.slot] ?? "", tags, capacity: sku?.capacity ?? 0 };
}

const PROVISIONING: Record<string, MachineFacts["provisioning"]> = {
  succeeded: "succeeded",
  failed: "failed",
  deleting: "deleting",
};

function stateOf(state = "", statuses: InstanceViewStatus[] = []): Pick<MachineFacts, "provisioning" | "stopped"> {
  const isOff = statuses.some(({ code = "" }) => /^PowerState\/(stopped|deallocated)$/i.test(code));
  // A machine reports that it is stopped for a moment while it is created.
  const isNew =
    /^creating$/i.test(state) || statuses.some(({ code = "" }) => /^ProvisioningState\/creating/i.test(code));
  return { provisioning: PROVISIONING[state.toLowerCase()] ?? "pending", stopped: isOff && !isNew };
}
