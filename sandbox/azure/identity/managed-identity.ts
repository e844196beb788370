import type { IncomingMessage } from "node:http";
import { groupIdOf, nameOf, sameId, subscriptionOf } from "../arm/ids";
import type { ResourceStore } from "../arm/resource";
import { Computer } from "../compute/computer";
import { urlOf, type Reply } from "../http";
import { NODE_MANAGER, TENANT_ID, type Principal } from "../tenant";
import { oauthError } from "./oauth-error";
import type { Tokens } from "./tokens";
import { UserIdentity } from "./user-identity";

const IDENTITY_HEADER = "sandbox";

/** What a machine may ask about itself. It is known by its source address. */
export function serveManagedIdentity(message: IncomingMessage, store: ResourceStore, tokens: Tokens): Reply {
  const source = message.socket.remoteAddress?.replace(/^::ffff:/, "");
  const computer = store.all(Computer).find(({ address }) => address === source);
  if (!computer) return oauthError(403, "unknown_machine", `No machine has the address ${source}.`);
  const { pathname, searchParams } = urlOf(message);
  if (pathname === "/identity/node-manager.json") return { status: 200, body: nodeManagerConfig(computer) };
  if (pathname !== "/identity/token") return oauthError(404, "invalid_request", `Nothing is served at ${pathname}.`);

  const resource = searchParams.get("resource");
  if (message.headers["x-identity-header"] !== IDENTITY_HEADER || !resource) {
    return oauthError(400, "invalid_request", "X-IDENTITY-HEADER and a resource are required.");
  }
  const principal = chooseIdentity(store, computer, searchParams);
  if (!principal) return oauthError(400, "invalid_request", `Identity not found on ${computer.hostName}.`);
  const { token, expiresOn } = tokens.issue(principal, resource);
  const grant = { access_token: token, expires_on: String(expiresOn), token_type: "Bearer" };
  return { status: 200, body: { ...grant, resource, client_id: principal.clientId } };
}

function chooseIdentity(store: ResourceStore, computer: Computer, query: URLSearchParams): Principal | undefined {
  const clientId = query.get("client_id");
  const resourceId = query.get("mi_res_id");
  if (clientId === NODE_MANAGER.clientId) return NODE_MANAGER;
  const matching = computer.identityIds
    .flatMap((id) => store.find(UserIdentity, id) ?? [])
    .filter(
      ({ id, principal }) => sameId(principal.clientId, clientId ?? principal.clientId) && sameId(id, resourceId ?? id),
    );
  return matching.length === 1 ? matching[0]?.principal : undefined;
}

function nodeManagerConfig(computer: Computer): unknown {
  return {
    cloud: "AzurePublicCloud",
    tenantId: TENANT_ID,
    subscriptionId: subscriptionOf(computer.id),
    resourceGroup: nameOf(groupIdOf(computer.id) ?? ""),
    location: computer.body.location,
    vmType: "vmss",
    useManagedIdentityExtension: true,
    userAssignedIdentityID: NODE_MANAGER.clientId,
    useInstanceMetadata: false,
  };
}
