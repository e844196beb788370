export interface Role {
  readonly actions: readonly string[];
  readonly notActions?: readonly string[];
  readonly dataActions?: readonly string[];
}

const SEES_ROLES = ["Microsoft.Authorization/*/read", "Microsoft.Resources/resourceGroups/read"];
const SEES_CONTAINERS = ["Microsoft.Storage/storageAccounts/blobServices/containers/read"];
const BLOBS = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs";
const SECRETS = "Microsoft.KeyVault/vaults/secrets";

export const ROLE_IDS = {
  owner: "8e3af657-a8ff-443c-a75c-2fe8c4bcb635",
  contributor: "b24988ac-6180-42a0-ab88-20f7382dd24c",
  networkContributor: "4d97b98b-1d4f-4787-a291-c67834d212e7",
  accessAdministrator: "f58310d9-a9f6-439a-9e8d-f62e7b41a168",
  storageAccountContributor: "17d1049b-9a84-46fb-8f53-869881c3d3ab",
  reader: "acdd72a7-3385-48ef-bd42-f606fba81ae7",
  managedIdentityOperator: "f1a07417-d97a-45cb-824c-7a7467783830",
  blobOwner: "b7e6dc6d-f1e8-4753-8033-0f276bb0955b",
  blobContributor: "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
  blobReader: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
  secretsOfficer: "b86a8fe4-44ce-4948-aee5-eccb2c155cd7",
  secretsUser: "4633458b-17de-408a-b874-0445c86b69e6",
} as const;

/** The built-in roles that the sandbox knows, by their ids on Azure. */
export const ROLES: Readonly<Record<string, Role>> = {
  [ROLE_IDS.owner]: { actions: ["*"] },
  [ROLE_IDS.contributor]: {
    actions: ["*"],
    notActions: ["Microsoft.Authorization/*/Delete", "Microsoft.Authorization/*/Write"],
  },
  [ROLE_IDS.networkContributor]: { actions: ["Microsoft.Network/*", ...SEES_ROLES] },
  [ROLE_IDS.accessAdministrator]: {
    actions: [
      "Microsoft.Authorization/roleAssignments/write",
      "Microsoft.Authorization/roleAssignments/delete",
      "*/read",
    ],
  },
  [ROLE_IDS.storageAccountContributor]: { actions: ["Microsoft.Storage/storageAccounts/*", ...SEES_ROLES] },
  [ROLE_IDS.reader]: { actions: ["*/read"] },
  [ROLE_IDS.managedIdentityOperator]: {
    actions: [
      "Microsoft.ManagedIdentity/userAssignedIdentities/*/read",
      "Microsoft.ManagedIdentity/userAssignedIdentities/*/assign/action",
      ...SEES_ROLES,
    ],
  },
  [ROLE_IDS.blobOwner]: { actions: SEES_CONTAINERS, dataActions: [`${BLOBS}/*`] },
  [ROLE_IDS.blobContributor]: {
    actions: SEES_CONTAINERS,
    dataActions: [`${BLOBS}/read`, `${BLOBS}/write`, `${BLOBS}/delete`],
  },
  [ROLE_IDS.blobReader]: { actions: SEES_CONTAINERS, dataActions: [`${BLOBS}/read`] },
  [ROLE_IDS.secretsOfficer]: {
    actions: ["Microsoft.KeyVault/vaults/*/read", ...SEES_ROLES],
    dataActions: [`${SECRETS}/*`],
  },
  [ROLE_IDS.secretsUser]: {
    actions: [],
    dataActions: [`${SECRETS}/getSecret/action`, `${SECRETS}/readMetadata/action`],
  },
};

export function grants({ actions, notActions = [] }: Role, action: string): boolean {
  // A star between two slashes also stands for nothing at all.
  const matches = (pattern: string): boolean =>
    new RegExp(
      `^${pattern.replaceAll(".", "\\.").replace(/\/\*\/|\*/g, (star) => (star === "*" ? ".*" : "/(.*/)?"))}$`,
      "i",
    ).test(action);
  return actions.some(matches) && !notActions.some(matches);
}
