// Baton as a dependency of another package, and under the Automation API. No machine is started.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { MINUTE } from "../../model/util/time";
import { OLD, Scenario } from "../support/scenario";

const LIMIT = { timeout: 5 * MINUTE };
const PLATFORM = `
const { Cluster, argsFromConfig } = require("baton");
const base = { location: "westeurope", kubernetesVersion: "${OLD}", controlPlane: { count: 1 } };
const nodePools = { apps: { vmSize: "Standard_D4ds_v5", count: 1 } };
exports.declareCluster = (args) => new Cluster("inner", { ...base, nodePools, ...argsFromConfig(), ...args });`;

describe("Baton as a library", () => {
  const scenario = new Scenario("library");
  const app = join(scenario.folder, "app");
  const write = (path, text) => (
    mkdirSync(dirname(join(app, path)), { recursive: true }),
    writeFileSync(join(app, path), text)
  );
  const link = (path, to) => (
    mkdirSync(dirname(join(app, path)), { recursive: true }),
    symlinkSync(to, join(app, path))
  );
  const run = async (argv, env) => {
    const { exitCode, stdout, stderr } = await scenario.sandbox.exec(argv, { env });
    assert.equal(exitCode, 0, stdout + stderr);
    return stdout;
  };
  const inProject = async (folder, program) => {
    write(
      join(folder, "Pulumi.yaml"),
      "name: app\nruntime: { name: nodejs, options: { typescript: false } }\nmain: index.js\n",
    );
    write(join(folder, "index.js"), program);
    const pulumi = (args, env) => run(["pulumi", ...args, `--cwd=${resolve(app, folder)}`, "--non-interactive"], env);
    await pulumi(["stack", "init", `test${folder.length}`]);
    return pulumi;
  };

  before(async () => {
    await scenario.start();
    // This is how pnpm lays out a project that depends on platform, which depends on baton.
    const store = "node_modules/.pnpm";
    for (const path of ["dist", "package.json"])
      cpSync(join(scenario.folder, path), join(app, store, "baton@0.1.0/node_modules/baton", path), {
        recursive: true,
      });
    write("package.json", "{}");
    write(`${store}/platform@1.0.0/node_modules/platform/index.js`, PLATFORM);
    link(`${store}/platform@1.0.0/node_modules/baton`, "../../baton@0.1.0/node_modules/baton");
    link(`${store}/node_modules/baton`, "../baton@0.1.0/node_modules/baton");
    link("node_modules/platform", ".pnpm/platform@1.0.0/node_modules/platform");
    cpSync("test/support/library/inline.cjs", join(app, "inline.cjs"));
  });
  after(() => scenario.stop());

  it("starts its hooks where pnpm has installed it for another package, by a path with no version", LIMIT, async () => {
    const pulumi = await inProject(".", 'require("platform").declareCluster();');
    const { steps, diagnostics } = JSON.parse(await pulumi(["preview", "--json"]));
    assert.match(JSON.stringify(diagnostics), /Builds 2 machines/);
    const hooks = steps.map(({ newState }) => newState.inputs ?? {}).filter((inputs) => inputs.create ?? inputs.delete);
    assert.deepEqual(
      [...new Set(hooks.map(({ environment }) => environment.NODE_PATH))],
      ["node_modules/.pnpm/node_modules"],
    );
  });

  it("previews a cluster whose group, subnets and identity are made in the same update", LIMIT, async () => {
    const pulumi = await inProject("network", readFileSync("test/support/library/own-network.cjs", "utf8"));
    const previewWith = (CHANGE) => pulumi(["preview", "--json"], { CHANGE });
    for (const change of ["identity", "version"]) {
      const { steps, diagnostics } = JSON.parse(await previewWith(change));
      const report = diagnostics.map(({ message }) => message).join("");
      assert.match(report, /Builds 2 machines[^]*unknown-value .*baton:resourceGroupId/);
      const ofProviders = JSON.stringify(steps.filter(({ urn }) => /\$(azure-native|kubernetes):/.test(urn)));
      assert.deepEqual(
        ["VirtualMachineScaleSet", "not known yet", "HUSH"].map((text) => ofProviders.includes(text)),
        [true, false, false],
      );
    }
    assert.match(await previewWith("check"), /warning +missing-command +baton:upgradeSettings.healthCheckCommand/);
    await assert.rejects(previewWith("masters"), /unknown-value: baton:controlPlane.count/);
    await assert.rejects(previewWith("tag"), /^(?![^]*HUSH)[^]*secret-setting: baton:tags.owner/);
  });

  it("previews inline programs, keeps their secrets, and ends one that it refuses", LIMIT, async () => {
    write("object.yaml", "{ apiVersion: v1, kind: ConfigMap, metadata: { name: from-file, namespace: default } }");
    const runs = [
      { config: { "azure-native:environment": { value: "german" } } },
      { args: { nodePools: { apps: { vmSize: "Standard_Z9_v9", count: 1 } } } },
      {
        args: { addons: { own: { manifests: "./app/object.yaml" } } },
        config: { "baton:upgradeSettings": { value: '{"healthCheckCommand":"true HUSH"}', secret: true } },
      },
    ];
    const lines = await run(["node", "app/inline.cjs", JSON.stringify(runs)]);
    const [unknownCloud, unknownSize, allowed] = lines
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.match(unknownCloud.error, /The provider's cloud is "german"/);
    assert.match(unknownSize.error, /Standard_Z9_v9[^]*Nothing was changed/);
    assert.doesNotMatch(unknownSize.error, /error serializing/);
    assert.match(allowed.stdout ?? allowed.error, /from-file[^]*Builds 2 machines|Builds 2 machines[^]*from-file/);
    assert.doesNotMatch(allowed.stdout, /HUSH|NODE_PATH/);
  });

  it("deletes nothing when an inline update is refused, or cannot sign in", LIMIT, async () => {
    cpSync("test/support/library/inline-refusal.cjs", join(scenario.folder, "inline-refusal.cjs"));
    const { error, ofSignIn, urns } = JSON.parse(await run(["node", "inline-refusal.cjs"]));
    assert.match(urns.join(), /::kept/);
    assert.match(error, /^ +error: Not allowed\.$/m);
    assert.match(ofSignIn, /AADSTS/);
  });

  /** A stack of one hook. Each update takes the variables that warning-hook.cjs reads. */
  const withOneHook = async (folder) => {
    const file = JSON.stringify(resolve("test/support/library/warning-hook.cjs"));
    const pulumi = await inProject(folder, `require(${file}).declareHook();`);
    const env = { DIST: join(scenario.folder, "dist"), NODE_OPTIONS: `--require ${file}` };
    return (variables, ...flags) => pulumi(["up", "--yes", "--skip-preview", ...flags], { ...env, ...variables });
  };

  it("repeats a hook's warnings as diagnostics, only in the update that ran the hook", LIMIT, async () => {
    const up = await withOneHook("../warning");
    const warningsOf = async (IS_NEW) => {
      const events = (await up({ IS_NEW, PLAN_ID: "plan", WARNS: "yes" }, "--json")).trim().split("\n");
      return events
        .flatMap((line) => JSON.parse(line).diagnosticEvent ?? [])
        .filter(({ severity, ephemeral }) => severity === "warning" && !ephemeral);
    };
    const [warning, ...others] = await warningsOf("true");
    assert.match(warning.message, /apps: evicted shop\/cart-0; its volume is lost/);
    assert.deepEqual([others, await warningsOf("false")], [[], []]);
  });

  it("prints each progress line once in a pipeline's log, although a replacement has three steps", LIMIT, async () => {
    const up = await withOneHook("../pipeline");
    await up({ IS_NEW: "true", PLAN_ID: "first" });
    const timesIn = (log, ...texts) => texts.map((text) => log.split(text).length - 1);
    const quiet = await up({ IS_NEW: "true", PLAN_ID: "second" });
    const warned = await up({ IS_NEW: "true", PLAN_ID: "third", WARNS: "yes" });
    assert.deepEqual(timesIn(quiet, "draining apps-0", "deleted apps-0"), [1, 1], quiet);
    const [rows, diagnostics] = warned.split("Diagnostics:");
    // Pulumi shows a diagnostic when it gets it, as well as at the end.
    assert.deepEqual(timesIn(rows, "warning: evicted", "warning: apps: evicted"), [1, 1], warned);
    assert.deepEqual(timesIn(diagnostics, "warning: apps: evicted"), [1], warned);
  });
});
