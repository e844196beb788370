// Gives the same names to the rule `removed-setting` and to the real programs, and expects the same refusals.
import assert from "node:assert/strict";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { releaseOf } from "../../model/kubernetes/releases";
import { SETTINGS_MINORS, settingsOf } from "../../model/kubernetes/settings";
import { minorOf } from "../../model/kubernetes/versions";
import { removedSetting } from "../../model/rules/settings";
import { isRepeatable } from "../../model/spec/flags";
import { logToStderr } from "../../sandbox/support/log";
import { ensureEntry } from "../../sandbox/toolchain/cache";
import { kubernetesRecipe } from "../../sandbox/toolchain/kubernetes";
import { etcdRecipe } from "../../sandbox/toolchain/recipes";
import * as ask from "../../scripts/programs/ask";
import { GoBinary } from "../../scripts/programs/go-binary";
import { kubeletFields, possibleFlags, possibleGates } from "../../scripts/programs/names";
import { aSpec, NOW } from "./model";

const ARGS = {
  "kube-apiserver": "apiServerArgs",
  "kube-controller-manager": "controllerManagerArgs",
  "kube-scheduler": "schedulerArgs",
};
const MISTAKES = {
  flag: ["event-tll", "insecure-port", "pod-eviction-timeout", "volume-host-cidr-denylist"],
  gate: ["MemoryQos", "PodPriority"],
  plugin: ["AlwaysPullImage", "PodSecurityPolicy", "SecurityContextDeny"],
};
const SAMPLES = { bool: true, int: 1, float: 0.5, duration: "1s" };

const sorted = (names) => [...new Set(names)].sort();

/** A configuration that sets every field, and one mistaken field in every structure. */
function everyField(types, prefix = "") {
  const own = [...types].filter(([path]) => path.startsWith(prefix) && !path.slice(prefix.length).includes("."));
  const valueOf = (path, type) => {
    if (type === "struct") return everyField(types, `${path}.`);
    return type === "[]struct" ? [everyField(types, `${path}[].`)] : (SAMPLES[type] ?? null);
  };
  const fields = own.map(([path, type]) => [path.slice(prefix.length), valueOf(path, type)]);
  return { ...Object.fromEntries(fields), mistaken: 1 };
}

/**
 * A program names only one unknown flag or gate in a run. So the short form tries every name that the table gives
 * this minor, but only two of those that it gives to others. The long form adds what the programs' files hold.
 */
export function compareWithPrograms(version, form) {
  const isLong = form === "long";
  const column = SETTINGS_MINORS.indexOf(minorOf(version));
  const namesOf = (kind) => {
    const where = (isAbsent) =>
      [...settingsOf(kind)].filter(([, each]) => (each.availability[column] === "absent") === isAbsent);
    const absent = where(true).filter((_, index, all) => isLong || index === 0 || index === all.length - 1);
    return [...where(false), ...absent].map(([name]) => name);
  };
  // This goes around the schema, which keeps some flags and fields for Baton itself.
  const violationsOf = (settings) => {
    const spec = aSpec({ kubernetesVersion: version });
    return removedSetting.check({ spec: { ...spec, controlPlane: { ...spec.controlPlane, ...settings } }, now: NOW });
  };
  const passed = (names, settings) => {
    const refused = violationsOf(settings).map(({ target }) => target);
    return names.filter((name) => !refused.includes(name));
  };

  describe(`Baton refuses what the programs of ${version} refuse, and nothing else`, () => {
    let folder;
    before(async () => (folder = await ensureEntry(kubernetesRecipe(version), logToStderr)));
    const inFile = (program, find) => (isLong ? [...find(new GoBinary(join(folder, program)))] : []);

    for (const [server, key] of Object.entries(ARGS))
      test(`flags of ${server}`, async () => {
        const program = join(folder, server);
        const [listed, possible] = [await ask.listedFlags(program), inFile(server, possibleFlags)];
        const names = sorted([...namesOf(`${server} flag`), ...listed, ...possible, ...MISTAKES.flag]);
        const flags = Object.fromEntries(names.map((name) => [name, ""]));
        assert.deepEqual(passed(names, { [key]: flags }), await ask.knownFlags(program, names));
      });

    test("flags that repeat", async () => {
      for (const server of Object.keys(ARGS)) {
        const program = join(folder, server);
        const [listed, repeatable] = [await ask.listedFlags(program), await ask.repeatableFlags(program)];
        assert.ok(repeatable.includes("tls-sni-cert-key"), server);
        assert.deepEqual(
          listed.filter((name) => isRepeatable(server, name) !== repeatable.includes(name)),
          [],
        );
      }
    });

    test("flags of etcd", async () => {
      const etcd = join(await ensureEntry(etcdRecipe(releaseOf(version).etcd), logToStderr), "etcd");
      const names = sorted([...settingsOf("etcd flag").keys(), ...MISTAKES.flag]);
      const etcdArgs = Object.fromEntries(names.map((name) => [name, ""]));
      assert.deepEqual(passed(names, { etcdArgs }), await ask.etcdFlags(etcd, names));
    });

    for (const name of [...Object.keys(ARGS), "kubelet"])
      test(`feature gates of ${name}, on and off`, async () => {
        const program = join(folder, name);
        const [listed, possible] = [await ask.listedGates(program), inFile(name, possibleGates)];
        const names = sorted([...namesOf(`${name} feature gate`), ...listed, ...possible, ...MISTAKES.gate]);
        const known = await ask.knownGates(program, names);
        for (const value of [true, false]) {
          const settings = ARGS[name]
            ? { [ARGS[name]]: { "feature-gates": names.map((gate) => `${gate}=${value}`).join(",") } }
            : { kubeletConfig: { featureGates: Object.fromEntries(names.map((gate) => [gate, value])) } };
          assert.deepEqual(
            passed(names, settings),
            names.filter((gate) => known.get(gate)?.includes(value)),
          );
        }
      });

    test("admission plugins", async () => {
      const program = join(folder, "kube-apiserver");
      const listed = await ask.listedPlugins(program);
      const names = sorted([...settingsOf("admission plugin").keys(), ...listed, ...MISTAKES.plugin]);
      const apiServerArgs = { "enable-admission-plugins": names.join(",") };
      assert.deepEqual(passed(names, { apiServerArgs }), await ask.knownPlugins(program, names));
    });

    test("kubelet fields, at every depth", async () => {
      const inTable = [...settingsOf("kubelet field")].map(([path, { type }]) => [path, type]);
      const kubeletConfig = everyField(new Map([...inTable, ...inFile("kubelet", kubeletFields)]));
      const refused = violationsOf({ kubeletConfig }).map(({ path }) => path.replace(/.*kubeletConfig\./, ""));
      assert.ok(refused.includes("logging.vmodule[0].mistaken"));
      assert.deepEqual(sorted(refused), sorted(await ask.unknownFields(join(folder, "kubelet"), kubeletConfig)));
    });
  });
}
