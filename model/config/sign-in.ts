// How the azure-native provider signs in. Hooks do the same, so that both act as one identity.
import { SIGN_IN_KEYS } from "../stored/hook-protocol";
import { type Finding, warning } from "../util/finding";
import { describeDuration } from "../util/time";

export const PROVIDER_KEYS = [...SIGN_IN_KEYS, "tenantId", "clientId", "subscriptionId", "oidcAudience"] as const;

export type SignIn = Partial<Record<(typeof PROVIDER_KEYS)[number], string>>;

export type SignInMethod = "default-chain" | "certificate" | "secret" | "oidc" | "managed-identity" | "azure-cli";

/** The stack's config takes precedence over the environment. */
export function signInFrom(configured: SignIn, environment: Readonly<Record<string, string | undefined>>): SignIn {
  const ofGitHub: SignIn = {
    oidcRequestUrl: environment.ACTIONS_ID_TOKEN_REQUEST_URL,
    oidcRequestToken: environment.ACTIONS_ID_TOKEN_REQUEST_TOKEN,
  };
  const variableOf = (key: string): string => `ARM_${key.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
  return Object.fromEntries(
    PROVIDER_KEYS.map((key) => [key, configured[key] || environment[variableOf(key)] || ofGitHub[key]]),
  );
}

/** Picks the provider's keys from a stack's config. */
export function signInConfigured(valueOf: (key: string) => string | undefined): SignIn {
  return Object.fromEntries(PROVIDER_KEYS.map((key) => [key, valueOf(`azure-native:${key}`)]));
}

export function methodOf(signIn: SignIn): SignInMethod {
  if (signIn.useDefaultAzureCredential === "true") return "default-chain";
  if (signIn.clientCertificatePath) return "certificate";
  if (signIn.clientSecret) return "secret";
  if (signIn.useOidc === "true") return "oidc";
  return signIn.useMsi === "true" ? "managed-identity" : "azure-cli";
}

/** Empty if the token is not a JWT. */
export function claimsOf(token: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) };
  } catch {
    return {};
  }
}

/** Undefined if the token is not a JWT with an expiry. Entra ID then gives the verdict. */
export function expiryOf(token: string): number | undefined {
  const { exp } = claimsOf(token);
  return typeof exp === "number" ? exp * 1000 : undefined;
}

/** An update's estimate leaves out slow drains, so the token should last this many times as long. */
const MARGIN = 2;

/** `token` is the OIDC token that the provider read at its start. It never reads another. */
export function tokenTooShort(token: string, duration: number, now: number): Finding[] {
  const left = (expiryOf(token) ?? Infinity) - now;
  if (duration === 0 || left >= MARGIN * duration) return [];
  const message =
    `The OIDC token ${left > 0 ? `expires in ${describeDuration(left)}` : "has expired"}, and this update takes about ` +
    `${describeDuration(duration)}. The azure-native provider reads a given token or token file only once, so the ` +
    "update may stop part of the way. A rerun goes on from there. To avoid that, sign in with an OIDC request URL, a " +
    "managed identity or a client certificate.";
  return [warning("token-expiry", "azure-native:useOidc", message)];
}
