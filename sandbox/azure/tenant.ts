export const SUBSCRIPTION_ID = "00000000-0000-0000-0000-00000000000a";
/** A second subscription, for peerings that cross subscriptions. */
export const SECOND_SUBSCRIPTION_ID = "00000000-0000-0000-0000-00000000000b";
export const TENANT_ID = "00000000-0000-0000-0000-0000000000f0";

/** The service principal that a sandbox signs in as. It has only the roles that the manual asks of a runner. */
export const OWNER = {
  name: "owner",
  clientId: "00000000-0000-0000-0000-0000000000c1",
  objectId: "00000000-0000-0000-0000-0000000000d1",
} as const;

/** A service principal with no rights but those that it is granted. It has the owner's secret. */
export const PIPELINE = {
  name: "pipeline",
  clientId: "00000000-0000-0000-0000-0000000000c3",
  objectId: "00000000-0000-0000-0000-0000000000d3",
} as const;

/** A fake of the metadata service, from which any machine on Azure may read about itself. */
export const NODE_MANAGER = {
  name: "identity:node-manager",
  clientId: "00000000-0000-0000-0000-0000000000c2",
  objectId: "00000000-0000-0000-0000-0000000000d2",
} as const;

export interface Principal {
  readonly name: string;
  readonly clientId: string;
  readonly objectId: string;
}

export const ARM_HOST = "management.azure.com";
export const LOGIN_HOST = "login.microsoftonline.com";
export const ISSUER_HOST = "sts.windows.net";
export const BLOB_SUFFIX = ".blob.core.windows.net";
export const VAULT_SUFFIX = ".vault.azure.net";
