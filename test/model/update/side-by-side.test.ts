import assert from "node:assert/strict";
import { test } from "node:test";
import { planToStore } from "../../../model/rules/review";
import { quotasOf, reviewOf } from "../../support/review";

function orderIn(situation) {
  const { change, review } = reviewOf(situation);
  const { status, summary } = review.checks.find(({ rule }) => rule === "quota");
  return [
    planToStore(change, review, {}).sideBySide ? "side by side" : "in turn",
    status,
    /\d+ more/.exec(summary)?.[0],
  ];
}

for (const [what, situation, expected] of [
  ["with room for three", { quotas: quotasOf(12) }, ["side by side", "ok", "12 more"]],
  ["with cores for fewer", { quotas: quotasOf(11) }, ["in turn", "ok", "4 more"]],
  ["in a region with cores for fewer", { quotas: quotasOf(100, 11) }, ["in turn", "ok", "4 more"]],
  ["with addresses for fewer", { freeAddresses: { "": 2 } }, ["in turn", "ok", "4 more"]],
  ["with a quota that cannot be read", { failures: { quotas: "forbidden" } }, ["in turn", "unknown", undefined]],
  ["in a first build", { from: null, failures: { freeAddresses: "no subnet yet" } }, ["side by side", "ok", "20 more"]],
  ["if there is only one", { from: { controlPlane: { count: 1 } } }, ["in turn", "ok", "4 more"]],
])
  test(`control plane nodes are built ${expected[0]} ${what}`, () => assert.deepEqual(orderIn(situation), expected));

test("VMs that an earlier update built are not counted against the quota twice", () => {
  const alter = (observation) =>
    (observation.successors = observation.masters
      .slice(1)
      .map((master) => ({ ...master, name: `${master.slot}-ccccc` })));
  assert.deepEqual(orderIn({ alter, quotas: quotasOf(4) }), ["side by side", "ok", "4 more"]);
});
