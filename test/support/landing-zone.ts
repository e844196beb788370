// What a platform team prepares for a cluster: a spoke that is peered to the hub, identities, a container, and roles.
import { randomUUID } from "node:crypto";
import { ROLE_IDS } from "../../sandbox/azure/identity/roles";
import { PIPELINE, SUBSCRIPTION_ID } from "../../sandbox/azure/tenant";
import { callAzure, HUB_ID } from "../../sandbox/trial/hub";

const SUBSCRIPTION = `/subscriptions/${SUBSCRIPTION_ID}`;
const NETWORK_GROUP = `${SUBSCRIPTION}/resourceGroups/network`;
const SPOKE = `${NETWORK_GROUP}/providers/Microsoft.Network/virtualNetworks/spoke`;
const group = `${SUBSCRIPTION}/resourceGroups/team`;
const account = `${group}/providers/Microsoft.Storage/storageAccounts/teambackups`;

export const LENT = {
  group,
  subnet: `${SPOKE}/subnets/nodes`,
  routeTable: `${NETWORK_GROUP}/providers/Microsoft.Network/routeTables/nodes`,
  masters: `${group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/masters`,
  workers: `${group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/workers`,
  container: `${account}/blobServices/default/containers/etcd`,
};

/** It leaves out the subnet's route table and the masters' roles, and gives the function that adds them. */
export async function prepareLandingZone(sandbox) {
  const location = "westeurope";
  const put = (id, version, body) => callAzure(sandbox, "PUT", id, version, body);
  const network = (id, properties, more) => put(id, "2024-05-01", { ...more, properties });
  const grant = (principalId, role, scope) =>
    put(`${scope}/providers/Microsoft.Authorization/roleAssignments/${randomUUID()}`, "2022-04-01", {
      properties: {
        principalId,
        principalType: "ServicePrincipal",
        roleDefinitionId: `${SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions/${role}`,
      },
    });

  for (const id of [group, NETWORK_GROUP]) await put(id, "2024-03-01", { location });
  await network(SPOKE, { addressSpace: { addressPrefixes: ["10.8.0.0/16"] } }, { location });
  await network(LENT.routeTable, {}, { location });
  await network(LENT.subnet, { addressPrefix: "10.8.0.0/24" });
  await network(`${SPOKE}/virtualNetworkPeerings/hub`, { remoteVirtualNetwork: { id: HUB_ID } });
  await network(`${HUB_ID}/virtualNetworkPeerings/spoke`, { remoteVirtualNetwork: { id: SPOKE } });
  for (const id of [LENT.masters, LENT.workers]) await put(id, "2023-01-31", { location });
  await put(account, "2024-01-01", { location, kind: "StorageV2", sku: { name: "Standard_LRS" } });
  await put(LENT.container, "2024-01-01", { properties: {} });
  await grant(PIPELINE.objectId, ROLE_IDS.contributor, group);
  await grant(PIPELINE.objectId, ROLE_IDS.networkContributor, LENT.subnet);

  return async () => {
    const { principalId } = (await callAzure(sandbox, "GET", LENT.masters, "2023-01-31")).properties;
    await network(LENT.subnet, { addressPrefix: "10.8.0.0/24", routeTable: { id: LENT.routeTable } });
    await grant(principalId, ROLE_IDS.contributor, group);
    for (const scope of [LENT.subnet, LENT.routeTable]) await grant(principalId, ROLE_IDS.networkContributor, scope);
  };
}
