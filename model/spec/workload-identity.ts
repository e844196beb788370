// The public issuer of service account tokens. An API server refuses a token from an issuer that it does not know, so
// all of them trust this one before any signs with it.
import { type CloudName, CLOUDS } from "../azure/clouds";
import { type ClusterAddress, ISSUER_CONTAINER, issuerAccountNameOf } from "./names";

/**
 * An issuer that has signed is "retired" once workload identity is off, and stays trusted, because its tokens may have
 * any lifetime. That gives nobody a way in: an API server checks a token against its own keys, never the published ones.
 */
export type IssuerUse = "trusted" | "signing" | "retired";

/** The use in the next update. `isEverywhere` says whether every API server has the present one. */
export function nextIssuerUse(
  isEnabled: boolean,
  use: IssuerUse | undefined,
  isEverywhere: boolean,
): IssuerUse | undefined {
  const hasSigned = use === "signing" || use === "retired";
  if (!isEnabled) return hasSigned ? "retired" : undefined;
  return hasSigned || (use === "trusted" && isEverywhere) ? "signing" : "trusted";
}

/** What an API server does with the issuer. It need not be replaced unless this changes. */
export function effectOfUse(use: IssuerUse | undefined): Exclude<IssuerUse, "retired"> | undefined {
  return use === "retired" ? "trusted" : use;
}

export function issuerUrlOf(target: ClusterAddress & { readonly cloud: CloudName }): string {
  return `https://${issuerAccountNameOf(target)}.${CLOUDS[target.cloud].blobDomain}/${ISSUER_CONTAINER}`;
}

/** Whether it is the public issuer of some cluster. */
export function isPublicIssuer(url: string): boolean {
  return /^https:\/\/oidc[0-9a-f]{20}\.blob\./.test(url);
}
