import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { PIPELINE } from "../../../sandbox/azure/tenant";
import { assignRole, defineRole } from "../../support/narrow-roles";
import { GROUP, location, NETWORK, vm, VNET, vnetBody } from "./bodies";
import { field, TestAzure } from "./test-azure";

const IDENTITY = `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/masters`;
const READER = "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7";
const bearer = (token: unknown): object => ({ authorization: `Bearer ${token}` });

test("a token needs the secret, the right audience, and to be fresh", async (t) => {
  const azure = await TestAzure.start(t);
  const codeWith = async (token: unknown): Promise<unknown> =>
    field(await azure.http("GET", GROUP, undefined, bearer(token)), "error.code");
  assert.equal((await azure.signIn("https://management.azure.com/.default", "wrong")).status, 401);
  assert.equal(await codeWith("a.b.c"), "InvalidAuthenticationToken");
  const forStorage = field(await azure.signIn("https://storage.azure.com/.default"), "access_token");
  assert.equal(await codeWith(forStorage), "InvalidAuthenticationTokenAudience");
  assert.equal(await codeWith(azure.token), undefined);
  azure.time += 3_600_000;
  assert.equal(await codeWith(azure.token), "ExpiredAuthenticationToken");
});

test("an unknown route, API version or property is refused and logged", async (t) => {
  const azure = await TestAzure.start(t);
  assert.equal(await azure.refusal("GET", `${NETWORK}/azureFirewalls/wall`), "InvalidResourceType");
  const outdated = await azure.http("GET", `https://management.azure.com${VNET}?api-version=2015-01-01`);
  assert.equal(field(outdated, "error.code"), "InvalidApiVersionParameter");
  assert.equal(
    await azure.refusal("PUT", `${VNET}2`, vnetBody("10.1.0.0/16", { colour: "red" })),
    "InvalidRequestContent",
  );
  assert.match(azure.log.at(-1) ?? "", /refused PUT .*vnet2.*colour/);
  assert.equal(await azure.refusal("GET", VNET.replace("/rg/", "/none/")), "ResourceGroupNotFound");
  assert.equal(await azure.read(VNET.toUpperCase().replace("MICROSOFT.NETWORK", "Microsoft.Network"), "id"), VNET);
});

test("tags are merged, deleted and replaced without touching the rest", async (t) => {
  const azure = await TestAzure.start(t);
  const patch = async (operation: string, tags: object): Promise<unknown> => {
    await azure.arm("PATCH", `${VNET}/providers/Microsoft.Resources/tags/default`, { operation, properties: { tags } });
    return azure.read(VNET, "tags");
  };
  await patch("Merge", { a: "1", b: "2" });
  assert.deepEqual(await patch("Merge", { A: "3" }), { A: "3", b: "2" });
  assert.deepEqual(await patch("Delete", { a: "3", b: "other" }), { b: "2" });
  assert.deepEqual(await patch("Replace", { c: "4" }), { c: "4" });
  assert.deepEqual(await patch("Merge", { "a/b": "refused" }), { c: "4" });
});

test("injected errors and throttling end when they are used up or cleared", async (t) => {
  const azure = await TestAzure.start(t);
  const statuses = async (count: number): Promise<number[]> => {
    const all = [];
    while (all.length < count) all.push((await azure.http("GET", GROUP)).status);
    return all;
  };
  await azure.azure.control({ kind: "fault", fault: "errors", status: 500, count: 2 });
  assert.deepEqual(await statuses(3), [500, 500, 200]);
  await azure.azure.control({ kind: "fault", fault: "throttle" });
  assert.deepEqual(await statuses(5), [200, 200, 200, 429, 200]);
  await azure.azure.control({ kind: "fault", fault: "clear" });
  assert.deepEqual(await statuses(5), Array(5).fill(200));
});

test("a machine gets tokens only for its own identity, which may do what its roles allow", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.put(IDENTITY, { location });
  await azure.createVm("master", {
    ...vm("master"),
    identity: { type: "UserAssigned", userAssignedIdentities: { [IDENTITY]: {} } },
  });
  await azure.createVm("worker");
  const tokenFor = (source: string, clientId: unknown) => {
    azure.source = source;
    const path = `/identity/token?resource=https://management.azure.com/&client_id=${clientId}`;
    return azure.send({ path, headers: { "x-identity-header": "sandbox" } });
  };
  const clientId = await azure.read(IDENTITY, "properties.clientId");
  assert.equal((await tokenFor("10.0.0.5", clientId)).status, 400);
  const asMaster = bearer(field(await tokenFor("10.0.0.4", clientId), "access_token"));
  assert.equal((await azure.http("GET", VNET, undefined, asMaster)).status, 403);

  const assign = async (principalType?: string): Promise<unknown> => {
    const properties = {
      roleDefinitionId: READER,
      principalId: await azure.read(IDENTITY, "properties.principalId"),
      principalType,
    };
    return azure.refusal("PUT", `${GROUP}/providers/Microsoft.Authorization/roleAssignments/${randomUUID()}`, {
      properties,
    });
  };
  assert.deepEqual(
    [await assign(), await assign("ServicePrincipal"), await assign("ServicePrincipal")],
    ["PrincipalNotFound", undefined, "RoleAssignmentExists"],
  );
  assert.equal((await azure.http("GET", VNET, undefined, asMaster)).status, 200);
  assert.equal((await azure.http("DELETE", VNET, undefined, asMaster)).status, 403);

  const config = await azure.send({ path: "/identity/node-manager.json" });
  const asNodeManager = bearer(
    field(await tokenFor("10.0.0.5", field(config, "userAssignedIdentityID")), "access_token"),
  );
  assert.equal((await azure.http("GET", VNET, undefined, asNodeManager)).status, 200);
  assert.equal((await azure.http("DELETE", VNET, undefined, asNodeManager)).status, 403);
});

test("a custom role takes a right to define it, allows only its actions, and stays while it is assigned", async (t) => {
  const azure = await TestAzure.start(t);
  const asPipeline = bearer(
    field(await azure.signIn("https://management.azure.com/.default", undefined, PIPELINE.clientId), "access_token"),
  );
  const statusOf = async (...request) => (await azure.http(request[0], request[1], request[2], asPipeline)).status;
  const role = await defineRole(azure.azure, ["Microsoft.Network/virtualNetworks/delete"]);
  const assignment = await assignRole(azure.azure, PIPELINE.objectId, role, GROUP);
  const deletion = await azure.http("DELETE", VNET, undefined, asPipeline);
  assert.deepEqual(
    [deletion.status, await statusOf("GET", VNET), await statusOf("GET", deletion.headers.location)],
    [202, 403, 403],
  );

  const body = JSON.parse((await azure.http("GET", role)).body);
  assert.equal(
    await azure.refusal("PUT", role.replace(/[^/]+$/, randomUUID()), body),
    "RoleDefinitionWithSameNameExists",
  );
  for (const name of ["contributor", "accessAdministrator"] as const)
    await azure.grant(PIPELINE.objectId, name, role.split("/providers/")[0]);
  assert.equal(await statusOf("PUT", role, body), 403);
  assert.equal(await azure.refusal("DELETE", role), "RoleDefinitionHasAssignments");
  await azure.arm("DELETE", assignment);
  assert.equal(await azure.refusal("DELETE", role), undefined);
});

test("blobs need an account that exists, and a data role or its key", async (t) => {
  const azure = await TestAzure.start(t);
  const url = "https://records.blob.core.windows.net/baton/record.json";
  await assert.rejects(azure.http("GET", url), { code: "ECONNRESET" });
  await azure.put(`${GROUP}/providers/Microsoft.Storage/storageAccounts/records`, {
    location,
    kind: "StorageV2",
    sku: { name: "Standard_LRS" },
  });
  const token = field(await azure.signIn("https://storage.azure.com/.default"), "access_token");
  const codeWith = async (headers: object): Promise<unknown> =>
    (await azure.http("GET", url, undefined, headers)).headers["x-ms-error-code"];
  assert.equal(await codeWith(bearer(token)), "AuthorizationPermissionMismatch");
  assert.equal(await codeWith({ authorization: "SharedKey records:AAAA" }), "AuthenticationFailed");
});
