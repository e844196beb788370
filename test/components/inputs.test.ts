import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { hasInputs, resolveInputs } from "../../components/inputs";
import { NOT_KNOWN_VALUE } from "../../model/util/not-known";

const pool = (keys) => ({ nodePools: { apps: keys } });

test("outputs and promises give their values at any depth", async () => {
  const tags = pulumi.output({ a: Promise.resolve("b") });
  const { keys } = await resolveInputs({
    tags,
    ...pool({ count: pulumi.output(2), nodeTaints: [Promise.resolve("a:NoSchedule")] }),
  });
  assert.deepEqual(keys, { tags: { a: "b" }, ...pool({ count: 2, nodeTaints: ["a:NoSchedule"] }) });
});

test("an unknown value hides none beside it", async () => {
  const { keys } = await resolveInputs({ tags: { a: pulumi.output(pulumi.unknown), b: pulumi.output("c") } });
  assert.deepEqual(keys, { tags: { a: NOT_KNOWN_VALUE, b: "c" } });
});

test("a chart's values and a remote vnet are not waited for", () => {
  const never = new Promise(() => undefined);
  const args = {
    addons: { own: { values: { a: never } } },
    network: { peerings: { hub: { remoteVirtualNetworkId: never } } },
  };
  assert.deepEqual([hasInputs(args), hasInputs({ ...args, tags: never })], [false, true]);
});

test("a secret is noted where it can stay one, and refused unquoted anywhere else", async () => {
  const { secrets, findings } = await resolveInputs({
    tags: { a: pulumi.secret("HUSH") },
    downloads: { registryCredentials: pulumi.secret({ "example.com": { username: "one", password: "two" } }) },
    ...pool({ files: { "/a": { content: pulumi.secret("three") }, "/b": { content: pulumi.output("plain") } } }),
  });
  assert.deepEqual(secrets.toSorted(), ["one", "three", "two"]);
  assert.deepEqual(
    findings.map(({ rule, path }) => `${rule} ${path}`),
    ["secret-setting baton:tags.a"],
  );
  assert.doesNotMatch(findings[0].message, /HUSH/);
});

test("arguments that contain themselves are left for the parser to refuse", () => {
  const args = {};
  assert.equal(hasInputs(Object.assign(args, { a: args, b: args })), false);
});
