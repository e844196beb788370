// A message must not advise what cannot help, or what does harm.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fewerMasters } from "../../../model/rules/control-plane";
import { aBudget, aSpec, NOW, withPool } from "../../support/model";
import { aPodOf, FIRST, quotasOf, reviewOf, SECOND } from "../../support/review";

const messageOf = (name, situation) =>
  reviewOf(situation).review.checks.find(({ rule }) => rule === name).findings[0].message;

test("a lower surge is advised only where it would be enough", () => {
  const roll = { to: withPool({ osDiskSizeGB: 200 }) };
  const [scaleOut, newMasters] = [{ to: withPool({ count: 5 }) }, {}];
  const shortages = { quota: { quotas: quotasOf(0) }, "subnet-addresses": { freeAddresses: { "": 0 } } };
  for (const [rule, shortage] of Object.entries(shortages)) {
    assert.match(messageOf(rule, { ...roll, ...shortage }), /lower upgradeSettings\.maxSurge/);
    for (const change of [scaleOut, newMasters])
      assert.doesNotMatch(messageOf(rule, { ...change, ...shortage }), /maxSurge/);
  }
});

test("more replicas are advised only for a budget that they would open, and as many as it takes", () => {
  const pods = [FIRST, SECOND].map((node) => aPodOf("db", node));
  const of = (budget) => messageOf("disruption-budget", { pods, budgets: [budget] });
  assert.match(of(aBudget("db", 2, 2)), /Add a replica, or set maxUnavailable: 1 in place of minAvailable: 2\./);
  assert.match(of(aBudget("db", 2, 4)), /Run 5 replicas or more/);
  for (const demand of ["maxUnavailable: 0", "minAvailable: 100%"])
    assert.doesNotMatch(of(aBudget("db", 2, 2, { demand, countsPods: false })), /replica/);
});

test("fewer control plane nodes draw a warning of what is lost", () => {
  const from = (masterCount, count) =>
    fewerMasters.check({ spec: aSpec({ controlPlane: { count } }), running: { masterCount }, now: NOW });
  assert.match(from(3, 1)[0].message, /count is 1, but the cluster has 3 .* no second copy.*baton restore.*keep 3\.$/);
  assert.match(from(5, 3)[0].message, /survives the loss of 1 of them, and no longer of 2/);
  assert.deepEqual([from(1, 3), from(1, 1), from(0, 1)], [[], [], []]);
});
