import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { API_VERSIONS } from "../arm/api-versions";
import { ArmError, badRequest, unknownRoute } from "../arm/errors";
import type { Cloud } from "../arm/resource";
import { bearerToken, sendJson, urlOf } from "../http";
import { mayUseData } from "../identity/access";
import { LOGIN_HOST, type Principal, TENANT_ID } from "../tenant";
import { getSecret, listSecrets, setSecret } from "./secrets";
import { Vault } from "./vault";

/** A client first asks without a token or a body, and learns from this where to sign in. */
const CHALLENGE = `Bearer authorization="https://${LOGIN_HOST}/${TENANT_ID}", resource="https://vault.azure.net"`;

/** The data plane of every vault. It checks access, and writes requests to the journal. */
export async function serveVault(cloud: Cloud, message: IncomingMessage, response: ServerResponse): Promise<void> {
  const { hostname, pathname } = urlOf(message);
  const facts = { method: message.method ?? "GET", path: `//${hostname}${pathname}`, caller: "anonymous" };
  const vault = cloud.store.all(Vault).find(({ host }) => host === hostname);
  if (!vault) {
    // On Azure the name would not resolve, so there is no HTTP answer to give.
    cloud.journal.request({ ...facts, status: 0 }, "no such key vault");
    message.socket.destroy();
    return;
  }
  try {
    const principal = authenticate(cloud, message);
    facts.caller = principal.name;
    const body = await route(cloud, vault, principal, message);
    cloud.journal.request({ ...facts, status: 200 });
    sendJson(response, { status: 200, body });
  } catch (thrown) {
    const error = ArmError.from(thrown);
    // Every client starts with a request that has no token, so that refusal is not worth a line in the log.
    const refusal = bearerToken(message) && `${error.code} ${error.message}`;
    cloud.journal.request({ ...facts, status: error.status }, refusal);
    sendJson(response, error.reply);
  }
}

function authenticate({ tokens }: Cloud, message: IncomingMessage): Principal {
  try {
    return tokens.verify(bearerToken(message), "vault");
  } catch (thrown) {
    const headers = { "www-authenticate": CHALLENGE };
    throw new ArmError(401, "Unauthorized", ArmError.from(thrown).message, { headers });
  }
}

async function route(cloud: Cloud, vault: Vault, principal: Principal, message: IncomingMessage): Promise<object> {
  const { pathname, searchParams } = urlOf(message);
  const apiVersion = searchParams.get("api-version");
  if (!API_VERSIONS.secrets.some((each) => each === apiVersion)) {
    throw badRequest("BadParameter", `The specified version (${apiVersion}) is not recognized.`);
  }
  const [, collection, name, version, ...rest] = pathname.replace(/\/$/, "").split("/");
  const demand = (verb: string): void => {
    const action = `Microsoft.KeyVault/vaults/secrets/${verb}/action`;
    const scope = name ? `${vault.id}/secrets/${name}` : vault.id;
    if (mayUseData(cloud.store, principal, action, scope)) return;
    const reason = `Caller is not authorized to perform action on resource. Action: '${action}' Resource: '${scope}'`;
    throw new ArmError(403, "Forbidden", reason);
  };
  const method = message.method ?? "GET";
  if (collection !== "secrets" || rest.length > 0) throw unknownRoute(method, pathname);
  if (method === "GET") {
    demand(name ? "getSecret" : "readMetadata");
    return name ? getSecret(vault, name, version) : listSecrets(vault, searchParams);
  }
  if (method !== "PUT" || !name || version) throw unknownRoute(method, pathname);
  demand("setSecret");
  return setSecret(vault, name, await text(message), cloud.now());
}
