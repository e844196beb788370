// Every name made here is stored in stacks or in Azure. Changing one replaces what it names.
import { digest } from "../util/text";

/** Enough to find a cluster's machines and its cluster state blob. It is known before anything exists. */
export interface ClusterAddress {
  readonly subscriptionId: string;
  readonly resourceGroupName: string;
  readonly clusterName: string;
}

export const API_PORT = 6443;
export const RECORD_CONTAINER = "baton";
export const SNAPSHOT_CONTAINER = "snapshots";
export const ISSUER_CONTAINER = "issuer";
export const MASTER_LABEL = "node-role.kubernetes.io/control-plane";
export const ADMIN_USER = "azureuser";
/** A kubelet registers with this if its Node needs a label or an annotation that it may not give itself. */
export const AWAITS_LABELS = "baton/awaits-labels";
export const POOL_LABEL = "baton/pool";
export const TAGS = { owner: "baton-cluster", slot: "baton-slot", revision: "baton-revision" } as const;

export const GENERATION_LENGTH = 5;
// A generation is the random suffix of a machine's name. It has no vowels, so it never spells a word, and no look-alike
// characters.
export const GENERATION_ALPHABET = "bcdfghjkmnpqrstvwxz23456789";

/** A stack's name may hold capitals, dots and underscores, which a cluster's may not. */
export function defaultClusterName(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^a-z0-9-]+/g, "-")
    .slice(0, 40)
    .replace(/^-+|-+$/g, "");
}

export function resourceGroupNameOf(clusterName: string): string {
  return `baton-${clusterName}`;
}

/** The names of the foundation's parts, in a resource group that Baton created. */
export const PART_NAMES = {
  securityGroup: "machines",
  routeTable: "pods",
  /** The NAT gateway, and its public address. */
  outbound: "outbound",
  /** The endpoint's public address. */
  api: "api",
  // The cloud provider deletes load balancers with names like the cluster's. No cluster's name has a dot.
  apiLoadBalancer: "baton.api",
  identity: "masters",
} as const;

export function groupIdOf({ subscriptionId, resourceGroupName }: ClusterAddress): string {
  return `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroupName}`;
}

/** The cloud provider's load balancers for Services: the public one, and the internal one. */
export function serviceLoadBalancersOf(clusterName: string): [string, string] {
  return [`${clusterName}-services`, `${clusterName}-services-internal`];
}

/** Whether the cloud provider made this public address for a Service. One that a Service only names keeps its own name. */
export function isServiceAddress(
  clusterName: string,
  { name, tags }: { name: string; tags?: Readonly<Record<string, string>> },
): boolean {
  return tags?.["k8s-azure-cluster-name"] === clusterName && /^-a[0-9a-f]{31}$/.test(name.replace(clusterName, ""));
}

/** The value of the owner tag. Azure ignores the case of names, so this does too. */
export function ownerOf(address: ClusterAddress): string {
  const parts = [address.subscriptionId, address.resourceGroupName, address.clusterName];
  return digest(parts.join("/").toLowerCase(), 19);
}

export function storageAccountNameOf(address: ClusterAddress): string {
  return `baton${ownerOf(address)}`;
}

/** This name is public, so it does not lead to that of the cluster's own account. */
export function issuerAccountNameOf(address: ClusterAddress): string {
  return `oidc${digest(`issuer of ${ownerOf(address)}`, 20)}`;
}

/** A slot is a position in the control plane, or a pool. It outlasts the VMs and scale sets that fill it. */
export function masterSlot(index: number): string {
  return `master-${index}`;
}

export const MACHINE_SUBNET = "machines";

export function virtualNetworkNameOf(clusterName: string): string {
  return `vnet-${clusterName}`;
}

export function poolSlot(pool: string): string {
  return `pool-${pool}`;
}

export function poolOfSlot(slot: string): string | undefined {
  return /^pool-(.+)$/.exec(slot)?.[1];
}

/** What a slot is called in messages: "master-0" or "apps". */
export function labelOfSlot(slot: string): string {
  return poolOfSlot(slot) ?? slot;
}

/** The name of a slot's VM or scale set, with this name suffix. */
export function generationName(slot: string, generation: string): string {
  return `${labelOfSlot(slot)}-${generation}`;
}

export function computerNamePrefixOf(scaleSetName: string): string {
  return `${scaleSetName}-`;
}

export function endpointOf(address: string): string {
  return `https://${address}:${API_PORT}`;
}

export interface VirtualNetworkId {
  readonly subscriptionId: string;
  readonly resourceGroupName: string;
  readonly name: string;
}

/** Its parts, in lower case. */
export function parseVirtualNetworkId(id: string): VirtualNetworkId | undefined {
  const pattern =
    /^\/subscriptions\/([0-9a-f-]{36})\/resourceGroups\/([-\p{L}\p{N}_.()]+)\/providers\/Microsoft\.Network\/virtualNetworks\/([\w.-]+)$/iu;
  const [, subscriptionId, resourceGroupName, name] = pattern.exec(id.toLowerCase()) ?? [];
  return subscriptionId && resourceGroupName && name ? { subscriptionId, resourceGroupName, name } : undefined;
}

/** Azure ignores the case of an id, so one spelling keeps a retyped id from replacing its peering. */
export function formatVirtualNetworkId({ subscriptionId, resourceGroupName, name }: VirtualNetworkId): string {
  return `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroupName}/providers/Microsoft.Network/virtualNetworks/${name}`;
}

export function generationOf(machine: string): string {
  return machine.slice(-GENERATION_LENGTH);
}

export function slotOfScaleSet(name: string): string {
  return poolSlot(name.slice(0, -GENERATION_LENGTH - 1));
}

/** The scale set that a worker's name points to. */
export function scaleSetOfWorker(name: string): string {
  return name.replace(/-[^-]*$/, "");
}

export function computeIdOf(address: ClusterAddress, kind: string, name: string): string {
  return `${groupIdOf(address)}/providers/Microsoft.Compute/${kind}/${name}`;
}

/** The pool that a machine's name points to. Undefined for a control plane node. */
export function poolOfMachine(name: string): string | undefined {
  return /^master-\d+-[^-]+$/.test(name) ? undefined : poolOfSlot(slotOfScaleSet(scaleSetOfWorker(name)));
}

export function slotOfMachine(name: string): string {
  const pool = poolOfMachine(name);
  return pool ? poolSlot(pool) : name.replace(/-[^-]*$/, "");
}

/** What a slot's machines are called together, as in the preview's table. */
export function groupNameOf(pool: string | undefined): string {
  return pool ? `pool ${pool}` : "control plane";
}
