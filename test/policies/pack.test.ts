import assert from "node:assert/strict";
import { test } from "node:test";
import { makePlan } from "../../model/plan";
import { RULES } from "../../model/rules";
import { policies } from "../../policies/pack";
import { aSettledCluster, aSpec } from "../support/model";

function reportsOn(resource, level = "mandatory") {
  const reports = [];
  for (const { name, validateResource } of policies.filter((policy) => policy.enforcementLevel === level)) {
    validateResource({ name: "", urn: "", ...resource }, (message) => reports.push(`${name}: ${message}`));
  }
  return reports.join("\n");
}

function planCommand(kubernetesVersion) {
  const plan = makePlan(aSpec({ kubernetesVersion }), aSettledCluster(), "second");
  return {
    type: "command:local:Command",
    name: "prod-plan",
    props: { environment: { BATON_PLAN: JSON.stringify(plan) } },
  };
}

function scaleSet(parent, props) {
  const type = "azure-native:compute:VirtualMachineScaleSet";
  return { type, urn: `urn:pulumi:prod::baton::${parent}${type}::apps`, props };
}

test("every rule is a policy, mandatory if it is an error", () => {
  for (const { name, severity } of RULES.filter((rule) => !rule.needsFreshObservation)) {
    const levels = policies.filter((policy) => policy.name === name).map((policy) => policy.enforcementLevel);
    assert.deepEqual(levels, [severity === "error" ? "mandatory" : "advisory"], name);
  }
});

test("a plan for the next minor passes, with advice on its open endpoint", () => {
  assert.equal(reportsOn(planCommand("1.36.6")), "");
  assert.match(reportsOn(planCommand("1.36.6"), "advisory"), /^open-endpoint: /m);
});

test("a plan that skips a minor is refused", () => {
  assert.match(
    reportsOn(planCommand("1.37.2")),
    /^version-skew: baton:kubernetesVersion is "1\.37\.2".* runs 1\.35\.9/,
  );
});

test("resources other than the plan are not judged as one", () => {
  for (const other of [{ name: "prod-gate" }, { type: "random:index:RandomId" }, { props: {} }]) {
    assert.equal(reportsOn({ ...planCommand("1.37.2"), ...other }), "");
  }
});

test("a pool's scale set must turn overprovisioning off, which Azure turns on by default", () => {
  const pool = "baton:index:Cluster$baton:index:NodePool$";
  assert.equal(reportsOn(scaleSet(pool, { overprovision: false })), "");
  assert.match(reportsOn(scaleSet(pool, { overprovision: true })), /^no-overprovisioning: /);
  assert.match(reportsOn(scaleSet(pool, {})), /^no-overprovisioning: /);
});

test("the user's own scale set may overprovision", () => {
  assert.equal(reportsOn(scaleSet("", { overprovision: true })), "");
});
