// What Entra ID, or anyone else, fetches to verify a service account token.
import { createPublicKey } from "node:crypto";
import { kidOf, type ServiceAccountKey } from "../stored/keys";

const KEY_SET = "openid/v1/jwks";
const ALGORITHM = "RS256";

/** By their paths below the issuer. The key set comes first, so that the discovery document never leads to nothing. */
export function issuerDocuments(issuerUrl: string, keys: readonly ServiceAccountKey[]): Record<string, object> {
  return {
    [KEY_SET]: { keys: keys.map(webKeyOf) },
    ".well-known/openid-configuration": {
      issuer: issuerUrl,
      jwks_uri: `${issuerUrl}/${KEY_SET}`,
      response_types_supported: ["id_token"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: [ALGORITHM],
    },
  };
}

function webKeyOf({ publicKey }: ServiceAccountKey): object {
  const { kty, n, e } = createPublicKey(publicKey).export({ format: "jwk" });
  return { use: "sig", kty, kid: kidOf({ publicKey }), alg: ALGORITHM, n, e };
}
