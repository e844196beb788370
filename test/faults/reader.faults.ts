// A pull request's review, from before a cluster is built until its kubeconfig is revoked. Each test starts where the
// last one ended.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { HUB_ID } from "../../sandbox/harness/hub-vnet";
import { deployWeb } from "../../sandbox/harness/workload";
import { plantObstacles, REMOVED_API } from "../support/obstacles";
import {
  assertReaderFindsObstacles,
  assertReaderIsRevoked,
  assertReaderOnlyReads,
  checkLive,
  newReader,
} from "../support/reader";
import { NEW, OLD, Scenario, untilItPasses } from "../support/scenario";

const SSH_KEY = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${"Q".repeat(43)}`;
const HEALTH_CHECK = "true canary-of-the-health-check";
const SCRIPT = "#!/bin/sh\necho canary-of-the-script\n";
const config = {
  "baton:network": { addressPrefix: "10.20.0.0/26", peerings: { hub: { remoteVirtualNetworkId: HUB_ID } } },
  "baton:controlPlane": { count: 1, apiServerArgs: { "runtime-config": `${REMOVED_API}=true` } },
  "baton:nodePools": { apps: { vmSize: "Standard_D4ds_v5", count: 2, preJoinScriptFile: "./join.sh" } },
  // With this, the template hashes depend on the keys.
  "baton:keyRotation": { certificateAuthority: "one" },
};

describe("a review without secrets", () => {
  const scenario = new Scenario("reader");
  let kubeconfig;
  let remedy;
  const reportOf = async () => {
    const { exitCode, stdout } = await checkLive(scenario, kubeconfig, "--json");
    assert.equal(exitCode, 0, stdout);
    return JSON.parse(stdout).clusters[0];
  };
  before(async () => {
    await scenario.start({ config, files: { "join.sh": SCRIPT } });
    for (const [key, value] of Object.entries({
      sshPublicKey: SSH_KEY,
      "upgradeSettings.healthCheckCommand": HEALTH_CHECK,
    }))
      await scenario.pulumi("passes", "config", "set", "--secret", "--path", `baton:${key}`, value);
  });
  after(() => scenario.stop());

  it("needs no kubeconfig until the cluster is built", async () => {
    assert.deepEqual((await reportOf()).machines, { replaced: 0, added: 3, removed: 0 });
    await scenario.build();
    assert.match((await checkLive(scenario)).stdout, /^error: no-kubeconfig: /);
  });

  it("finds no change in the file that was applied, and sees none of its secrets", async () => {
    kubeconfig = await newReader(scenario);
    const { exitCode, stdout } = await checkLive(scenario, kubeconfig);
    assert.equal(exitCode, 0);
    assert.match(
      stdout,
      /^Kubernetes 1\.33\.4\. No machine changes\.\nRunning now: 1\/1 control plane nodes, etcd not seen, 2\/2/,
    );
    assert.deepEqual((await reportOf()).changes, []);
    const published = await scenario.cluster.kubectl([
      "get",
      "configmap/baton-cluster-state",
      "-n",
      "kube-system",
      "-o",
      "json",
    ]);
    assert.doesNotMatch(published, /canary|ssh-ed25519|PRIVATE/);
  });

  it("replaces only the pool whose script is edited", async () => {
    writeFileSync(join(scenario.folder, "join.sh"), `${SCRIPT}echo more\n`);
    const { leaving, changes } = await reportOf().finally(() =>
      writeFileSync(join(scenario.folder, "join.sh"), SCRIPT),
    );
    assert.deepEqual(leaving, [{ group: "pool apps", machines: await scenario.machineNames("apps") }]);
    assert.deepEqual(
      changes.map(({ name }) => name),
      ["baton:nodePools.apps.preJoinScriptFile"],
    );
  });

  it("finds a closed budget and a removed API", async (t) => {
    await deployWeb(scenario.cluster);
    remedy = await plantObstacles(scenario);
    scenario.stack.set({ kubernetesVersion: NEW });
    const started = Date.now();
    await assertReaderFindsObstacles(scenario, await newReader(scenario));
    t.diagnostic(`The kubeconfig and the review took ${Date.now() - started} ms.`);
    const { stdout } = await checkLive(scenario, kubeconfig, "--markdown");
    assert.match(stdout, /^### Cluster sandbox: refused\n[^]*^\| error \| disruption-budget \| /m);
  });

  it("agrees with the preview on the machines, the steps and each rule that it runs", async () => {
    const [report] = JSON.parse((await checkLive(scenario, kubeconfig, "--json")).stdout).clusters;
    const [preview] = JSON.parse((await scenario.baton("plan", "--json")).stdout).clusters;
    for (const key of ["kubernetesVersion", "machines", "leaving", "podsMoved", "steps", "noReturn", "changes"])
      assert.deepEqual(report[key], preview[key], key);
    const statusOf = (name) => report.checks.find(({ rule }) => rule === name)?.status;
    assert.deepEqual(
      preview.checks.filter(({ rule, status }) => ![status, "unknown"].includes(statusOf(rule))),
      [],
    );
  });

  it("is refused every write, and every read of a Secret", () => assertReaderOnlyReads(scenario, kubeconfig));

  it("passes the upgrade once those are mended, although some rules cannot run", async (t) => {
    t.after(() => scenario.stack.set({ kubernetesVersion: OLD, waivers: undefined }));
    await remedy();
    assert.equal((await untilItPasses(reportOf, 20)).machines.replaced, 3);
  });

  it("says so when the kubeconfig is of another cluster", async () => {
    const file = join(scenario.folder, "Pulumi.sandbox.yaml");
    const text = readFileSync(file);
    scenario.stack.set({ clusterName: "other" });
    const { stdout } = await checkLive(scenario, kubeconfig).finally(() => writeFileSync(file, text));
    assert.match(stdout, /^error: other-cluster: .* cluster other .* leads to the cluster sandbox /);
  });

  it("goes on, with a warning, when the published copy is deleted", async () => {
    await scenario.cluster.kubectl(["delete", "configmap/baton-cluster-state", "-n", "kube-system"]);
    const { checks, leaving } = await reportOf();
    assert.deepEqual([checks.find(({ rule }) => rule === "not-published").status, leaving], ["warning", []]);
  });

  it("is revoked by a new text, which replaces no machine", async () => {
    const machines = await scenario.machineNames();
    scenario.stack.set({ "keyRotation.kubeconfig": "two" });
    await scenario.stack.up();
    await assertReaderIsRevoked(scenario, kubeconfig);
    kubeconfig = await newReader(scenario);
    const { leaving, changes, checks } = await reportOf();
    assert.deepEqual([leaving, changes, checks.some(({ rule }) => rule === "not-published")], [[], [], false]);
    assert.deepEqual(await scenario.machineNames(), machines);
  });
});
