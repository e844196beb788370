// What a platform team prepares for a cluster: a spoke that is peered to the hub, identities, a container, and roles.
import { PIPELINE } from "../../sandbox/azure/tenant";
import { groupId, Owner } from "../../sandbox/harness/existing-resources";
import { HUB_ID } from "../../sandbox/harness/hub-vnet";
import { assignRole, defineRole } from "./narrow-roles";

const NETWORK_GROUP = groupId("network");
const SPOKE = `${NETWORK_GROUP}/providers/Microsoft.Network/virtualNetworks/spoke`;
const group = groupId("team");
const account = `${group}/providers/Microsoft.Storage/storageAccounts/teambackups`;

export const EXISTING = {
  group,
  subnet: `${SPOKE}/subnets/nodes`,
  routeTable: `${NETWORK_GROUP}/providers/Microsoft.Network/routeTables/nodes`,
  masters: `${group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/masters`,
  workers: `${group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/workers`,
  container: `${account}/blobServices/default/containers/etcd`,
};

/** It leaves out the subnet's route table and the control plane nodes' roles, and gives the function that adds them. */
export async function prepareLandingZone(sandbox) {
  const owner = new Owner(sandbox, "westeurope");
  for (const id of [group, NETWORK_GROUP]) await owner.group(id);
  await owner.vnet(SPOKE, "10.8.0.0/16");
  await owner.network(EXISTING.routeTable, {});
  await owner.network(EXISTING.subnet, { addressPrefix: "10.8.0.0/24" });
  await owner.network(`${SPOKE}/virtualNetworkPeerings/hub`, { remoteVirtualNetwork: { id: HUB_ID } });
  await owner.network(`${HUB_ID}/virtualNetworkPeerings/spoke`, { remoteVirtualNetwork: { id: SPOKE } });
  const masters = await owner.identity(EXISTING.masters);
  await owner.identity(EXISTING.workers);
  await owner.container(EXISTING.container);
  await owner.grant(PIPELINE.objectId, "contributor", group);
  await owner.grant(PIPELINE.objectId, "networkContributor", EXISTING.subnet);
  await owner.grant(PIPELINE.objectId, "reader", SPOKE);

  return async () => {
    await owner.network(EXISTING.subnet, { addressPrefix: "10.8.0.0/24", routeTable: { id: EXISTING.routeTable } });
    const role = await defineRole(sandbox);
    for (const scope of [group, SPOKE, EXISTING.routeTable]) await assignRole(sandbox, masters, role, scope);
  };
}
