// The ways in which Pulumi's engine, left to itself, deletes a serving machine or gets stuck. One cluster, with one
// control plane node.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { startWatcher } from "../../sandbox/harness/watcher";
import { deployWeb } from "../../sandbox/harness/workload";
import { NEW, OLD, Scenario, urn } from "../support/scenario";

const PATCH = "1.34.0";
const COMMAND = "command:local:Command";

describe("the engine's failures", () => {
  const scenario = new Scenario("engine");
  let stopWatching;
  const failWith = async (fault, details, ...flags) => {
    await scenario.fault(fault, details);
    const output = await scenario.failingUp(...flags);
    await scenario.fault("clear");
    return output;
  };
  const finish = async (version, workers) => {
    await scenario.stack.up();
    await scenario.assertHealthy(version, 1, workers);
    const { scaleSets, nics, disks } = await scenario.countResources();
    assert.deepEqual({ scaleSets, nics, disks }, { scaleSets: 1, nics: 1, disks: 2 });
    assert.deepEqual(await scenario.stack.preview(), []);
  };
  before(() => scenario.start({ kubernetesVersions: [PATCH] }));
  after(() => scenario.stop());

  it("builds after a first update that failed", async () => {
    assert.match(await failWith("fail-boot"), /The cluster is not built yet/);
    await scenario.build();
    await scenario.assertHealthy(OLD, 1, 2);
    await deployWeb(scenario.cluster);
    stopWatching = await startWatcher(scenario.sandbox, scenario.cluster);
  });

  it("reverts after a failed script, a failed VM and a refused create in a row", async () => {
    scenario.stack.set({ kubernetesVersion: PATCH });
    assert.match(await failWith("fail-boot"), /boot-failed/);
    assert.match(await failWith("fail-allocation"), /AllocationFailed/);
    // After the preview's rules, which would see it.
    assert.match(
      (await scenario.upAndAt(/saved snapshot/, () => scenario.fault("quota"))).output,
      /OperationNotAllowed/,
    );
    await scenario.fault("clear");
    scenario.stack.set({ kubernetesVersion: OLD });
    await finish(OLD, 2);
  });

  it("deletes nothing under --continue-on-error, even with a pool removed", async () => {
    const before = await scenario.machineNames();
    scenario.stack.set({ kubernetesVersion: PATCH, nodePools: { other: { vmSize: "Standard_D2ds_v5", count: 1 } } });
    await failWith("fail-allocation", {}, "--continue-on-error");
    await failWith("fail-boot", {}, "--continue-on-error");
    assert.deepEqual(await scenario.machineNames(), before);
    assert.equal((await scenario.stack.pulumi("stack", "export")).exitCode, 0);
    scenario.stack.set({ nodePools: { apps: { vmSize: "Standard_D4ds_v5", count: 2 } } });
  });

  it("lets no stage run whose forerunner was skipped", async () => {
    const old = await scenario.machineNames("apps-");
    assert.match(
      await scenario.failingUp("--target", urn("NodePool", COMMAND, "pool-apps-generation")),
      /out-of-order/,
    );
    assert.match(
      await scenario.failingUp("--target", urn("ControlPlane", COMMAND, "master-0-generation"), "--target-dependents"),
      /out-of-order/,
    );
    assert.match(
      await scenario.failingUp("--exclude", urn("ControlPlane", COMMAND, "master-0-handover")),
      /control-plane-not-ready|not-as-declared/,
    );
    assert.deepEqual(await scenario.machineNames("apps-"), old);
  });

  it("takes a second bump and a scale-in after a failed one", async () => {
    assert.match(await failWith("fail-boot", { machine: "apps-" }), /boot-failed: pool apps stopped/);
    scenario.stack.set({ kubernetesVersion: NEW, "nodePools.apps.count": 1 });
    await finish(NEW, 1);
  });

  it("removes a pool whose roll failed", async () => {
    scenario.stack.set({ "nodePools.apps.vmSize": "Standard_D8ds_v5" });
    await failWith("fail-boot");
    scenario.stack.set({ nodePools: { other: { vmSize: "Standard_D2ds_v5", count: 1 } } });
    await finish(NEW, 1);
  });

  it("keeps a pool on --replace of its generation Command", async () => {
    const before = await scenario.machineNames("other-");
    await scenario.stack.up(["--replace", urn("NodePool", COMMAND, "pool-other-generation")]);
    assert.deepEqual(await scenario.machineNames("other-"), before);
    await finish(NEW, 1);
  });

  it("broke no promise on the way", async () => {
    assert.deepEqual(await stopWatching(), []);
  });

  it("builds anew after half a destroy", async () => {
    await scenario.batonSays("unprotect", "--yes");
    const { exitCode, stdout } = await scenario.stack.pulumi(
      "destroy",
      "--yes",
      "--skip-preview",
      "--target",
      urn("", COMMAND, "teardown"),
      "--target-dependents",
    );
    assert.equal(exitCode, 0, stdout);
    assert.deepEqual(await scenario.machineNames(), []);
    await finish(NEW, 1);
  });

  it("destroys after a failure", async () => {
    scenario.stack.set({ "controlPlane.vmSize": "Standard_D8ds_v5" });
    await failWith("fail-allocation");
    await scenario.batonSays("unprotect", "--yes");
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    await scenario.assertOnlyLeft();
  });
});
