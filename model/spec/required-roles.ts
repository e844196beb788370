// The roles that an update needs. A role is recognised by the actions for which it is needed.
import { parentResourceOf, type ExistingFacts } from "../azure/existing-resources";
import { type Assignment, isAssignedAt, type Role, subscriptionScopeOf } from "../azure/roles";
import { type ClusterSpec, existingIdsOf, poolSubnetsOf } from "./cluster-spec";
import { type ActionAt, neededActionsOf, roleActionsOf, roleScopesOf } from "./control-plane-role";

export interface RequiredRole extends ActionAt {
  /** The control plane's identity. Absent for the identity that runs the update. */
  readonly principalId?: string;
  /** The built-in role to grant. Absent for the control plane's identity, for which all are too wide. */
  readonly role?: string;
}

/** What Azure holds for the control plane's identity. */
export interface ControlPlaneRoles {
  readonly groupId: string;
  /** At, above and below each scope at which it needs a role. */
  readonly assignments: readonly Assignment[];
  /** The role that Baton assigns, as it is defined now. */
  readonly role: Role | undefined;
}

const BUILD = { action: "Microsoft.Compute/virtualMachineScaleSets/write", role: "Contributor" };
const JOIN = { action: "Microsoft.Network/virtualNetworks/subnets/join/action", role: "Network Contributor" };
const ASSIGN = {
  action: "Microsoft.ManagedIdentity/userAssignedIdentities/assign/action",
  role: "Managed Identity Operator",
};
const SIGN = { action: "Microsoft.Storage/storageAccounts/listkeys/action", role: "Storage Account Contributor" };
const GRANT = {
  action: "Microsoft.Authorization/roleAssignments/write",
  role: "Role Based Access Control Administrator",
};
export const DEFINE = { action: "Microsoft.Authorization/roleDefinitions/write", role: "User Access Administrator" };

/** What existing resources need. */
export function requiredRolesOf(spec: ClusterSpec, facts: ExistingFacts, groupId: string): RequiredRole[] {
  const existing = existingIdsOf(spec);
  const principalId = facts.controlPlaneIdentity?.principalId;
  return [
    ...on(BUILD, existing.resourceGroupId),
    ...on(JOIN, existing.subnetId, ...poolSubnetsOf(spec)),
    ...on(ASSIGN, existing.controlPlaneIdentityId, existing.kubeletIdentityId),
    ...on(SIGN, existing.containerId && parentResourceOf(existing.containerId)),
    ...(principalId ? neededActionsOf(spec, facts, groupId).map((need) => ({ ...need, principalId })) : []),
  ];
}

/** What the runner needs to give Baton's own identity its role. An update that changes no role needs nothing. */
export function rolesToGrantWith(
  spec: ClusterSpec,
  facts: ExistingFacts,
  { groupId, assignments, role }: ControlPlaneRoles,
): RequiredRole[] {
  const defined = role?.permissions.flatMap(({ actions = [] }) => actions).sort();
  const isDefined = existingIdsOf(spec).controlPlaneRoleId || defined?.join() === roleActionsOf(spec).join();
  const unassigned = roleScopesOf(spec, facts, groupId).filter(
    (scope) => !isAssignedAt(assignments, role?.guid, scope),
  );
  return [...(isDefined ? [] : on(DEFINE, subscriptionScopeOf(groupId))), ...on(GRANT, ...unassigned)];
}

function on(right: Omit<RequiredRole, "scope">, ...scopes: (string | undefined)[]): RequiredRole[] {
  return scopes.flatMap((scope) => (scope ? [{ ...right, scope }] : []));
}
