import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { AzureNativeProvider } from "../../../sandbox/plugins/azure-native/provider";
import { applyDrift } from "../../../sandbox/plugins/azure-native/shapes";
import { PartialFailure, type Stored, type Subject } from "../../../sandbox/plugins/provider";
import type { Properties } from "../../../sandbox/plugins/values";
import { NETWORK, nicBody, vm } from "../azure/bodies";
import { TestAzure } from "../azure/test-azure";

const attempt = { preview: false, signal: new AbortController().signal };
const subjectOf = (type: string): Subject => ({ urn: "urn", type: `azure-native:${type}`, name: "thing" });
const table = subjectOf("network:RouteTable");
const machine = subjectOf("compute:VirtualMachine");

async function start(t: TestContext) {
  const azure = await TestAzure.start(t);
  const provider = new AzureNativeProvider(azure.transport, azure.azure.environment);
  const check = async (subject: Subject, news: object, olds: Properties = {}): Promise<Properties> =>
    (await provider.check(subject, olds, { resourceGroupName: "rg", ...news })).inputs;
  const create = async (subject: Subject, news: object): Promise<Stored> => {
    const inputs = await check(subject, news);
    return { inputs, ...(await provider.create(subject, inputs, attempt)) };
  };
  return { azure, provider, check, create };
}

test("a random name is kept, a child's has no suffix, and only a random one is replaced create-first", async (t) => {
  const { provider, check } = await start(t);
  const random = await check(table, {});
  assert.match(String(random.routeTableName), /^thing[0-9a-f]{8}$/);
  assert.equal(random.location, "westeurope");
  assert.deepEqual(await check(table, {}, random), random);
  assert.equal((await check(subjectOf("network:Subnet"), {})).subnetName, "thing");

  const named = await check(table, { routeTableName: "a" });
  assert.equal(provider.diff(table, random, { ...random, resourceGroupName: "other" }).deleteBeforeReplace, false);
  assert.equal(provider.diff(table, named, { ...named, routeTableName: "b" }).deleteBeforeReplace, true);
  assert.deepEqual(provider.diff(table, { ...named, tags: { "a.b": "1" } }, { ...named, tags: { "a.b": "2" } }), {
    changes: [{ property: "tags", path: 'tags["a.b"]', kind: "update" }],
    replaces: [],
    deleteBeforeReplace: false,
  });
});

test("unknown types and inputs are errors, and a resource that exists is not adopted", async (t) => {
  const { provider, create } = await start(t);
  await assert.rejects(provider.check(subjectOf("network:AzureFirewall"), {}, {}), /no resource type/);
  const { failures } = await provider.check(table, {}, { colour: "red" });
  assert.deepEqual(
    failures.map(({ property }) => property),
    ["colour", "resourceGroupName"],
  );
  await create(table, { routeTableName: "a" });
  await assert.rejects(create(table, { routeTableName: "a" }), /cannot create already existing resource/);
});

test("a refused PUT is a plain error, and a later failure a partial one", async (t) => {
  const { azure, create } = await start(t);
  const refused = await create(machine, vm("m")).catch((error: unknown) => error);
  assert.ok(!(refused instanceof PartialFailure));
  assert.match(String(refused), /Status=400 Code="InvalidResourceReference"/);
  await azure.put(`${NETWORK}/networkInterfaces/m`, nicBody());
  azure.hardware.onBoot = () => Promise.reject(new Error("no disk"));
  const partial = await create(machine, vm("m")).catch((error: unknown) => error);
  assert.ok(partial instanceof PartialFailure);
  assert.equal(partial.outputs.provisioningState, "Failed");
});

test("a child list that is left out is kept, and one that is given empty is not", async (t) => {
  const { azure, provider, create } = await start(t);
  const stored = await create(table, {});
  const routes = [{ name: "r", properties: { addressPrefix: "10.244.0.0/24", nextHopType: "None" } }];
  await azure.put(stored.id, { location: "westeurope", tags: { by: "other" }, properties: { routes } });
  assert.deepEqual((await provider.read(table, stored))?.inputs, { ...stored.inputs, tags: { by: "other" } });
  assert.equal(((await provider.update(table, stored, stored.inputs, attempt)).routes as unknown[]).length, 1);
  assert.deepEqual((await provider.update(table, stored, { ...stored.inputs, routes: [] }, attempt)).routes, []);
  await provider.delete(table, stored, attempt.signal);
  assert.equal(await provider.read(table, stored), undefined);
});

test("a refresh takes in drift and keeps values that Azure never returns", () => {
  const inputs = { sku: { capacity: 0 }, extensions: [{ name: "a", protectedSettings: "hush" }] };
  const before = { sku: { capacity: 0, tier: "Standard" }, extensions: [{ name: "a" }] };
  const after = { sku: { capacity: 3, tier: "Standard" }, extensions: [{ name: "b" }] };
  assert.deepEqual(applyDrift(inputs, before, after), {
    sku: { capacity: 3 },
    extensions: [{ name: "b", protectedSettings: "hush" }],
  });
});

test("a throttled request is tried again", async (t) => {
  const { azure, create } = await start(t);
  await azure.azure.control({ kind: "fault", fault: "errors", status: 429, count: 1 });
  assert.equal((await create(table, { routeTableName: "a" })).outputs.name, "a");
  assert.ok(azure.log.some((line) => line.includes("429")));
});
