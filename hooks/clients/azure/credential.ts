// Hooks sign in from the provider's own settings, in the provider's order, so that both act as one identity.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import * as identity from "@azure/identity";
import { CLOUDS } from "../../../model/azure/clouds";
import { type HookTarget, SIGN_IN_KEYS } from "../../../model/stored/hook-protocol";
import { Failure } from "../../support/failure";
import { asPem } from "./client-certificate";

export type Settings = Partial<
  Record<(typeof SIGN_IN_KEYS)[number] | "tenantId" | "clientId" | "oidcAudience", string>
>;

export function credentialFor({ signIn, cloud }: HookTarget, environment: NodeJS.ProcessEnv): identity.TokenCredential {
  const choose = async (): Promise<identity.TokenCredential> => {
    const configured = { ...signIn, ...(signIn.configOf && (await readConfig(signIn.configOf))) };
    return credentialFrom(settingsFrom(configured, environment), { authorityHost: CLOUDS[cloud].authority });
  };
  let chosen: Promise<identity.TokenCredential> | undefined;
  return { getToken: async (scopes, options) => (await (chosen ??= choose())).getToken(scopes, options) };
}

/** The stack's config takes precedence over the environment. */
export function settingsFrom(configured: Settings, environment: NodeJS.ProcessEnv): Settings {
  const ofGitHub: Settings = {
    oidcRequestUrl: environment.ACTIONS_ID_TOKEN_REQUEST_URL,
    oidcRequestToken: environment.ACTIONS_ID_TOKEN_REQUEST_TOKEN,
  };
  const entries = [...SIGN_IN_KEYS, ...(["tenantId", "clientId", "oidcAudience"] as const)].map((key) => [
    key,
    configured[key] || environment[`ARM_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`] || ofGitHub[key],
  ]);
  return Object.fromEntries(entries) as Settings;
}

async function readConfig(stack: string): Promise<Settings> {
  const args = ["config", "--json", "--show-secrets", "--non-interactive", `--stack=${stack}`];
  const { stdout } = await promisify(execFile)("pulumi", args, { maxBuffer: 2 ** 24 }).catch(({ stderr = "" }) => {
    const cause = `The stack's config says how to sign in, and pulumi config could not read it: ${String(stderr).trim()}`;
    throw new Failure("sign-in", cause, "Put pulumi on the PATH, and any passphrase in PULUMI_CONFIG_PASSPHRASE");
  });
  const config = JSON.parse(stdout) as Record<string, { value?: string } | undefined>;
  return Object.fromEntries(SIGN_IN_KEYS.map((key) => [key, config[`azure-native:${key}`]?.value]));
}

export async function credentialFrom(
  settings: Settings,
  common: identity.TokenCredentialOptions,
): Promise<identity.TokenCredential> {
  const { tenantId, clientId, clientSecret, clientCertificatePath } = settings;
  const isOn = (key: keyof Settings): boolean => settings[key] === "true";
  const options = { ...common, disableInstanceDiscovery: isOn("disableInstanceDiscovery") };
  const principal = (): [string, string] => {
    if (tenantId && clientId) return [tenantId, clientId];
    throw new Failure(
      "sign-in",
      "Signing in as a service principal needs both a tenant id and a client id.",
      "Set ARM_TENANT_ID and ARM_CLIENT_ID",
    );
  };
  if (isOn("useDefaultAzureCredential")) return new identity.DefaultAzureCredential({ ...options, tenantId });
  if (clientCertificatePath) {
    const certificate = await asPem(clientCertificatePath, settings.clientCertificatePassword);
    return new identity.ClientCertificateCredential(...principal(), { certificate }, options);
  }
  if (clientSecret) return new identity.ClientSecretCredential(...principal(), clientSecret, options);
  if (isOn("useOidc"))
    return new identity.ClientAssertionCredential(...principal(), () => oidcToken(settings), options);
  if (isOn("useMsi")) return new identity.ManagedIdentityCredential({ ...options, clientId });
  return new identity.AzureCliCredential({ tenantId });
}

// The token is fetched for every renewal, because a roll can outlast it.
export async function oidcToken(settings: Settings): Promise<string> {
  const { oidcToken: given, oidcTokenFilePath, oidcRequestUrl, oidcRequestToken } = settings;
  if (given) return given;
  if (oidcTokenFilePath) return (await readFile(oidcTokenFilePath, "utf8")).trim();
  const remedy = "Give the job the permission id-token: write, or set ARM_OIDC_TOKEN_FILE_PATH";
  if (!oidcRequestUrl || !oidcRequestToken) throw new Failure("sign-in", "OIDC is on, but there is no token.", remedy);
  const url = new URL(oidcRequestUrl);
  url.searchParams.set("audience", settings.oidcAudience ?? "api://AzureADTokenExchange");
  const response = await fetch(url, {
    headers: { authorization: `Bearer ${oidcRequestToken}` },
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok)
    throw new Failure("sign-in", `The pipeline answered ${response.status} when asked for a token.`, remedy);
  return ((await response.json()) as { value: string }).value;
}
