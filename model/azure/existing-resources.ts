// Resources that the user owns and brings to the cluster. Baton never rewrites or deletes them.
import { isNotKnown } from "../util/not-known";

const SUBSCRIPTION = "/subscriptions/[0-9a-f-]{36}";
const GROUP = String.raw`${SUBSCRIPTION}/resourceGroups/[-\p{L}\p{N}_.()]+`;
const IDENTITY = "Microsoft.ManagedIdentity/userAssignedIdentities/NAME";

/** Each id's key, and what follows `/providers/` in it. */
const KINDS = {
  resourceGroupId: ["resourceGroupId", ""],
  subnetId: ["network.subnetId", "Microsoft.Network/virtualNetworks/VNET/subnets/NAME"],
  controlPlaneIdentityId: ["identity.controlPlaneIdentityId", IDENTITY],
  controlPlaneRoleId: ["identity.controlPlaneRoleId", "Microsoft.Authorization/roleDefinitions/GUID"],
  kubeletIdentityId: ["identity.kubeletIdentityId", IDENTITY],
  containerId: [
    "etcdBackup.containerId",
    "Microsoft.Storage/storageAccounts/ACCOUNT/blobServices/default/containers/NAME",
  ],
  keyVaultId: ["keyVaultId", "Microsoft.KeyVault/vaults/NAME"],
} as const;

export type ExistingKind = keyof typeof KINDS;

/** Ids are in lower case, so that retyping one in another case replaces nothing. */
export type ExistingIds = Readonly<Partial<Record<ExistingKind, string>>>;

export function keyOfExisting(kind: ExistingKind): string {
  return `baton:${KINDS[kind][0]}`;
}

export function isIdOfKind(kind: ExistingKind, id: string): boolean {
  const tail = KINDS[kind][1].replaceAll(".", "\\.").replace(/\b[A-Z]{4,}\b/g, "[\\w.-]+");
  // A role belongs to the tenant, and its id names a subscription only if it was read in one.
  const scope = kind === "controlPlaneRoleId" ? `(${SUBSCRIPTION})?` : GROUP;
  return new RegExp(`^${scope}${tail && `/providers/${tail}`}$`, "iu").test(id);
}

export function existingIdRule(kind: ExistingKind): string {
  const tail = KINDS[kind][1];
  const group = kind === "controlPlaneRoleId" ? "" : "/resourceGroups/GROUP";
  return `it must be a full resource id. Write it like /subscriptions/ID${group}${tail && `/providers/${tail}`}.`;
}

export function subscriptionOf(id: string): string {
  return id.split("/")[2] ?? "";
}

export function groupOf(id: string): string {
  return id.split("/")[4] ?? "";
}

export function nameOf(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

/** A subnet's vnet, or a container's storage account. */
export function parentResourceOf(id: string): string {
  if (isNotKnown(id)) return id;
  return id.split("/").slice(0, 9).join("/");
}

/** What Azure reports about the existing resources. It holds no secret. */
export interface ExistingFacts {
  readonly subnet?: SubnetFacts;
  /** The subnets that pools have of their own, by id. */
  readonly poolSubnets?: Readonly<Record<string, SubnetFacts>>;
  readonly controlPlaneIdentity?: IdentityFacts;
  readonly kubeletIdentity?: IdentityFacts;
}

export interface SubnetFacts {
  readonly prefix: string;
  readonly routeTableId: string | undefined;
  readonly hasNatGateway: boolean;
}

export interface IdentityFacts {
  readonly tenantId: string;
  readonly clientId: string;
  readonly principalId: string;
}
