import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { Container } from "../../../../hooks/clients/azure/blob-container";
import { BlobIssuerStore } from "../../../../hooks/clients/azure/issuer-store";
import { Azurite } from "../../../../sandbox/azure/storage/azurite";
import { GROUP, location } from "../../../sandbox/azure/bodies";
import { field } from "../../../sandbox/azure/test-azure";
import { connected } from "./connected";

const ACCOUNT = `${GROUP}/providers/Microsoft.Storage/storageAccounts/oidc`;
const CONTAINER = `${ACCOUNT}/blobServices/default/containers/issuer`;

/** What the local Azure lets in is noted in `reached`, in the place of Azurite. */
async function withAccount(t) {
  const { azure, arm } = await connected(t);
  const reached = [];
  const server = createServer((incoming, response) => {
    reached.push(`${incoming.resume().method} ${incoming.url.replace(/^\/\w+/, "")}`);
    response.writeHead(incoming.method === "PUT" ? 201 : 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  t.mock.method(Azurite.prototype, "port", async () => server.address().port);
  for (const name of ["empty", "createContainer"]) t.mock.method(Azurite.prototype, name, async () => undefined);
  const create = (allowBlobPublicAccess) =>
    azure.put(ACCOUNT, {
      location,
      kind: "StorageV2",
      sku: { name: "Standard_LRS" },
      properties: { allowBlobPublicAccess },
    });
  return { azure, reached, create, store: new BlobIssuerStore(new Container(arm, ACCOUNT, "issuer")) };
}

test("the documents are written in their order, unless the account is gone", async (t) => {
  const { reached, create, store } = await withAccount(t);
  assert.equal(await store.publish({ a: {} }), false);
  await create(true);
  assert.equal(await store.publish({ "openid/v1/jwks": {}, ".well-known/openid-configuration": {} }), true);
  assert.deepEqual(reached, ["PUT /issuer/openid/v1/jwks", "PUT /issuer/.well-known/openid-configuration"]);
});

test("without signing in, only a blob of a public container in a public account can be read", async (t) => {
  const { azure, create } = await withAccount(t);
  const statusOf = async (method, path) => {
    const headers = { host: "oidc.blob.core.windows.net" };
    const sent = request({ host: "127.0.0.1", port: azure.port, agent: false, method, path, headers }).end();
    return (await once(sent, "response"))[0].resume().statusCode;
  };
  const makePublic = { properties: { publicAccess: "Blob" } };
  await create(false);
  assert.equal(field(await azure.http("PUT", CONTAINER, makePublic), "error.code"), "PublicAccessNotPermitted");
  await create(true);
  await azure.put(CONTAINER, {});
  assert.equal(await statusOf("GET", "/issuer/a"), 404);
  await azure.put(CONTAINER, makePublic);
  const asked = [
    ["GET", "/issuer/a"],
    ["PUT", "/issuer/a"],
    ["GET", "/issuer?restype=container&comp=list"],
  ];
  assert.deepEqual(await Promise.all(asked.map(([method, path]) => statusOf(method, path))), [200, 404, 404]);
  await create(false);
  assert.equal(await statusOf("GET", "/issuer/a"), 409);
});
