import { z } from "zod";
import { badRequest, invalidParameter } from "../arm/errors";
import type { ResourceStore } from "../arm/resource";
import { readOnly } from "../arm/schema";
import { UserIdentity } from "../identity/user-identity";
import type { JsonObject } from "../json";

// The parts of a body that VMs and scale sets share.

const RESERVED_USER_NAMES = (
  "administrator admin user user1 test user2 test1 user3 admin1 1 123 a actuser adm admin2 aspnet backup console " +
  "david guest john owner root server sql support support_388945a0 sys test2 test3 user4 user5"
).split(" ");

export const deleteOption = z.enum(["Delete", "Detach"]);

export const identity = z
  .strictObject({
    type: z.enum(["UserAssigned", "None"]),
    userAssignedIdentities: z
      .record(z.string(), z.strictObject({ clientId: readOnly, principalId: readOnly }))
      .optional(),
  })
  .optional();
type Identity = z.infer<typeof identity>;

export const imageReference = z.union([
  z.strictObject({
    publisher: z.string().min(1),
    offer: z.string().min(1),
    sku: z.string().min(1),
    version: z.string().regex(/^(latest|\d+\.\d+\.\d+)$/),
    exactVersion: readOnly,
  }),
  z.strictObject({
    id: z.string().regex(/^\/subscriptions\/.*\/providers\/Microsoft\.Compute\/(images|galleries)\//i),
  }),
  z.strictObject({ communityGalleryImageId: z.string().regex(/^\/CommunityGalleries\//i) }),
  z.strictObject({ sharedGalleryImageId: z.string().regex(/^\/SharedGalleries\//i) }),
]);

export const osDisk = {
  createOption: z.literal("FromImage"),
  osType: z.literal("Linux").default("Linux"),
  caching: z.enum(["None", "ReadOnly", "ReadWrite"]).optional(),
  diskSizeGB: z.int().min(30).max(4095).optional(),
  managedDisk: z
    .strictObject({
      id: readOnly,
      storageAccountType: z
        .enum(["Standard_LRS", "StandardSSD_LRS", "StandardSSD_ZRS", "Premium_LRS", "Premium_ZRS"])
        .optional(),
    })
    .optional(),
};

export const dataDisk = z.strictObject({
  lun: z.int().min(0).max(63),
  createOption: z.literal("Empty"),
  diskSizeGB: z.int().min(1).max(32767),
  caching: osDisk.caching,
  managedDisk: osDisk.managedDisk,
  deleteOption: deleteOption.default("Detach"),
});

export const diagnosticsProfile = z
  .strictObject({ bootDiagnostics: z.strictObject({ enabled: z.boolean() }).optional() })
  .optional();

export const securityProfile = z
  .strictObject({
    encryptionAtHost: z.boolean().optional(),
    securityType: z.enum(["TrustedLaunch", "Standard"]).optional(),
    uefiSettings: z.strictObject({ secureBootEnabled: z.boolean(), vTpmEnabled: z.boolean() }).partial().optional(),
  })
  .optional();

const publicKey = z.strictObject({
  path: z.string(),
  keyData: z
    .string()
    .regex(/^(ssh-rsa AAAAB3NzaC1yc2E[\w+/=]{350,}|ssh-ed25519 AAAAC3NzaC1lZDI1NTE5[\w+/]{48})(\s.*)?$/s),
});

const loginSchema = z.strictObject({
  adminUsername: z.string().min(1).max(64),
  adminPassword: z.string().min(6).max(72).optional(),
  allowExtensionOperations: z.literal(true).optional(),
  linuxConfiguration: z
    .strictObject({
      disablePasswordAuthentication: z.boolean().optional(),
      provisionVMAgent: z.literal(true).optional(),
      ssh: z.strictObject({ publicKeys: z.array(publicKey) }).optional(),
    })
    .optional(),
});
export const login = loginSchema.shape;

export function requireLogin({ adminUsername, adminPassword, linuxConfiguration }: z.infer<typeof loginSchema>): void {
  if (RESERVED_USER_NAMES.includes(adminUsername.toLowerCase())) {
    throw invalidParameter("adminUsername", `The admin user name '${adminUsername}' is not allowed.`);
  }
  const keys = linuxConfiguration?.ssh?.publicKeys ?? [];
  if (keys.length === 0 && (!adminPassword || linuxConfiguration?.disablePasswordAuthentication)) {
    throw invalidParameter("linuxConfiguration", "A Linux machine needs an SSH key or a password.");
  }
  const home = `/home/${adminUsername}/.ssh/authorized_keys`;
  if (keys.some(({ path }) => path !== home)) {
    throw invalidParameter("linuxConfiguration.ssh.publicKeys.path", `An SSH key can only be placed at ${home}.`);
  }
}

export function identityIdsOf(assigned: Identity): string[] {
  return assigned?.type === "UserAssigned" ? Object.keys(assigned.userAssignedIdentities ?? {}) : [];
}

export function requireIdentities(store: ResourceStore, assigned: Identity): void {
  const ids = identityIdsOf(assigned);
  if (assigned?.type === "UserAssigned" && ids.length === 0) {
    throw invalidParameter("identity", "The identity ids must not be empty for the type UserAssigned.");
  }
  const missing = ids.find((id) => !store.find(UserIdentity, id));
  if (missing) throw badRequest("FailedIdentityOperation", `The identity ${missing} was not found.`);
}

export function renderIdentity(store: ResourceStore, assigned: Identity): JsonObject | undefined {
  if (assigned?.type !== "UserAssigned") return undefined;
  const entries = identityIdsOf(assigned).map((id) => {
    const principal = store.find(UserIdentity, id)?.principal;
    return [id, { clientId: principal?.clientId, principalId: principal?.objectId }] as const;
  });
  return { type: assigned.type, userAssignedIdentities: Object.fromEntries(entries) };
}
