import { readFile } from "node:fs/promises";
import {
  AzureCliCredential,
  ClientAssertionCredential,
  ClientSecretCredential,
  type TokenCredential,
} from "@azure/identity";
import type { SignInSettings } from "../../model/hook-call";

/** Signs in from the provider's own variables, in the provider's order, so that both act as one identity. */
export function credentialFrom(settings: SignInSettings, environment: NodeJS.ProcessEnv): TokenCredential {
  const tenantId = settings.tenantId ?? environment.ARM_TENANT_ID;
  const clientId = settings.clientId ?? environment.ARM_CLIENT_ID;
  const principal = (): [string, string] => {
    if (tenantId && clientId) return [tenantId, clientId];
    throw new Error(
      "Signing in as a service principal takes a tenant and a client. Set ARM_TENANT_ID and ARM_CLIENT_ID.",
    );
  };
  if (environment.ARM_CLIENT_SECRET) return new ClientSecretCredential(...principal(), environment.ARM_CLIENT_SECRET);
  if (environment.ARM_USE_OIDC === "true")
    return new ClientAssertionCredential(...principal(), () => oidcToken(environment));
  return new AzureCliCredential({ tenantId });
}

async function oidcToken({ ARM_OIDC_TOKEN, ARM_OIDC_TOKEN_FILE_PATH }: NodeJS.ProcessEnv): Promise<string> {
  if (ARM_OIDC_TOKEN) return ARM_OIDC_TOKEN;
  if (ARM_OIDC_TOKEN_FILE_PATH) return (await readFile(ARM_OIDC_TOKEN_FILE_PATH, "utf8")).trim();
  throw new Error("ARM_USE_OIDC is true, but there is no token. Set ARM_OIDC_TOKEN or ARM_OIDC_TOKEN_FILE_PATH.");
}
