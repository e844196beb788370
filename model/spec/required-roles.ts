// The roles that existing resources need. Each role is recognised by one action that it allows.
import { parentResourceOf, type ExistingFacts } from "../azure/existing-resources";
import type { ClusterSpec } from "./cluster-spec";

export interface RequiredRole {
  /** The control plane's identity. Absent for the identity that runs the update. */
  readonly principalId?: string;
  readonly scope: string;
  readonly action: string;
  readonly role: string;
}

export interface Permission {
  readonly actions?: readonly string[];
  readonly notActions?: readonly string[];
}

const BUILD = { action: "Microsoft.Compute/virtualMachineScaleSets/write", role: "Contributor" };
const JOIN = { action: "Microsoft.Network/virtualNetworks/subnets/join/action", role: "Network Contributor" };
const ROUTE = { action: "Microsoft.Network/routeTables/write", role: "Network Contributor" };
const GRANT = {
  action: "Microsoft.Authorization/roleAssignments/write",
  role: "Role Based Access Control Administrator",
};
const ASSIGN = {
  action: "Microsoft.ManagedIdentity/userAssignedIdentities/assign/action",
  role: "Managed Identity Operator",
};
const SIGN = { action: "Microsoft.Storage/storageAccounts/listkeys/action", role: "Storage Account Contributor" };

export function requiredRolesOf(
  { lent: existing = {}, networkPlugin }: ClusterSpec,
  facts: ExistingFacts,
  groupId: string,
): RequiredRole[] {
  const routeTableId = networkPlugin === "kubenet" ? facts.subnet?.routeTableId : undefined;
  const on = (right: Omit<RequiredRole, "scope">, ...scopes: (string | undefined)[]): RequiredRole[] =>
    scopes.flatMap((scope) => (scope ? [{ ...right, scope }] : []));
  const principalId = facts.controlPlaneIdentity?.principalId;
  const ofMasters = [...on(BUILD, groupId), ...on(JOIN, existing.subnetId), ...on(ROUTE, routeTableId)];
  return [
    ...on(BUILD, existing.resourceGroupId),
    ...on(JOIN, existing.subnetId),
    ...on(ASSIGN, existing.controlPlaneIdentityId, existing.kubeletIdentityId),
    ...on(SIGN, existing.containerId && parentResourceOf(existing.containerId)),
    ...(principalId
      ? ofMasters.map((need) => ({ ...need, principalId }))
      : on(GRANT, existing.resourceGroupId, existing.subnetId, routeTableId)),
  ];
}

export function allows(permissions: readonly Permission[], action: string): boolean {
  // Built-in roles also put a star between two slashes where it stands for nothing.
  const covers = (pattern: string): boolean =>
    new RegExp(
      `^${pattern.replace(/[^\w*/]/g, "\\$&").replace(/\/\*\/|\*/g, (star) => (star === "*" ? ".*" : "/(.*/)?"))}$`,
      "i",
    ).test(action);
  return permissions.some(({ actions = [], notActions = [] }) => actions.some(covers) && !notActions.some(covers));
}
