import { request, type IncomingMessage, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { ArmError } from "../arm/errors";
import type { Cloud } from "../arm/resource";
import { bearerToken, urlOf } from "../http";
import { mayUseBlobs } from "../identity/access";
import { BLOB_SUFFIX, OWNER } from "../tenant";
import { BlobContainer, PUBLIC_ACCESS_REFUSED, StorageAccount } from "./account";
import { isSignedFor, SIGNATURE_PARAMETERS } from "./sas";
import { sharedKeyAuthorization, type SignedRequest } from "./shared-key";

/** Checks a blob request as its account would, then signs it anew for the Azurite account that holds the data. */
export async function serveBlob(cloud: Cloud, message: IncomingMessage, response: ServerResponse): Promise<void> {
  const incoming = { method: message.method ?? "GET", url: urlOf(message), headers: message.headers };
  const { method, url } = incoming;
  const facts = {
    method,
    path: `//${url.hostname}${url.pathname}`,
    caller: "anonymous",
    bytes: Number(incoming.headers["content-length"] ?? 0),
  };
  const account = cloud.store.all(StorageAccount).find(({ name }) => `${name}${BLOB_SUFFIX}` === url.hostname);
  if (!account) {
    // On Azure the name would not resolve, so there is no HTTP answer to give.
    cloud.journal.request({ ...facts, status: 0 }, "no such storage account");
    message.socket.destroy();
    return;
  }
  try {
    const token = bearerToken(message);
    const principal = token === undefined ? undefined : cloud.tokens.verify(token, "storage");
    facts.caller = principal?.name ?? (message.headers.authorization ? OWNER.name : facts.caller);
    const containerId = `${account.id}/blobServices/default/containers/${url.pathname.split("/")[1]}`;
    if (url.searchParams.has("sig")) takeSasUrl(account, incoming);
    else if (!message.headers.authorization)
      requirePublicBlob(account, cloud.store.find(BlobContainer, containerId), incoming);
    else if (!principal) requireSharedKey(account, incoming);
    else if (!mayUseBlobs(cloud.store, principal, method, containerId)) {
      const reason = "This request is not authorized to perform this operation using this permission.";
      throw new ArmError(403, "AuthorizationPermissionMismatch", reason);
    }
  } catch (thrown) {
    const error = ArmError.from(thrown);
    cloud.journal.request({ ...facts, status: error.status }, `${error.code} ${error.message}`);
    sendStorageError(response, error);
    return;
  }
  const answer = await forward(cloud, account.slot, incoming, message);
  const status = answer.statusCode ?? 500;
  cloud.journal.request({ ...facts, status }, answer.headers["x-ms-error-code"]?.toString());
  response.writeHead(status, answer.headers);
  await pipeline(answer, response);
}

function takeSasUrl(account: StorageAccount, incoming: SignedRequest): void {
  if (!account.keys.some((key) => isSignedFor(incoming, account.name, key, Date.now()))) {
    throw new ArmError(403, "AuthenticationFailed", "The SAS token is not correct, or has expired.");
  }
  // Azurite's account has another key.
  for (const name of SIGNATURE_PARAMETERS) incoming.url.searchParams.delete(name);
}

/** At the access level Blob, anyone may read a blob whose name they know. */
function requirePublicBlob(
  account: StorageAccount,
  container: BlobContainer | undefined,
  { method, url, headers }: SignedRequest,
): void {
  const { allowBlobPublicAccess } = account.body.properties;
  const readsBlob = ["GET", "HEAD"].includes(method) && /^\/[^/]+\/./.test(url.pathname);
  if (allowBlobPublicAccess && container?.body.properties.publicAccess === "Blob" && readsBlob) return;
  // From this version on, Azure asks the caller to sign in.
  if (String(headers["x-ms-version"] ?? "") >= "2019-12-12")
    throw new ArmError(401, "NoAuthenticationInformation", "The request carries no credentials.");
  if (!allowBlobPublicAccess) throw PUBLIC_ACCESS_REFUSED;
  throw new ArmError(404, "ResourceNotFound", "The specified resource does not exist.");
}

function requireSharedKey(account: StorageAccount, incoming: SignedRequest): void {
  const given = incoming.headers.authorization;
  if (account.body.properties.allowSharedKeyAccess === false) {
    throw new ArmError(403, "KeyBasedAuthenticationNotPermitted", "This account does not permit keys.");
  }
  if (!account.keys.some((key) => sharedKeyAuthorization(incoming, account.name, key) === given)) {
    throw new ArmError(403, "AuthenticationFailed", "The request's signature is not correct.");
  }
}

async function forward(
  cloud: Cloud,
  slot: string,
  incoming: SignedRequest,
  body: IncomingMessage,
): Promise<IncomingMessage> {
  const { method } = incoming;
  const url = new URL(
    `http://127.0.0.1:${await cloud.azurite.port()}/${slot}${incoming.url.pathname}${incoming.url.search}`,
  );
  const headers = { ...incoming.headers, host: url.host };
  // A request with a SAS URL needs no date, and this server has already asked for the body.
  Object.assign(headers, { "x-ms-date": incoming.headers["x-ms-date"] ?? new Date().toUTCString() });
  delete headers.expect;
  headers.authorization = sharedKeyAuthorization({ method, url, headers }, slot, cloud.azurite.key);
  return new Promise((resolve, reject) => {
    // A connection of its own, since Azurite may close an idle one just as it is used again.
    const outgoing = request(url, { method, headers, agent: false }, resolve).on("error", reject);
    pipeline(body, outgoing).catch(reject);
  });
}

function sendStorageError(response: ServerResponse, { status, code, message }: ArmError): void {
  response.writeHead(status, { "content-type": "application/xml", "x-ms-error-code": code });
  response.end(
    `<?xml version="1.0" encoding="utf-8"?><Error><Code>${code}</Code><Message>${message}</Message></Error>`,
  );
}
