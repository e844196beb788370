// The rights that lent things need, each known by one action that its role allows.
import { holderOf, type LentFacts } from "../azure/existing-resources";
import type { ClusterSpec } from "./cluster-spec";

export interface Need {
  /** The masters' identity. Absent for whoever runs the update. */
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

export function needsOf({ lent = {}, networkPlugin }: ClusterSpec, facts: LentFacts, groupId: string): Need[] {
  const routeTableId = networkPlugin === "kubenet" ? facts.subnet?.routeTableId : undefined;
  const on = (right: Omit<Need, "scope">, ...scopes: (string | undefined)[]): Need[] =>
    scopes.flatMap((scope) => (scope ? [{ ...right, scope }] : []));
  const principalId = facts.controlPlaneIdentity?.principalId;
  const ofMasters = [...on(BUILD, groupId), ...on(JOIN, lent.subnetId), ...on(ROUTE, routeTableId)];
  return [
    ...on(BUILD, lent.resourceGroupId),
    ...on(JOIN, lent.subnetId),
    ...on(ASSIGN, lent.controlPlaneIdentityId, lent.kubeletIdentityId),
    ...on(SIGN, lent.containerId && holderOf(lent.containerId)),
    ...(principalId
      ? ofMasters.map((need) => ({ ...need, principalId }))
      : on(GRANT, lent.resourceGroupId, lent.subnetId, routeTableId)),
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
