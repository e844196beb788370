// Baton as a stranger gets it: installed into an empty folder, and taken as far as a preview.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { cacheHome, PACKAGE_ROOT } from "../sandbox/support/paths";
import { attempt, run } from "../sandbox/support/processes";
import { NEW } from "./support/scenario";

const SOURCES = {
  tarball: async (folder) => {
    const packed = await run(["npm", "pack", "--json", "--pack-destination", folder], { cwd: PACKAGE_ROOT });
    return `./${JSON.parse(packed.slice(packed.indexOf("[")))[0].filename}`;
  },
  git: async () => `git+${pathToFileURL(PACKAGE_ROOT)}`,
};

for (const [way, sourceIn] of Object.entries(SOURCES)) {
  describe(`installed from ${way}`, () => {
    const cwd = join(cacheHome(), "scenarios", way);
    const bin = (name, ...args) => [join(cwd, "node_modules", ".bin", name), ...args];
    const preview = (...flags) => run(bin("baton-sandbox", "exec", "--", "pulumi", "preview", ...flags), { cwd });
    // The preview checks each download, and later minors would have to be compiled first.
    const copyAtPackagedVersion = (from, to) =>
      writeFileSync(join(cwd, to), readFileSync(join(cwd, from), "utf8").replace(/"1\.\d\d\.\d+"/g, `"${NEW}"`));

    before(async () => {
      rmSync(cwd, { recursive: true, force: true });
      mkdirSync(cwd, { recursive: true });
      await run(["npm", "init", "--yes"], { cwd });
      await run(["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", await sourceIn(cwd)], { cwd });
    });
    after(async () => {
      await attempt(bin("baton-sandbox", "down"), { cwd });
      rmSync(cwd, { recursive: true, force: true });
    });

    it("writes a project that passes baton check, and has types", async () => {
      await run(bin("baton", "init"), { cwd });
      assert.match(await run(bin("baton", "check", "Pulumi.dev.yaml"), { cwd }), /: 0 errors/);

      writeFileSync(
        join(cwd, "wrong.ts"),
        'import { Cluster } from "baton";\nnew Cluster("a", { kubernetesVersion: 1 });\n',
      );
      const { stdout } = await attempt(bin("tsc", "--noEmit", "--skipLibCheck", "--module", "node20", "wrong.ts"), {
        cwd,
      });
      assert.match(stdout, /^wrong\.ts.*'number' is not assignable to type 'Input<string>'/);
    });

    it("previews that project in the sandbox, under its policy pack", async () => {
      copyAtPackagedVersion("Pulumi.dev.yaml", "Pulumi.dev.yaml");
      await run(bin("baton-sandbox", "up"), { cwd });
      assert.match(await preview("--policy-pack", "policies"), /\[advisory\] +open-endpoint[^]*Builds 5 machines/);
    });

    if (way === "tarball") {
      it("previews the example of two clusters and a hub", async () => {
        copyAtPackagedVersion("node_modules/baton/examples/two-clusters/index.ts", "index.ts");
        const { steps } = JSON.parse(await preview("--json"));
        const made = (type) =>
          steps.filter(({ urn }) => urn.includes(`:${type}::`)).map(({ urn }) => urn.split("::").at(-1));
        assert.deepEqual([made("VirtualMachine").length, made("VirtualNetworkPeering").length], [6, 4]);
        assert.deepEqual(
          made("Deployment")
            .filter((name) => name.endsWith("-web"))
            .sort(),
          ["production-web", "staging-web"],
        );
      });
    }
  });
}
