// What each release stored, previewed by today's code on the real engine. Never edit a folder in test/releases.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { Scenario } from "../support/scenario";

describe("a stack from a release", () => {
  const scenario = new Scenario("releases");
  before(() => scenario.start());
  after(() => scenario.stop());

  for (const release of readdirSync("test/releases")) {
    it(`of ${release} previews with no change to a machine, and a new size replaces only that pool`, async () => {
      const stored = (name) => resolve("test/releases", release, name);
      const env = {
        PULUMI_CONFIG_PASSPHRASE: readFileSync(stored("passphrase"), "utf8").trim(),
        NODE_OPTIONS: `--require ${JSON.stringify(resolve("test/support/recorded-cluster.cjs"))}`,
        RECORD_FILE: stored("record.json"),
      };
      const pulumi = async (...args) => {
        const { exitCode, stdout, stderr } = await scenario.sandbox.exec(["pulumi", ...args, "--non-interactive"], {
          env,
        });
        assert.equal(exitCode, 0, stdout + stderr);
        return stdout;
      };
      await pulumi("stack", "rm", "sandbox", "--yes", "--force");
      copyFileSync(stored("stack.yaml"), join(scenario.folder, "Pulumi.sandbox.yaml"));
      await pulumi("stack", "init", "sandbox");
      await pulumi("stack", "import", "--file", stored("state.json"));

      const first = JSON.parse(await pulumi("preview", "--json"));
      assert.match(JSON.stringify(first.diagnostics), /1\/1 control plane nodes/);
      // The hooks run once more, as a plan that replaces nothing.
      assert.deepEqual(
        first.steps
          .filter(
            ({ op, urn }) => op !== "same" && !/Command::sandbox-(plan|preflight|gate|.*rollout|settle)$/.test(urn),
          )
          .map(({ op, urn }) => `${op} ${urn.split("::").slice(2).join(" ")}`)
          .sort(),
        [
          "create baton:index:Cluster$baton:index:Addons$kubernetes:core/v1:ConfigMap sandbox-cloud-controller-manager",
          "create baton:index:Cluster$baton:index:Identities$azure-native:authorization:RoleDefinition sandbox-masters",
          "create baton:index:Cluster$baton:index:Storage$azure-native:storage:BlobServiceProperties sandbox",
          "create baton:index:ClusterProvider sandbox",
          "replace baton:index:Cluster$baton:index:Addons$kubernetes:core/v1:ConfigMap sandbox-coredns",
          "replace baton:index:Cluster$baton:index:Identities$azure-native:authorization:RoleAssignment sandbox-masters",
          "update baton:index:Cluster$baton:index:Addons$kubernetes:apps/v1:DaemonSet sandbox-cloud-controller-manager",
          "update baton:index:Cluster$baton:index:Addons$kubernetes:apps/v1:DaemonSet sandbox-cloud-node-manager",
          "update baton:index:Cluster$baton:index:Addons$kubernetes:apps/v1:DaemonSet sandbox-kube-proxy",
          "update baton:index:Cluster$baton:index:Addons$kubernetes:apps/v1:Deployment sandbox-coredns",
          "update baton:index:Cluster$baton:index:Addons$kubernetes:core/v1:Service sandbox-coredns",
          "update command:local:Command sandbox-protection",
        ],
      );

      scenario.stack.set({ "nodePools.batch.vmSize": "Standard_D8ds_v5" });
      const { steps } = JSON.parse(await pulumi("preview", "--json"));
      const replaced = steps.filter(({ op, urn }) => op === "replace" && /azure-native:(?!authorization)/.test(urn));
      assert.deepEqual(
        replaced.map(({ urn }) => urn.split("::").at(-1)),
        ["sandbox-pool-batch"],
      );
    });
  }
});
