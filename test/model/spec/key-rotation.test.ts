import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { findingsIn } from "../../../model/report";
import { reportAsText } from "../../../model/report/text";
import { applyRules } from "../../../model/rules";
import { KEY_KINDS, keptKeysOf, keyIdOf, keysAheadOf, keysOfNewCluster, useOf } from "../../../model/spec/key-rotation";
import { revisionsOf } from "../../../model/spec/revision";
import { aSpec, check, NOW, runningOf } from "../../support/model";
import { aChange, reportOf } from "../../support/review";

const A = keyIdOf("a");
const ALL = Object.fromEntries(KEY_KINDS.map((kind) => [kind, "a"]));
const rotating = (keyRotation, keys = {}) => ({ from: {}, to: { keyRotation, ...keys }, purpose: "preview" });

test("a rotation trusts, uses and drops, and the kubeconfig changes at once", () => {
  const stages = keysAheadOf(ALL, undefined, true);
  assert.deepEqual(
    stages.map((keys) => [useOf(keys, "encryptionKey").ids, useOf(keys, "kubeconfig").ids]),
    [
      [["first", A], [A]],
      [[A, "first"], [A]],
      [[A], [A]],
    ],
  );
  assert.deepEqual(Object.keys(keptKeysOf(ALL, undefined)), ["kubeconfig"]);
});

test("whatever is typed and wherever an update stops, all machines accept each other, and no dropped key returns", () => {
  const step = fc.record({ text: fc.constantFrom("a", "b", "c", undefined), finishes: fc.boolean() });
  check(
    fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
      let [keys, isEverywhere, onMachines] = [undefined, true, [["first"]]];
      const [signed, dropped] = [new Set(["first"]), new Set()];
      for (const { text, finishes } of steps) {
        const ahead = keysAheadOf({ encryptionKey: text }, keys, isEverywhere);
        assert.ok(ahead.length <= 4 && useOf(ahead.at(-1), "encryptionKey").ids.length === 1);
        [keys, isEverywhere] = [ahead[0], finishes];
        const { ids } = useOf(keys, "encryptionKey");
        for (const other of onMachines) assert.ok(other.includes(ids[0]) && ids.includes(other[0]));
        assert.ok(!ids.some((id) => dropped.has(id)));
        for (const id of signed.add(ids[0])) if (!ids.includes(id)) dropped.add(id);
        onMachines = finishes ? [ids] : [...onMachines, ids];
      }
    }),
  );
});

test("each key replaces only the machines that hold it", () => {
  const spec = aSpec();
  const replacedBy = (kind) => {
    const rotated = revisionsOf({ ...spec, keys: keysOfNewCluster({ [kind]: "a" }) });
    const slots = Object.keys(rotated).filter((slot) => rotated[slot] !== revisionsOf(spec)[slot]);
    return [...new Set(slots.map((slot) => slot.split("-")[0]))];
  };
  assert.deepEqual(KEY_KINDS.map(replacedBy), [["master", "pool"], ["master"], ["master"], []]);
});

test("several keys, and a new version, share three stages", () => {
  const situation = { ...rotating(ALL), from: { kubernetesVersion: "1.35.8" } };
  assert.equal(aChange(situation).stages.length, 3);
  const report = reportOf(situation);
  assert.match(
    reportAsText(report),
    /trust new CAs, service account key, encryption key[^]*revoke kubeconfig[^]*drop old CAs.* none/,
  );
  assert.ok(!report.untouched.includes("CA"));
});

test("the report has the wait for tokens only where no pool rolls", () => {
  const waitsIn = (rotation) => reportOf(rotating(rotation)).steps.filter(({ what }) => what === "tokens");
  assert.deepEqual(waitsIn(ALL), []);
  assert.deepEqual(
    waitsIn({ serviceAccountKey: "a" }).map(({ stage, seconds }) => [stage, seconds]),
    [[2, 51 * 60]],
  );
});

test("a plain pulumi up revokes the kubeconfig, and is refused any other rotation", () => {
  const errorsOf = (rotation) =>
    findingsIn(reportOf({ ...rotating(rotation), purpose: undefined }))
      .filter(({ severity }) => severity === "error")
      .map(({ rule, path }) => `${rule} ${path}`);
  assert.deepEqual(errorsOf({ kubeconfig: "a" }), []);
  assert.deepEqual(errorsOf({ encryptionKey: "a" }), ["several-stages baton:keyRotation"]);
});

const rulesBrokenBy = (spec, facts) =>
  applyRules({ spec, running: runningOf({}, facts), now: NOW })
    .map(({ rule }) => rule)
    .filter((rule) => ["key-reused", "foreign-node"].includes(rule));

test("a text whose key was dropped rotates nothing, and gets a warning", () => {
  const keys = keysAheadOf({ encryptionKey: "b" }, keysOfNewCluster({ encryptionKey: "a" }), true).at(-1);
  assert.deepEqual(keysAheadOf({ encryptionKey: "a" }, keys, true), [keys]);
  assert.deepEqual(rulesBrokenBy({ ...aSpec({ keyRotation: { encryptionKey: "a" } }), keys }), ["key-reused"]);
  assert.deepEqual(rulesBrokenBy({ ...aSpec({ keyRotation: { encryptionKey: "b" } }), keys }), []);
});

test("the CAs do not rotate under a node that Baton did not build", () => {
  const spec = aSpec();
  const facts = { oldestForeignNode: { name: "edge", kubeletVersion: spec.controlPlane.kubernetesVersion } };
  const rotated = (kind) => ({ ...spec, keys: keysAheadOf({ [kind]: "a" }, undefined, true)[0] });
  assert.deepEqual(rulesBrokenBy(rotated("certificateAuthority"), facts), ["foreign-node"]);
  assert.deepEqual(rulesBrokenBy(rotated("certificateAuthority")), []);
  assert.deepEqual(rulesBrokenBy(rotated("encryptionKey"), facts), []);
});
