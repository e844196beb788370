import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { parseStack } from "../../../model/config/parse";
import * as names from "../../../model/spec/names";
import { keepingRevisionsOf, revisionsOf, withLabelsHashed } from "../../../model/spec/revision";
import { hookCommand, stackNameOf } from "../../../model/stored/hook-protocol";
import { bootstrapToken } from "../../../model/stored/keys";
import { aPool, aSpec, check, stackKeys, withPool } from "../../support/model";

const ADDRESS = {
  subscriptionId: "00000000-0000-0000-0000-000000000001",
  resourceGroupName: "baton-prod",
  clusterName: "prod",
};
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

// Wider than what is accepted, so that a looser schema shows here.
const candidates = fc.oneof(
  fc.stringMatching(/^[a-z0-9-]{1,8}$/),
  fc.stringMatching(/^[a-zA-Z0-9_. -]{1,4}$/),
  fc.integer({ min: 1, max: 100 }).map((length) => "a".repeat(length)),
  fc.constantFrom("master", "master-0", "master-4", "pool-a", "a"),
);
const clusterNames = candidates.filter((clusterName) => "spec" in parseStack(stackKeys({ clusterName })));
const poolNames = candidates.filter((name) => "spec" in parseStack(stackKeys({ nodePools: { [name]: aPool() } })));
const slots = fc.oneof(fc.nat(4).map(names.masterSlot), poolNames.map(names.poolSlot));
const generations = fc.string({
  unit: fc.constantFrom(...names.GENERATION_ALPHABET),
  minLength: names.GENERATION_LENGTH,
  maxLength: names.GENERATION_LENGTH,
});

describe("names", () => {
  test("every accepted cluster name gives a legal resource group and storage account", () => {
    check(
      fc.property(clusterNames, (clusterName) => {
        const resourceGroupName = names.resourceGroupNameOf(clusterName);
        assert.match(resourceGroupName, /^[\w.()-]{0,89}[\w()-]$/);
        assert.match(names.storageAccountNameOf({ ...ADDRESS, resourceGroupName, clusterName }), /^[a-z0-9]{3,24}$/);
      }),
    );
  });

  test("every slot gives a legal machine, host and Node name", () => {
    check(
      fc.property(slots, generations, (slot, generation) => {
        const name = names.generationName(slot, generation);
        const prefix = names.computerNamePrefixOf(name);
        assert.match(name, DNS_LABEL);
        assert.ok(prefix.length <= 58, prefix);
        assert.match(`${prefix}00000z`, DNS_LABEL);
      }),
    );
  });

  test("distinct slots give distinct names, even with one suffix", () => {
    check(
      fc.property(fc.uniqueArray(slots, { minLength: 8 }), generations, (distinct, generation) => {
        assert.equal(new Set(distinct.map((slot) => names.generationName(slot, generation))).size, distinct.length);
      }),
      50,
    );
  });

  test("a pool's slot gives back the pool, and a control plane node's gives none", () => {
    check(fc.property(poolNames, (pool) => names.poolOfSlot(names.poolSlot(pool)) === pool));
    assert.equal(names.poolOfSlot(names.masterSlot(0)), undefined);
  });

  test("the owner tag follows each part of the address, but not its letter case", () => {
    for (const part of Object.keys(ADDRESS))
      assert.notEqual(names.ownerOf({ ...ADDRESS, [part]: "other" }), names.ownerOf(ADDRESS));
    assert.equal(names.ownerOf({ ...ADDRESS, resourceGroupName: "BATON-Prod" }), names.ownerOf(ADDRESS));
  });

  test("a bootstrap token has Kubernetes' form, and follows the seed and the holder", () => {
    check(
      fc.property(fc.string({ minLength: 1 }), fc.string(), (tokenSeed, holder) => {
        const token = bootstrapToken({ tokenSeed }, holder);
        assert.match(token, /^[a-z0-9]{6}\.[a-z0-9]{16}$/);
        assert.notEqual(bootstrapToken({ tokenSeed }, `${holder}x`), token);
        assert.notEqual(bootstrapToken({ tokenSeed: `${tokenSeed}x` }, holder), token);
      }),
    );
  });
});

// Users' stacks hold these values. If one changes, their machines are replaced or their cluster state blob is lost: fix
// the code.
describe("the stored-format contract", () => {
  test("revisions stay as they were released", () => {
    const pool = { availabilityZones: ["1", "2"], nodeLabels: { tier: "apps" }, nodeTaints: ["gpu=true:NoSchedule"] };
    const spec = aSpec({ nodePools: { ...withPool(pool).nodePools, plain: aPool() } });
    // A pool with labels or taints keeps the hash that its record gives it.
    assert.deepEqual(revisionsOf(keepingRevisionsOf([withLabelsHashed(spec)], spec)), {
      "master-0": "d31128bd0235",
      "master-1": "5c669497a0f2",
      "master-2": "1414ad3214d4",
      "pool-apps": "3fc07f1cd4aa",
      "pool-plain": "7eccc9e4c4cc",
    });
  });

  test("the owner tag, storage account and machine names stay as they were released", () => {
    assert.equal(names.TAGS.owner, "baton-cluster");
    assert.equal(names.ownerOf(ADDRESS), "7a23d9fd3997dd3fb1a");
    assert.equal(names.storageAccountNameOf(ADDRESS), "baton7a23d9fd3997dd3fb1a");
    assert.equal(names.resourceGroupNameOf("prod"), "baton-prod");
    assert.equal(names.generationName(names.masterSlot(0), "bcdfg"), "master-0-bcdfg");
    assert.equal(names.generationName(names.poolSlot("apps"), "bcdfg"), "apps-bcdfg");
  });

  test("bootstrap tokens stay as they were released", () => {
    assert.equal(bootstrapToken({ tokenSeed: "seed" }, "apps-bcdfg"), "snjwm1.w5sytbk2mextok5k");
  });

  test("a stack's name holds its organization only on Pulumi Cloud", () => {
    assert.deepEqual(["organization/shop/prod", "acme/shop/prod"].map(stackNameOf), ["prod", "acme/shop/prod"]);
  });

  test("hook command lines stay as they were released", () => {
    for (const step of "pki claim teardown observe preflight generation install handover retire gate rollout settle verify".split(
      " ",
    )) {
      assert.equal(hookCommand(step), `exec node -e "require('baton/cli').run(process.argv.slice(1))" hook ${step}`);
    }
  });
});
