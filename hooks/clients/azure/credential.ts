// Hooks sign in from the provider's own settings, in the provider's order, so that both act as one identity.
import { readFile } from "node:fs/promises";
import { createDefaultHttpClient, createHttpHeaders, createPipelineRequest } from "@azure/core-rest-pipeline";
import * as identity from "@azure/identity";
import { CLOUDS } from "../../../model/azure/clouds";
import {
  expiryOf,
  methodOf,
  PROVIDER_KEYS,
  type SignIn,
  signInConfigured,
  signInFrom,
} from "../../../model/config/sign-in";
import { HOOK_VARIABLES, type HookTarget, type SignInSettings } from "../../../model/stored/hook-protocol";
import { nameIn, revealed, type StackState } from "../../../model/stored/stack-state";
import { MINUTE, SECOND } from "../../../model/util/time";
import { withDeadline } from "../../support/deadline";
import { asFailure, Failure } from "../../support/failure";
import { escVariablesOf } from "../esc";
import { agentFor } from "../proxy";
import { outputOfPulumi } from "../pulumi";
import { asPem } from "./client-certificate";

const SIGN_IN_LIMIT = 2 * MINUTE;

/** This is shorter, so that a child process is ended before the sign-in is given up. */
const CHILD_LIMIT = 90 * SECOND;

export function credentialFor(target: HookTarget, environment: NodeJS.ProcessEnv): identity.TokenCredential {
  const { signIn, cloud, subscriptionId, stack } = target;
  const read = async (variables: NodeJS.ProcessEnv): Promise<SignIn> => {
    const given = environment[HOOK_VARIABLES.signIn];
    const configured = given ? (JSON.parse(given) as SignIn) : await readSettings(signIn);
    return signInFrom({ ...configured, subscriptionId }, variables);
  };
  const readAgain = async (): Promise<SignIn> => read({ ...environment, ...(await escVariablesOf(stack)) });
  let chosen: identity.TokenCredential | undefined;
  let choosing: Promise<identity.TokenCredential> | undefined;
  const choose = async (): Promise<identity.TokenCredential> =>
    (chosen = await credentialFrom(await read(environment), { authorityHost: CLOUDS[cloud].authority }, readAgain));
  return {
    getToken: (scopes, options) =>
      withDeadline(SIGN_IN_LIMIT, async (abortSignal) => {
        const credential = chosen ?? (await (choosing ??= choose().finally(() => (choosing = undefined))));
        return credential.getToken(scopes, { ...options, abortSignal });
      }).catch((thrown: unknown) => {
        if (thrown instanceof Failure) throw thrown;
        const how =
          chosen instanceof identity.AzureCliCredential ? " with the Azure CLI, as nothing else is configured," : "";
        throw new Failure("sign-in", `Signing in to Azure${how} failed: ${asFailure(thrown).message}`);
      }),
  };
}

async function readSettings({ configOf: stack, provider, ...plain }: SignInSettings): Promise<SignIn> {
  if (!stack) return plain;
  const [source, command] = provider ? ["state", ["stack", "export"]] : ["config", ["config", "--json"]];
  const output = await outputOfPulumi([...command, "--show-secrets", `--stack=${stack}`], {
    within: CHILD_LIMIT,
  }).catch((thrown: unknown) => {
    const cause = `The stack's ${source} says how to sign in, and could not be read. ${asFailure(thrown).message}`;
    throw new Failure("sign-in", cause, "Put pulumi on the PATH, and any passphrase in PULUMI_CONFIG_PASSPHRASE");
  });
  if (!provider) {
    const config = JSON.parse(output) as Record<string, { value?: string } | undefined>;
    return signInConfigured((key) => config[key]?.value);
  }
  // A rename of the stack or the project changes the start of each URN.
  const ending = (urn: string): string => urn.split("::").slice(2).join("::");
  const { resources = [] } = (JSON.parse(output) as StackState).deployment;
  const inputs = resources.find((each) => ending(each.urn) === ending(provider) && !each.delete)?.inputs;
  if (!inputs)
    throw new Failure("sign-in", `The stack's state lacks the provider ${nameIn(provider)}.`, "Run pulumi up");
  return Object.fromEntries(PROVIDER_KEYS.map((key) => [key, revealed(inputs[key])]));
}

/** `readAgain` gives the settings as they are now, for when a given OIDC token has expired. */
export async function credentialFrom(
  settings: SignIn,
  common: identity.TokenCredentialOptions,
  readAgain: () => Promise<SignIn>,
): Promise<identity.TokenCredential> {
  const { tenantId, clientId, clientSecret = "", clientCertificatePath = "" } = settings;
  const options = { ...common, disableInstanceDiscovery: settings.disableInstanceDiscovery === "true" };
  const principal = (): [string, string] => {
    if (tenantId && clientId) return [tenantId, clientId];
    throw new Failure(
      "sign-in",
      "Signing in as a service principal needs both a tenant id and a client id.",
      "Set ARM_TENANT_ID and ARM_CLIENT_ID",
    );
  };
  switch (methodOf(settings)) {
    case "default-chain":
      return new identity.DefaultAzureCredential({ ...options, tenantId, processTimeoutInMs: CHILD_LIMIT });
    case "certificate": {
      const certificate = await asPem(clientCertificatePath, settings.clientCertificatePassword);
      return new identity.ClientCertificateCredential(...principal(), { certificate }, options);
    }
    case "secret":
      return new identity.ClientSecretCredential(...principal(), clientSecret, options);
    case "oidc":
      return new identity.ClientAssertionCredential(...principal(), () => oidcToken(settings, readAgain), options);
    case "managed-identity":
      return new identity.ManagedIdentityCredential({ ...options, clientId });
    case "azure-cli":
      // The subscription picks the account among those that are signed in. The CLI refuses a tenant beside it.
      return new identity.AzureCliCredential({
        subscription: settings.subscriptionId,
        processTimeoutInMs: CHILD_LIMIT,
      });
  }
}

// The token is fetched for every renewal, because a roll can outlast it.
export async function oidcToken(settings: SignIn, readAgain: () => Promise<SignIn>): Promise<string> {
  const { oidcToken: given, oidcTokenFilePath, oidcRequestUrl, oidcRequestToken } = settings;
  if (given) return unexpired(given, readAgain);
  if (oidcTokenFilePath) return (await readFile(oidcTokenFilePath, "utf8")).trim();
  const remedy = "Give the job the permission id-token: write, or set ARM_OIDC_TOKEN_FILE_PATH";
  if (!oidcRequestUrl || !oidcRequestToken) throw new Failure("sign-in", "OIDC is on, but there is no token.", remedy);
  const url = new URL(oidcRequestUrl);
  url.searchParams.set("audience", settings.oidcAudience ?? "api://AzureADTokenExchange");
  const { status, bodyAsText } = await createDefaultHttpClient().sendRequest(
    Object.assign(
      createPipelineRequest({
        url: url.href,
        headers: createHttpHeaders({ authorization: `Bearer ${oidcRequestToken}` }),
        abortSignal: AbortSignal.timeout(30 * SECOND),
        allowInsecureConnection: true,
      }),
      url.protocol === "https:" && { agent: agentFor(url.href) },
    ),
  );
  if (status >= 300) throw new Failure("sign-in", `The pipeline answered ${status} when asked for a token.`, remedy);
  return (JSON.parse(bodyAsText ?? "") as { value: string }).value;
}

/** Pulumi ESC issues a new token each time that an environment is opened. */
async function unexpired(token: string, readAgain: () => Promise<SignIn>): Promise<string> {
  const lasts = (candidate: string, time: number): boolean => (expiryOf(candidate) ?? Infinity) > Date.now() + time;
  if (lasts(token, MINUTE)) return token;
  const { oidcToken: newest = token } = await readAgain();
  if (lasts(newest, 0)) return newest;
  throw new Failure(
    "sign-in",
    "The OIDC token in ARM_OIDC_TOKEN or azure-native:oidcToken has expired, and Baton cannot get another.",
    "Give a new token, or an OIDC request URL",
  );
}
