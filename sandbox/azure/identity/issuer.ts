import { generateKeyPairSync, type KeyPairKeyObjectResult, sign } from "node:crypto";
import type { Reply } from "../http";
import { ISSUER_HOST, TENANT_ID } from "../tenant";
import { oauthError } from "./oauth-error";

const ISSUER = `https://${ISSUER_HOST}/${TENANT_ID}/`;
const KEY_ID = "sandbox";

export interface Person {
  readonly audience: string;
  readonly objectId: string;
  readonly groups: readonly string[];
}

/** Entra ID's version 1 tokens for people, and what an API server needs to check them. */
export class Issuer {
  private pair?: KeyPairKeyObjectResult;

  private get keys(): KeyPairKeyObjectResult {
    return (this.pair ??= generateKeyPairSync("rsa", { modulusLength: 2048 }));
  }

  serve(path: string): Reply {
    if (path === `/${TENANT_ID}/.well-known/openid-configuration`)
      return {
        status: 200,
        body: { issuer: ISSUER, jwks_uri: `${ISSUER}keys`, id_token_signing_alg_values_supported: ["RS256"] },
      };
    if (path !== `/${TENANT_ID}/keys`)
      return oauthError(400, "invalid_tenant", `AADSTS90002: No such tenant: ${path}.`);
    return {
      status: 200,
      body: { keys: [{ ...this.keys.publicKey.export({ format: "jwk" }), kid: KEY_ID, use: "sig" }] },
    };
  }

  tokenFor({ audience, objectId, groups }: Person): string {
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: ISSUER,
      aud: audience,
      iat,
      exp: iat + 3600,
      sub: objectId,
      oid: objectId,
      tid: TENANT_ID,
      groups,
    };
    const content = [{ alg: "RS256", kid: KEY_ID }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${content}.${sign("sha256", Buffer.from(content), this.keys.privateKey).toString("base64url")}`;
  }
}
