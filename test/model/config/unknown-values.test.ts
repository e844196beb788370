// A preview in which other resources have yet to give some of the cluster's values.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { appliedValuesOf } from "../../../model/config/applied-values";
import { describePath } from "../../../model/spec/key-paths";
import { parseStack } from "../../../model/config/parse";
import { stackSchema } from "../../../model/config/schema/stack";
import { decidesResources, withStandInsForUnknowns } from "../../../model/config/stand-ins";
import { makeReport } from "../../../model/report";
import { reportAsText } from "../../../model/report/text";
import { LIVE_RULES, RULES } from "../../../model/rules";
import { changesToFixedKeys, fixedValuesOf } from "../../../model/rules/fixed";
import { LIMITS } from "../../../model/rules/limits";
import { RULES_NEEDING } from "../../../model/rules/not-known";
import { review } from "../../../model/rules/review";
import { detach } from "../../../model/spec/attachments";
import { NOT_KNOWN_VALUE } from "../../../model/util/not-known";
import { changeOf, intentOf } from "../../../model/update/machine-changes";
import { words } from "../../../model/util/text";
import { anUpToDateCluster, NOW, stackKeys } from "../../support/model";

const EXAMPLE = "examples/production";
const files = { read: (path) => readFileSync(`${EXAMPLE}/${path}`, "utf8") };
const { config } = parse(files.read("Pulumi.prod.yaml"));
const PRODUCTION = {
  ...Object.fromEntries(Object.entries(config).map(([key, value]) => [key.replace(/.*:/, ""), value])),
  clusterName: "prod",
};

function valuesIn(value, steps = []) {
  if (typeof value !== "object") return [steps];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return [
    ...(Array.isArray(value) ? [steps] : []),
    ...entries.flatMap(([key, inner]) => valuesIn(inner, [...steps, key])),
  ];
}

function withUnknown(keys, steps) {
  const copy = structuredClone(keys);
  steps.slice(0, -1).reduce((outer, key) => outer[key], copy)[steps.at(-1)] = NOT_KNOWN_VALUE;
  return copy;
}

/** `built` are the keys that the cluster runs, if there is one. */
function previewOf(typed, built) {
  const before = built && detach(parseStack(built, files).spec, [], "salt").spec;
  const earlier = before && {
    keys: appliedValuesOf({ keys: stackSchema.parse(built), addons: {}, spec: before, salt: "salt" }).keys,
    fixed: fixedValuesOf(before, ""),
  };
  const { keys, unknownKeys, findings } = withStandInsForUnknowns(typed, earlier ?? {});
  const parsed = findings.length > 0 ? { findings } : parseStack(keys, files, undefined, unknownKeys);
  if (parsed.findings) return { errors: parsed.findings.map(({ message }) => message) };
  const { spec } = detach(parsed.spec, [], "salt");
  const change = changeOf(intentOf(spec, {}, "second"), before && anUpToDateCluster(before));
  const report = makeReport(change, review(change, { parts: {}, failures: {} }, NOW), [], NOW);
  const { checks } = report;
  const ofFixed = earlier ? changesToFixedKeys(earlier.fixed, fixedValuesOf(spec, "")) : [];
  const errors = [...checks.flatMap((check) => check.findings), ...ofFixed].filter(
    ({ severity, target }) => severity === "error" && target !== "not-checked",
  );
  const text = reportAsText(report);
  return { errors: errors.map(({ message }) => message), checks, text };
}

for (const [title, built] of [
  ["a new cluster", undefined],
  ["one that runs", PRODUCTION],
])
  test(`any one value of the production example may be unknown, for ${title}`, () => {
    const paths = valuesIn(PRODUCTION);
    assert.ok(paths.length > 70);
    for (const steps of paths) {
      const [path, { errors, text }] = [describePath(steps), previewOf(withUnknown(PRODUCTION, steps), built)];
      if (decidesResources(steps)) assert.match(errors.join(), /decides which resources the cluster has/, path);
      else assert.deepEqual([path, errors, text?.includes(path)], [path, [], true]);
    }
  });

test("an unknown identity and tag leave the version's rules in force, and the report names what is left out", () => {
  const unknown = { identity: { kubeletIdentityId: NOT_KNOWN_VALUE }, tags: { owner: NOT_KNOWN_VALUE } };
  const { errors, checks, text } = previewOf(stackKeys({ ...unknown, kubernetesVersion: "1.37.2" }), stackKeys());
  assert.match(errors.join(), /baton:kubernetesVersion is "1.37.2"/);
  const leftOut = checks.filter(({ summary }) => /only the update will know/.test(summary)).map(({ rule }) => rule);
  assert.deepEqual(
    leftOut.filter((rule) => !words(RULES_NEEDING.identity).includes(rule)),
    [],
  );
  assert.match(text, /missing-role .*baton:identity.kubeletIdentityId/);
});

test("each rule that is said to need a key exists", () => {
  const names = [...RULES, ...LIVE_RULES, ...LIMITS].map(({ name }) => name);
  const missing = Object.values(RULES_NEEDING)
    .flatMap(words)
    .filter((rule) => !names.includes(rule));
  assert.deepEqual(missing, []);
});
