// Three real control plane nodes, built side by side.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { startWatcher } from "../../sandbox/harness/watcher";
import { deployWeb } from "../../sandbox/harness/workload";
import { BREAK_THE_JOIN } from "../support/other-tools";
import { NEW, Scenario } from "../support/scenario";

describe("three control plane nodes", () => {
  const scenario = new Scenario("control-plane");
  let old, waiting, stopWatching;
  before(async () => {
    await scenario.start({ masters: 3, workers: 1, version: NEW });
    await scenario.build();
    await deployWeb(scenario.cluster);
    old = await scenario.machineNames("master-");
    stopWatching = await startWatcher(scenario.sandbox, scenario.cluster);
  });
  after(() => scenario.stop());

  it("get new VMs all at once where the quota has room, and a first that cannot join stops the rest", async () => {
    scenario.stack.set({ "controlPlane.osDiskSizeGB": 200 });
    await scenario.fault("spare-cores", { count: 11 });
    assert.match(await scenario.pulumi("passes", "preview"), /control plane +3 nodes, \S+ +one at a time/);
    await scenario.fault("spare-cores", { count: 12 });
    await scenario.fault("sabotage", { machine: "master-0", script: BREAK_THE_JOIN });

    const output = await scenario.failingUp();
    assert.match(output, /boot-failed: master-0 stopped[^]*"write the keys"[^]*3\/3 healthy, 2 waiting to join/);
    assert.doesNotMatch(output, /joining master-[12]/);
    waiting = (await scenario.machineNames("master-")).filter((name) => !old.includes(name));
    assert.equal(waiting.length, 2);
    for (const name of waiting)
      assert.equal(await scenario.cluster.runOn(name, "#!/bin/sh\nfind /etc/kubernetes -name '*.key'"), "");
  });

  it("go on with the VMs that wait, and join in turn while the old VMs are deleted", async () => {
    await scenario.fault("clear");
    await scenario.sandbox.control({ kind: "hollow", action: "time-vms", buildMs: 0, deleteMs: 10_000 });
    const { events } = await scenario.stack.up();
    const at = (pattern) => events.findIndex((line) => pattern.test(line));

    const order = [0, 1, 2].flatMap((slot) => [
      at(RegExp(`joining master-${slot}`)),
      at(RegExp(`removed master-${slot}`)),
    ]);
    assert.deepEqual(
      order,
      order.filter((index) => index >= 0).toSorted((a, b) => a - b),
      events.join("\n"),
    );
    assert.ok(at(/joining master-1/) < at(/deleted master-0/), events.join("\n"));
    assert.deepEqual((await scenario.machineNames("master-")).slice(1), waiting);
    await scenario.assertHealthy(NEW, 3, 1);
    assert.deepEqual(await stopWatching(), []);
    assert.deepEqual(await scenario.stack.preview(), []);
  });
});
