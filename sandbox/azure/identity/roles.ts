export interface Role {
  readonly name: string;
  readonly actions: readonly string[];
  readonly notActions?: readonly string[];
  readonly dataActions?: readonly string[];
  /** A built-in role can be assigned anywhere. */
  readonly assignableScopes?: readonly string[];
}

const SEES_ROLES = ["Microsoft.Authorization/*/read", "Microsoft.Resources/subscriptions/resourceGroups/read"];
const CONTAINERS = "Microsoft.Storage/storageAccounts/blobServices/containers";
const BLOBS = `${CONTAINERS}/blobs`;
const SECRETS = "Microsoft.KeyVault/vaults/secrets";

export const ROLE_IDS = {
  owner: "8e3af657-a8ff-443c-a75c-2fe8c4bcb635",
  contributor: "b24988ac-6180-42a0-ab88-20f7382dd24c",
  networkContributor: "4d97b98b-1d4f-4787-a291-c67834d212e7",
  accessAdministrator: "f58310d9-a9f6-439a-9e8d-f62e7b41a168",
  userAccessAdministrator: "18d7d88d-d35e-4fb5-a5c3-7773c20a72d9",
  storageAccountContributor: "17d1049b-9a84-46fb-8f53-869881c3d3ab",
  reader: "acdd72a7-3385-48ef-bd42-f606fba81ae7",
  managedIdentityOperator: "f1a07417-d97a-45cb-824c-7a7467783830",
  blobOwner: "b7e6dc6d-f1e8-4753-8033-0f276bb0955b",
  blobContributor: "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
  blobReader: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
  secretsOfficer: "b86a8fe4-44ce-4948-aee5-eccb2c155cd7",
  secretsUser: "4633458b-17de-408a-b874-0445c86b69e6",
} as const;

/** The built-in roles that the sandbox knows, by their ids on Azure, without the actions that it does not serve. */
export const ROLES: Readonly<Record<string, Role>> = {
  [ROLE_IDS.owner]: { name: "Owner", actions: ["*"] },
  [ROLE_IDS.contributor]: {
    name: "Contributor",
    actions: ["*"],
    notActions: ["Microsoft.Authorization/*/Delete", "Microsoft.Authorization/*/Write"],
  },
  [ROLE_IDS.networkContributor]: { name: "Network Contributor", actions: ["Microsoft.Network/*", ...SEES_ROLES] },
  [ROLE_IDS.accessAdministrator]: {
    name: "Role Based Access Control Administrator",
    actions: [
      "Microsoft.Authorization/roleAssignments/write",
      "Microsoft.Authorization/roleAssignments/delete",
      "*/read",
    ],
  },
  [ROLE_IDS.userAccessAdministrator]: {
    name: "User Access Administrator",
    actions: ["*/read", "Microsoft.Authorization/*"],
  },
  [ROLE_IDS.storageAccountContributor]: {
    name: "Storage Account Contributor",
    actions: ["Microsoft.Storage/storageAccounts/*", ...SEES_ROLES],
  },
  [ROLE_IDS.reader]: { name: "Reader", actions: ["*/read"] },
  [ROLE_IDS.managedIdentityOperator]: {
    name: "Managed Identity Operator",
    actions: [
      "Microsoft.ManagedIdentity/userAssignedIdentities/*/read",
      "Microsoft.ManagedIdentity/userAssignedIdentities/*/assign/action",
      ...SEES_ROLES,
    ],
  },
  [ROLE_IDS.blobOwner]: { name: "Storage Blob Data Owner", actions: [`${CONTAINERS}/*`], dataActions: [`${BLOBS}/*`] },
  [ROLE_IDS.blobContributor]: {
    name: "Storage Blob Data Contributor",
    actions: [`${CONTAINERS}/read`, `${CONTAINERS}/write`, `${CONTAINERS}/delete`],
    dataActions: [`${BLOBS}/read`, `${BLOBS}/write`, `${BLOBS}/delete`],
  },
  [ROLE_IDS.blobReader]: {
    name: "Storage Blob Data Reader",
    actions: [`${CONTAINERS}/read`],
    dataActions: [`${BLOBS}/read`],
  },
  [ROLE_IDS.secretsOfficer]: {
    name: "Key Vault Secrets Officer",
    actions: ["Microsoft.KeyVault/vaults/*/read", ...SEES_ROLES],
    dataActions: [`${SECRETS}/*`],
  },
  [ROLE_IDS.secretsUser]: {
    name: "Key Vault Secrets User",
    actions: [],
    dataActions: [`${SECRETS}/getSecret/action`, `${SECRETS}/readMetadata/action`],
  },
};

export function grants({ actions, notActions = [] }: Pick<Role, "actions" | "notActions">, action: string): boolean {
  // A star between two slashes also stands for nothing at all.
  const matches = (pattern: string): boolean =>
    new RegExp(
      `^${pattern.replaceAll(".", "\\.").replace(/\/\*\/|\*/g, (star) => (star === "*" ? ".*" : "/(.*/)?"))}$`,
      "i",
    ).test(action);
  return actions.some(matches) && !notActions.some(matches);
}
