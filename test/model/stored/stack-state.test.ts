// What a program must not do to the stack that release 0.1.0 stored.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { holdersIn, lossesAmongAddons } from "../../../model/config/addon-moves";
import { parseStack } from "../../../model/config/parse";
import { renamesTo, storedClusterOf } from "../../../model/rules/renames";
import { clustersIn } from "../../../model/stored/stack-state";
import { filesOf, stackKeys } from "../../support/model";

const stored = clustersIn(JSON.parse(readFileSync("test/releases/0.1.0/state.json", "utf8")));
const [{ component }] = stored;

test("a state gives each cluster's address and its protection", () => {
  assert.deepEqual(
    stored.map(({ target, protection }) => [target.resourceGroupName, protection.urn.split("::").at(-1)]),
    [["baton-sandbox", "sandbox-protection"]],
  );
});

describe("a cluster under a new URN", () => {
  const named = (name, more) => ({
    urn: component.urn.replace(/sandbox$/, name),
    clusterName: name,
    mayBeAliased: false,
    ...more,
  });
  const refusals = (...declared) => declared.flatMap((each) => renamesTo(each, declared, stored));

  test("is refused while the stored one is no longer declared, with the alias that fixes it", () => {
    for (const renamed of [
      named("prod"),
      named("prod", { clusterName: "sandbox" }),
      named("prod", { mayBeAliased: true }),
    ])
      assert.ok(refusals(renamed)[0].message.includes(`{ aliases: ["${component.urn}"] }`));
  });

  test("passes beside the stored one, and as its alias", () => {
    const aliased = named("prod", { clusterName: "sandbox", mayBeAliased: true });
    assert.deepEqual([refusals(named("sandbox"), named("prod")), refusals(aliased)], [[], []]);
    assert.equal(storedClusterOf(aliased, [aliased], stored), stored[0]);
  });
});

describe("an addon's object", () => {
  const object = (kind, name, namespace) => ({ apiVersion: "v1", kind, metadata: { name, namespace } });
  const held = (each) => ({
    urn: `urn:a::b::c::prod-old:${each.kind}`,
    type: `kubernetes:core/v1:${each.kind}`,
    outputs: each,
  });
  const [shop, motd] = [object("Namespace", "shop"), object("ConfigMap", "motd", "default")];
  const release = {
    urn: "urn:a::b::c::prod-old",
    type: "kubernetes:helm.sh/v3:Release",
    inputs: { name: "old", chart: "./web" },
    outputs: { resourceNames: { "ConfigMap/v1": ["default/motd"] } },
  };
  const losses = (addons, ...resources) =>
    lossesAmongAddons(addons, resources)
      .map(({ message }) => message)
      .join("\n");

  test("keeps its resource in another addon, and with or without the namespace that the server fills in", () => {
    const holdersOf = holdersIn([held(shop), held(motd)]);
    for (const spelt of [motd, object("ConfigMap", "motd")]) assert.deepEqual(holdersOf(spelt), [held(motd).urn]);
    assert.deepEqual(holdersOf(object("Namespace", "shop", "ignored")), [held(shop).urn]);
    assert.deepEqual(holdersOf(object("ConfigMap", "motd", "shop")), []);
    assert.equal(losses({ renamed: { manifests: [shop, motd] } }, held(shop), held(motd)), "");
  });

  test("may not leave with a renamed release, a removed one, or its namespace", () => {
    assert.match(losses({ renamed: { chart: "web" } }, release), /Helm cannot rename a release/);
    assert.match(losses({ plain: { manifests: [motd] } }, release), /would be deleted with the release old/);
    assert.match(losses({ web: { chart: "web", namespace: "shop" } }, held(shop)), /lives in the namespace shop/);
    assert.equal(losses({}, release, held(shop)), "");
  });

  test("may not be declared by two addons", () => {
    const addons = { one: { manifests: "one.yaml" }, two: { manifests: "two.yaml" } };
    const files = filesOf({
      "one.yaml": JSON.stringify(motd),
      "two.yaml": JSON.stringify(object("ConfigMap", "motd")),
    });
    assert.match(parseStack(stackKeys({ addons }), files).findings[0].message, /but so does the addon one/);
  });
});
