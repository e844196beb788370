import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { outputsOnceVerified, readValues } from "../../components/applied-values";
import { aSpec, stackKeys } from "../support/model";

const valuesWith = async (values) => {
  const { keys } = await readValues(stackKeys({ addons: { metricsServer: { values } } }), {})(aSpec(), "salt");
  return JSON.stringify(keys.addons.metricsServer.values);
};

test("a secret among a chart's values is kept as a digest that follows its text", async () => {
  const texts = await Promise.all(
    ["HUSH-1", "HUSH-1", "HUSH-2"].map((text) => valuesWith({ a: [pulumi.secret(text)], b: 1 })),
  );
  assert.deepEqual([texts[0] === texts[1], texts[0] === texts[2]], [true, false]);
  assert.match(texts[0], /^{"a":\["attachment:\w{24}"\],"b":1}$/);
  assert.match(await valuesWith(pulumi.secret({ HUSH: 1 })), /^"attachment:\w{24}"$/);
});

test("a value that another resource has yet to give is not waited for", async () => {
  assert.match(await valuesWith({ a: new Promise(() => undefined) }), /^{"a":"attachment:\w{24}"}$/);
});

test("an update that fails keeps the values of the last one that succeeded", async () => {
  const stored = Promise.resolve({ component: { outputs: { appliedValues: "old" } } });
  const outputsAfter = (verified) => outputsOnceVerified(verified, stored);
  assert.deepEqual(await outputsAfter(Promise.reject(new Error("failed"))), { appliedValues: "old" });
  assert.deepEqual(await outputsAfter(Promise.resolve({ keys: {} })), { appliedValues: '{"keys":{}}' });
});
