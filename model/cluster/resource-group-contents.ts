// Azure deletes a resource group with all that it holds, whoever put that there.
import type { Tags } from "../spec/cluster-spec";
import {
  type ClusterAddress,
  isServiceAddress,
  issuerAccountNameOf,
  ownerOf,
  PART_NAMES,
  serviceLoadBalancersOf,
  storageAccountNameOf,
  TAGS,
  virtualNetworkNameOf,
} from "../spec/names";

export interface GroupResource {
  readonly id: string;
  readonly name: string;
  readonly type: string;
  readonly tags?: Tags;
}

const DISKS = "microsoft.compute/disks";
const ADDRESSES = "microsoft.network/publicipaddresses";
const MACHINES = /^microsoft\.(compute\/virtualmachine(scaleset)?s|network\/networkinterfaces)$/;

/** Returns the resources that are not the cluster's own, and the disks of its persistent volumes. */
export function othersAmong(resources: readonly GroupResource[], address: ClusterAddress): GroupResource[] {
  const { clusterName } = address;
  const named: Readonly<Record<string, readonly string[]>> = {
    "microsoft.network/virtualnetworks": [virtualNetworkNameOf(clusterName)],
    "microsoft.network/networksecuritygroups": [PART_NAMES.securityGroup],
    "microsoft.network/routetables": [PART_NAMES.routeTable],
    "microsoft.network/natgateways": [PART_NAMES.outbound],
    [ADDRESSES]: [PART_NAMES.outbound, PART_NAMES.api],
    "microsoft.network/loadbalancers": [PART_NAMES.apiLoadBalancer, ...serviceLoadBalancersOf(clusterName)],
    "microsoft.managedidentity/userassignedidentities": [PART_NAMES.identity],
    "microsoft.storage/storageaccounts": [storageAccountNameOf(address), issuerAccountNameOf(address)],
  };
  const machines = resources.filter(
    ({ type, tags }) => MACHINES.test(type.toLowerCase()) && tags?.[TAGS.owner] === ownerOf(address),
  );
  const isOwn = (resource: GroupResource): boolean => {
    const [type, name] = [resource.type.toLowerCase(), resource.name.toLowerCase()];
    // Azure names the disks that it makes for a VM after that VM.
    if (type === DISKS) return machines.some((machine) => name.startsWith(`${machine.name}_`));
    if (type === ADDRESSES && isServiceAddress(clusterName, resource)) return true;
    return machines.includes(resource) || (named[type] ?? []).includes(name);
  };
  // A child, such as a VM's extension, goes with its parent, which is listed too.
  return resources.filter((resource) => resource.type.split("/").length === 2 && !isOwn(resource));
}

export function describeOthers(others: readonly GroupResource[], address: ClusterAddress): string {
  const lines = others.map(({ id, tags }) => {
    const claim = ["namespace", "name"].flatMap((key) => tags?.[`kubernetes.io-created-for-pvc-${key}`] ?? []);
    return claim.length > 0 ? `  ${id} (the data of the claim ${claim.join("/")})` : `  ${id}`;
  });
  return [
    `A destroy deletes the resource group ${address.resourceGroupName}, and these would go with it:`,
    ...lines,
    "To keep a resource, run az resource move --destination-group GROUP --ids ID. To delete it, run az " +
      "resource delete --ids ID.",
    "A disk must be detached first: stop the pods that use it.",
  ].join("\n");
}
