import { createHmac, randomBytes } from "node:crypto";
import { ArmError } from "../arm/errors";
import { TENANT_ID, type Principal } from "../tenant";

export const TOKEN_LIFETIME_SECONDS = 3600;

const AUDIENCES = {
  management: /^https:\/\/management\.(azure\.com|core\.windows\.net)\/*$/,
  storage: /^https:\/\/(storage\.azure\.com|\w+\.blob\.core\.windows\.net)\/*$/,
  vault: /^https:\/\/vault\.azure\.net\/*$/,
};

interface Claims {
  aud: string;
  exp: number;
  name: string;
  appid: string;
  oid: string;
}

/** Issues and checks the tenant's access tokens. */
export class Tokens {
  private readonly key = randomBytes(32);

  constructor(private readonly now: () => number) {}

  issue(
    principal: Principal,
    audience: string,
    seconds = TOKEN_LIFETIME_SECONDS,
  ): { token: string; expiresOn: number } {
    const iat = Math.floor(this.now() / 1000);
    const exp = iat + seconds;
    const claims: Claims = {
      aud: audience,
      exp,
      name: principal.name,
      appid: principal.clientId,
      oid: principal.objectId,
    };
    const payload = { ...claims, iat, nbf: iat, tid: TENANT_ID, iss: `https://sts.windows.net/${TENANT_ID}/` };
    const content = [{ alg: "HS256", typ: "JWT" }, payload]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return { token: `${content}.${this.sign(content)}`, expiresOn: exp };
  }

  verify(token: string | undefined, service: keyof typeof AUDIENCES): Principal {
    if (!token) throw new ArmError(401, "AuthenticationFailed", "The Authorization header is missing.");
    const [header, payload = "", signature] = token.split(".");
    if (signature !== this.sign(`${header}.${payload}`)) {
      throw new ArmError(401, "InvalidAuthenticationToken", "The access token is invalid.");
    }
    const claims = JSON.parse(Buffer.from(payload, "base64url").toString()) as Claims;
    if (claims.exp * 1000 <= this.now()) {
      throw new ArmError(401, "ExpiredAuthenticationToken", "The access token has expired.");
    }
    if (!AUDIENCES[service].test(claims.aud)) {
      throw new ArmError(401, "InvalidAuthenticationTokenAudience", `The access token is for '${claims.aud}'.`);
    }
    return { name: claims.name, clientId: claims.appid, objectId: claims.oid };
  }

  private sign(content: string): string {
    return createHmac("sha256", this.key).update(content).digest("base64url");
  }
}
