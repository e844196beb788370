import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { revisionsOf } from "../../../model/spec/revision";
import { makePlan } from "../../../model/update/make-plan";
import { anUpToDateCluster, aSpec } from "../../support/model";

const SPEC = aSpec({ controlPlane: { count: 1 } });
const MACHINES = { "master-0": "master-0-bbbbb", "pool-apps": "apps-bbbbb" };

function planFor(alter, inState = { planId: "first", machines: MACHINES }) {
  const cluster = anUpToDateCluster(SPEC);
  for (const machine of [...cluster.masters, ...cluster.scaleSets])
    machine.tags["baton-revision"] = revisionsOf(SPEC)[machine.slot];
  alter(cluster);
  return makePlan({ spec: SPEC, nonce: "second", inState }, cluster);
}

function afterAnEdit({ record }) {
  record.run.stage = "gated";
  for (const slot of Object.keys(MACHINES))
    record.tickets[slot] = { value: "edit", machine: "other-ccccc", revision: "edited", proved: true };
}

describe("a machine that exists and matches is adopted", () => {
  for (const [when, alter, inState] of [
    ["after an edit is undone", afterAnEdit],
    ["when the cluster state blob was rebuilt", ({ record }) => (record.tickets = {})],
    [
      "when an older state names others",
      () => undefined,
      { planId: "older", machines: { "master-0": "master-0-zzzzz" } },
    ],
  ]) {
    test(when, () => {
      const { id, machines, replacements, tickets } = planFor(alter, inState);
      assert.deepEqual(
        [id, machines, replacements, Object.values(tickets)],
        ["second", MACHINES, {}, ["second", "second"]],
      );
    });
  }
});

test("a state that has not seen the last plan gets a new plan, which keeps every machine as it is", () => {
  const { id, tickets } = planFor(() => undefined, { planId: "older", machines: MACHINES });
  assert.deepEqual([id, Object.values(tickets)], ["second", ["first", "first"]]);
  assert.equal(planFor(() => undefined).id, "first");
});

describe("a machine is not adopted", () => {
  for (const [why, alter, slot] of [
    ["if it is marked for replacement", ({ record }) => (record.condemned = ["master-0-bbbbb"]), "master-0"],
    ["if its API server has stopped", ({ masters }) => (masters[0].isServing = false), "master-0"],
    [
      "if its tag fits, but it runs another version",
      ({ masters }) => (masters[0].versions.kubelet = "1.35.8"),
      "master-0",
    ],
    ["if its identity was deleted", (cluster) => (cluster.lostIdentities = ["control plane"]), "master-0"],
    ["if it is an empty scale set", ({ scaleSets }) => (scaleSets[0].capacity = 0), "pool-apps"],
  ]) {
    test(why, () => {
      const plan = planFor((cluster) => [afterAnEdit, alter].forEach((change) => change(cluster)));
      assert.deepEqual(Object.keys(plan.replacements), [slot]);
    });
  }
});
