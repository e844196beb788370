// Creates fake resources in the sandbox's Azure for the ids that a stack file names.
import { overlaps } from "../../azure/network/cidr";
import { TENANT_ID } from "../../azure/tenant";
import { groupId, type Owner } from "../../harness/existing-resources";
import type { Copy } from "./copy";

const NETWORK = "baton:network";
const GROUP = groupId("existing");
const WHY = "yours is not in the sandbox";

export interface FakeResources {
  /** The vnets that the cluster peers with. */
  readonly peers: readonly string[];
  make(owner: Owner): Promise<void>;
}

const idOf = (kindAndName: string): string => `${GROUP}/providers/Microsoft.${kindAndName}`;

/** Puts the fakes' ids into the copy. */
export function useFakeResources(copy: Copy): FakeResources {
  const works: ((owner: Owner) => Promise<unknown>)[] = [(owner) => owner.group(GROUP)];
  const useFake = (path: string[], id: string, make: (owner: Owner, id: string) => Promise<unknown>): void => {
    if (copy.replace(path, id, WHY)) works.push((owner) => make(owner, id));
  };
  const ranges = freeRanges(copy);

  useFake(["baton:resourceGroupId"], groupId("cluster"), (owner, id) => owner.group(id));
  useFake(
    ["baton:etcdBackup", "containerId"],
    idOf("Storage/storageAccounts/standin/blobServices/default/containers/etcd"),
    (owner, id) => owner.container(id),
  );
  useFake(
    ["baton:identity", "kubeletIdentityId"],
    idOf("ManagedIdentity/userAssignedIdentities/workers"),
    (owner, id) => owner.identity(id),
  );
  useFake(
    ["baton:identity", "controlPlaneIdentityId"],
    idOf("ManagedIdentity/userAssignedIdentities/masters"),
    async (owner, id) => owner.grant(await owner.identity(id), "contributor"),
  );
  copy.remove(["baton:identity", "controlPlaneRoleId"], "Baton defines the role in the sandbox");
  copy.replace(["baton:entraId", "tenantId"], TENANT_ID, WHY);

  const [own = ""] = ranges.splice(0, 1);
  useFake([NETWORK, "subnetId"], idOf("Network/virtualNetworks/own/subnets/nodes"), (owner, id) =>
    makeSubnet(owner, id, own),
  );
  if (copy.get(NETWORK, "subnetId"))
    copy.replace(["baton:apiServer", "privateIpAddress"], own.replace("0/24", "100"), "it must be in the fake subnet");

  const peers = copy.keysOf(NETWORK, "peerings").map((name, index) => {
    const [path, id] = [[NETWORK, "peerings", name], idOf(`Network/virtualNetworks/peer-${name}`)];
    useFake([...path, "remoteVirtualNetworkId"], id, (owner) => owner.vnet(id, ranges[index] ?? ""));
    for (const key of ["useRemoteGateways", "createReversePeering"])
      copy.remove([...path, key], "the fake vnet has no gateway, and no team to make its side");
    return id;
  });

  return {
    peers,
    make: async (owner) => {
      for (const work of works) await work(owner);
    },
  };
}

function freeRanges(copy: Copy): string[] {
  const taken = ["addressPrefix", "podCidr", "serviceCidr"].flatMap((key) => (copy.get(NETWORK, key) as string) ?? []);
  return ["10.250", "172.31", "192.168", "198.18"]
    .flatMap((start) => Array.from({ length: 256 }, (_, third) => `${start}.${third}.0/24`))
    .filter((range) => !taken.some((other) => overlaps(range, other)));
}

async function makeSubnet(owner: Owner, id: string, addressPrefix: string): Promise<void> {
  const [routeTable, natGateway] = [{ id: idOf("Network/routeTables/own") }, { id: idOf("Network/natGateways/own") }];
  await owner.vnet(id.replace(/\/subnets\/.*/, ""), addressPrefix);
  await owner.network(routeTable.id, {});
  await owner.network(natGateway.id, {}, { sku: { name: "Standard" } });
  await owner.network(id, { addressPrefix, routeTable, natGateway });
}
