// What the rules on roles read from Azure.
import { type ExistingFacts, groupOf, nameOf, subscriptionOf } from "../../../model/azure/existing-resources";
import { allows, type Permission, permissionsAt } from "../../../model/azure/roles";
import type { Inventory } from "../../../model/impact/inventory";
import { type ClusterSpec, existingIdsOf, identityIdsOf } from "../../../model/spec/cluster-spec";
import { roleScopesOf } from "../../../model/spec/control-plane-role";
import type { RequiredRole } from "../../../model/spec/required-roles";
import { groupBy } from "../../../model/util/text";
import { unlessNotFound } from "../../clients/azure/resource-manager";
import type { RoleReader } from "../../clients/azure/roles";
import type { AzureInventory } from "../../clients/azure/skus-and-quota";
import { eachOf } from "../../support/each-of";

export async function readRights(needs: readonly RequiredRole[], roles: RoleReader): Promise<Inventory["rights"]> {
  const groups = [...groupBy(needs, ({ principalId, scope }) => `${principalId} ${scope}`).values()];
  const permissionsFor = async ({ scope, principalId }: RequiredRole): Promise<Permission[]> =>
    principalId ? permissionsAt(await roles.assignments(scope, principalId), scope) : roles.permissions(scope);
  const { items, gaps } = await eachOf(
    groups.map(([{ scope }]) => `the list of roles on ${scope}`),
    async (_, index) => {
      const own = groups[index] as (typeof groups)[number];
      const permissions = await permissionsFor(own[0]);
      return own.map((need) => ({ ...need, isHeld: allows(permissions, need.action) }));
    },
  );
  return { items: items.flat(), gaps };
}

export async function readControlPlaneRoles(
  spec: ClusterSpec,
  existing: ExistingFacts,
  groupId: string,
  azureInventory: Pick<AzureInventory, "existing" | "roles">,
): Promise<Inventory["roles"]> {
  const { roles } = azureInventory;
  if (existing.controlPlaneIdentity) {
    const assignments = await roles.assignments(groupId, existing.controlPlaneIdentity.principalId);
    return { groupId, assignments, role: undefined };
  }
  const { clusterName } = spec;
  const address = { subscriptionId: subscriptionOf(groupId), resourceGroupName: groupOf(groupId), clusterName };
  const identityId = identityIdsOf(spec, address).get("control plane") ?? "";
  const principalId = (await unlessNotFound(azureInventory.existing.identity(identityId)))?.principalId;
  const { controlPlaneRoleId } = existingIdsOf(spec);
  // The role that Baton defines is named after the identity.
  const guid = controlPlaneRoleId ? nameOf(controlPlaneRoleId) : principalId;
  const scopes = roleScopesOf(spec, existing, groupId);
  const [role, lists] = await Promise.all([
    guid ? roles.role(groupId, guid) : undefined,
    Promise.all(principalId ? scopes.map((scope) => roles.assignments(scope, principalId)) : []),
  ]);
  // Each list repeats what is assigned above all of the scopes.
  const assignments = [...new Map(lists.flat().map((each) => [each.id.toLowerCase(), each])).values()];
  return { groupId, assignments, role };
}
