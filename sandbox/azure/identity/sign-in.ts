import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { Cloud } from "../arm/resource";
import { urlOf, type Reply } from "../http";
import { LOGIN_HOST, OWNER, PIPELINE, TENANT_ID } from "../tenant";
import { oauthError } from "./oauth-error";

const AUTHORITY = `https://${LOGIN_HOST}/${TENANT_ID}`;

const INSTANCE_DISCOVERY = {
  tenant_discovery_endpoint: `${AUTHORITY}/v2.0/.well-known/openid-configuration`,
  "api-version": "1.1",
  metadata: [{ preferred_network: LOGIN_HOST, preferred_cache: LOGIN_HOST, aliases: [LOGIN_HOST] }],
};

const OPENID_CONFIGURATION = {
  issuer: `${AUTHORITY}/v2.0`,
  authorization_endpoint: `${AUTHORITY}/oauth2/v2.0/authorize`,
  token_endpoint: `${AUTHORITY}/oauth2/v2.0/token`,
  end_session_endpoint: `${AUTHORITY}/oauth2/v2.0/logout`,
  jwks_uri: `${AUTHORITY}/discovery/v2.0/keys`,
};

/** Entra ID, as far as a service principal with a secret needs it. */
export async function serveSignIn(message: IncomingMessage, cloud: Cloud, clientSecret: string): Promise<Reply> {
  const path = urlOf(message).pathname;
  switch (`${message.method} ${path}`) {
    case "GET /common/discovery/instance":
      return { status: 200, body: INSTANCE_DISCOVERY };
    case `GET /${TENANT_ID}/v2.0/.well-known/openid-configuration`:
      return { status: 200, body: OPENID_CONFIGURATION };
    case `POST /${TENANT_ID}/oauth2/v2.0/token`:
      return grantToken(new URLSearchParams(await text(message)), cloud, clientSecret);
    default:
      return oauthError(400, "invalid_request", `AADSTS90002: No such tenant or endpoint: ${path}.`);
  }
}

function grantToken(form: URLSearchParams, { tokens, faults }: Cloud, clientSecret: string): Reply {
  if (form.get("grant_type") !== "client_credentials") {
    return oauthError(400, "unsupported_grant_type", "AADSTS70003: Only client credentials are granted.");
  }
  const principal = [OWNER, PIPELINE].find(({ clientId }) => clientId === form.get("client_id"));
  if (!principal) {
    return oauthError(400, "unauthorized_client", "AADSTS700016: The application was not found in the directory.");
  }
  if (form.get("client_secret") !== clientSecret) {
    return oauthError(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.");
  }
  const audience = /(\S+)\/\.default/.exec(form.get("scope") ?? "")?.[1];
  if (!audience) return oauthError(400, "invalid_scope", "AADSTS1002012: The scope must end in /.default.");
  const { token } = tokens.issue(principal, audience, faults.tokenSeconds);
  return { status: 200, body: { token_type: "Bearer", expires_in: faults.tokenSeconds, access_token: token } };
}
