// Bash runs every write of the rendered scripts, so what is checked is what a machine would store.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import fc from "fast-check";
import { KUBELET_CONFIG, KUBELET_FLAGS } from "../../../model/boot/kubelet";
import { CLUSTER_CONFIG, installScript } from "../../../model/boot/master";
import { workerScript } from "../../../model/boot/worker";
import { parseStack } from "../../../model/config/parse";
import { aMasterBoot, aWorkerBoot, check, stackKeys, withPool } from "../../support/model";

const special = fc.constantFrom(..."'\"\\$`\n\r\t ;,=:#%", "$(echo x)", "`echo x`", "${HOME}", "$$", "'\\''");
const text = fc.oneof(
  fc.stringMatching(/^[a-z]{1,9}$/),
  fc.string({ unit: fc.oneof(special, fc.constantFrom(..."abc")), minLength: 1, maxLength: 5 }),
);

function filesWrittenBy(script) {
  const writes = script.match(/^write_file (?:'[^']*'|"[^"]*"|\\.|[^'"\\\n])*$/gm);
  const input = ['write_file() { printf "%s\\0" "$@"; }', "node_ip=10.0.0.4", ...writes].join("\n");
  const { stdout, stderr } = spawnSync("/bin/bash", ["--norc"], { input, encoding: "utf8", env: { PATH: "" } });
  assert.equal(stderr, "");
  const words = stdout.split("\0");
  return (path) => words[words.indexOf(path) + 1];
}

const worker = (spec) => filesWrittenBy(workerScript(aWorkerBoot(spec)));
const master = (spec) => filesWrittenBy(installScript(aMasterBoot(spec)).text);
// As a kubelet reads a container's command.
const expanded = (argument) => argument.replace(/\$\$|\$\([^)]*\)/g, (match) => (match === "$$" ? "$" : "(expanded)"));

const PLACES = {
  label: [
    (value) => withPool({ nodeLabels: { a: value } }),
    (spec) => /--node-labels=a=(\S*),baton\/pool=apps /.exec(worker(spec)(KUBELET_FLAGS))[1],
  ],
  taint: [
    (value) => withPool({ nodeTaints: [`a=${value}:NoSchedule`] }),
    (spec) => JSON.parse(worker(spec)(KUBELET_CONFIG)).registerWithTaints[0].value,
  ],
  "kubelet setting": [
    (value) => withPool({ kubeletConfig: { podLogsDir: value } }),
    (spec) => JSON.parse(worker(spec)(KUBELET_CONFIG)).podLogsDir,
  ],
  flag: [
    (value) => ({ controlPlane: { schedulerArgs: { a: value } } }),
    (spec) => expanded(JSON.parse(master(spec)(CLUSTER_CONFIG)).scheduler.extraArgs[0].value),
  ],
};

for (const [place, [keysWith, readBack]] of Object.entries(PLACES)) {
  test(`a ${place} reaches its place as text, or is refused`, () => {
    const outcomes = new Set();
    const property = fc.property(text, (value) => {
      const { spec, findings } = parseStack(stackKeys(keysWith(value)));
      outcomes.add(findings?.[0].rule ?? "taken");
      if (spec) assert.equal(readBack(spec), value);
    });
    check(property, 60);
    assert.deepEqual([...outcomes].sort(), ["invalid-value", "taken"]);
  });
}

test("a tag is kept as text, and reaches no script", () => {
  const scriptsOf = (spec) => [workerScript(aWorkerBoot(spec)), installScript(aMasterBoot(spec)).text];
  const untagged = scriptsOf(parseStack(stackKeys()).spec);
  check(
    fc.property(text, (value) => {
      const { spec } = parseStack(stackKeys({ tags: { a: value } }));
      fc.pre(spec !== undefined);
      assert.deepEqual([spec.nodePools.apps.tags.a, scriptsOf(spec)], [value, untagged]);
    }),
  );
});
