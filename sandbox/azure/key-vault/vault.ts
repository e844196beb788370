import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { conflict } from "../arm/errors";
import { sameId } from "../arm/ids";
import { type Kind, Resource } from "../arm/resource";
import { envelope, properties, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { TENANT_ID, VAULT_SUFFIX } from "../tenant";

const schema = z.strictObject({
  ...envelope,
  properties: properties({
    tenantId: z.literal(TENANT_ID),
    sku: z.strictObject({ family: z.literal("A"), name: z.enum(["standard", "premium"]) }),
    // The sandbox has neither access policies nor a firewall, so it refuses a vault that would rely on them.
    enableRbacAuthorization: z.literal(true),
    publicNetworkAccess: z.enum(["Enabled", "enabled"]).default("Enabled"),
    enableSoftDelete: z.literal(true).default(true),
    softDeleteRetentionInDays: z.int().min(7).max(90).default(90),
    vaultUri: readOnly,
  }),
});
type VaultBody = z.infer<typeof schema>;

export interface SecretVersion {
  readonly name: string;
  readonly version: string;
  readonly value: string;
  readonly contentType?: string;
  readonly tags?: Readonly<Record<string, string>>;
  readonly enabled: boolean;
  /** In seconds. */
  readonly created: number;
}

export class Vault extends Resource<VaultBody> {
  readonly kind: Kind = vaultKind;
  readonly host = `${this.name}${VAULT_SUFFIX}`.toLowerCase();
  /** Each secret's versions, oldest first, by its name in lower case. */
  readonly secrets = new Map<string, readonly SecretVersion[]>();

  override admit(): void {
    if (this.cloud.store.all(Vault).some((other) => other !== this && sameId(other.name, this.name))) {
      throw conflict("VaultAlreadyExists", `The vault name '${this.name}' is already in use.`);
    }
  }

  protected override computed(): JsonObject {
    return { vaultUri: `https://${this.host}/` };
  }
}

export const vaultKind: Kind<VaultBody> = {
  type: "Microsoft.KeyVault/vaults",
  apiVersions: API_VERSIONS.keyVault,
  schema,
  namePattern: /^(?!.*--)[a-z][-a-z0-9]{1,22}[a-z0-9]$/i,
  create: (cloud, id, body) => new Vault(cloud, id, body),
};
