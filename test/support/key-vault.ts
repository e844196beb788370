// The key vault that a user prepares for `keyVaultId`.
import { OWNER, TENANT_ID } from "../../sandbox/azure/tenant";
import { groupId, Owner } from "../../sandbox/harness/existing-resources";
import { callAzure } from "../../sandbox/harness/hub-vnet";

const location = "westeurope";

export const VAULT_BODY = {
  location,
  properties: { tenantId: TENANT_ID, sku: { family: "A", name: "standard" }, enableRbacAuthorization: true },
};

/** In a resource group of its own, which has the vault's name, so that it outlives a cluster. Gives the vault's id. */
export async function makeKeyVault(sandbox, name = "keys") {
  const owner = new Owner(sandbox, location);
  const id = `${groupId(name)}/providers/Microsoft.KeyVault/vaults/${name}`;
  await owner.group(groupId(name));
  await callAzure(sandbox, "PUT", id, "2024-11-01", VAULT_BODY);
  await owner.grant(OWNER.objectId, "secretsOfficer", id);
  return id;
}
