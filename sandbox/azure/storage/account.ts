import { randomBytes } from "node:crypto";
import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { conflict } from "../arm/errors";
import { parentOf } from "../arm/ids";
import type { Work } from "../arm/operations";
import { type ActionResult, type Kind, Resource } from "../arm/resource";
import { childEnvelope, envelope, properties, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { BLOB_SUFFIX } from "../tenant";
import { SLOTS } from "./azurite";

const accountSchema = z.strictObject({
  ...envelope,
  kind: z.literal("StorageV2"),
  sku: z.strictObject({
    name: z.enum(["Standard_LRS", "Standard_ZRS", "Standard_GRS", "Standard_GZRS"]),
    tier: readOnly,
  }),
  properties: properties({
    accessTier: z.enum(["Hot", "Cool"]).default("Hot"),
    minimumTlsVersion: z.enum(["TLS1_0", "TLS1_1", "TLS1_2"]).optional(),
    allowBlobPublicAccess: z.boolean().default(false),
    allowSharedKeyAccess: z.boolean().optional(),
    allowCrossTenantReplication: z.boolean().optional(),
    supportsHttpsTrafficOnly: z.boolean().default(true),
    publicNetworkAccess: z.literal("Enabled").optional(),
    primaryEndpoints: readOnly,
    creationTime: readOnly,
  }).prefault({}),
});
type AccountBody = z.infer<typeof accountSchema>;

export class StorageAccount extends Resource<AccountBody> {
  readonly kind: Kind = storageAccountKind;
  readonly keys = [randomBytes(64).toString("base64"), randomBytes(64).toString("base64")];
  /** The Azurite account that holds its data. */
  slot = "";

  override admit(previous: AccountBody | undefined): void {
    if (previous && /ZRS/.test(previous.sku.name) !== /ZRS/.test(this.body.sku.name))
      throw conflict("AccountTypeCannotBeChanged", "A change of zone redundancy needs a conversion.");
    if (previous) return;
    const others = this.cloud.store.all(StorageAccount).filter((other) => other !== this);
    if (others.some(({ name }) => name === this.name)) {
      throw conflict("StorageAccountAlreadyTaken", `The storage account named ${this.name} is already taken.`);
    }
    const slot = SLOTS.find((each) => !others.some((other) => other.slot === each));
    if (!slot) throw conflict("TooManyStorageAccounts", `The limit is ${SLOTS.length} storage accounts.`);
    this.slot = slot;
  }

  override provision(previous: AccountBody | undefined): Work | undefined {
    return previous ? undefined : () => Promise.resolve();
  }

  override act(action: string): ActionResult | undefined {
    if (action !== "POST listkeys") return undefined;
    return { body: { keys: this.keys.map((value, at) => ({ keyName: `key${at + 1}`, value, permissions: "FULL" })) } };
  }

  override release(): Promise<void> {
    return this.cloud.azurite.empty(this.slot);
  }

  protected override computed(): JsonObject {
    return { creationTime: this.createdAt, primaryEndpoints: { blob: `https://${this.name}${BLOB_SUFFIX}/` } };
  }
}

export const storageAccountKind: Kind<AccountBody> = {
  type: "Microsoft.Storage/storageAccounts",
  apiVersions: API_VERSIONS.storage,
  schema: accountSchema,
  namePattern: /^[a-z0-9]{3,24}$/,
  acceptsByLocation: true,
  create: (cloud, id, body) => new StorageAccount(cloud, id, body),
};

const retention = z
  .strictObject({ enabled: z.boolean(), days: z.number().int().min(1).max(365).optional() })
  .optional();
const blobServiceSchema = z.strictObject({
  ...childEnvelope,
  properties: z
    .strictObject({ deleteRetentionPolicy: retention, containerDeleteRetentionPolicy: retention })
    .prefault({}),
});
type BlobServiceBody = z.infer<typeof blobServiceSchema>;

/** It only keeps its settings. Azurite has no soft delete. */
class BlobService extends Resource<BlobServiceBody> {
  readonly kind: Kind = blobServiceKind;
}

export const blobServiceKind: Kind<BlobServiceBody> = {
  type: "Microsoft.Storage/storageAccounts/blobServices",
  apiVersions: API_VERSIONS.storage,
  schema: blobServiceSchema,
  namePattern: /^default$/,
  create: (cloud, id, body) => new BlobService(cloud, id, body),
};

const containerSchema = z.strictObject({
  ...childEnvelope,
  properties: z
    .strictObject({
      publicAccess: z.enum(["None", "Blob"]).default("None"),
      metadata: z.record(z.string(), z.string()).optional(),
    })
    .prefault({}),
});
type ContainerBody = z.infer<typeof containerSchema>;

export const PUBLIC_ACCESS_REFUSED = conflict(
  "PublicAccessNotPermitted",
  "Public access is not permitted on this storage account.",
);

export class BlobContainer extends Resource<ContainerBody> {
  readonly kind: Kind = blobContainerKind;
  private readonly account = this.cloud.store.referenced(StorageAccount, parentOf(parentOf(this.id)));
  private readonly slot = this.account.slot;

  override admit(): void {
    if (this.body.properties.publicAccess !== "None" && !this.account.body.properties.allowBlobPublicAccess)
      throw PUBLIC_ACCESS_REFUSED;
  }

  override provision(): Work {
    return () => this.cloud.azurite.createContainer(this.slot, this.name);
  }

  override release(): Promise<void> {
    return this.cloud.azurite.deleteContainer(this.slot, this.name);
  }

  protected override computed(): JsonObject {
    return { provisioningState: undefined };
  }
}

export const blobContainerKind: Kind<ContainerBody> = {
  type: "Microsoft.Storage/storageAccounts/blobServices/containers",
  apiVersions: API_VERSIONS.storage,
  schema: containerSchema,
  namePattern: /^(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*$/,
  create: (cloud, id, body) => new BlobContainer(cloud, id, body),
};
