// What the QEMU guest runs. Its output goes to the serial port.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { LiveCluster } from "../../../sandbox/harness/live-cluster";
import { OLD, Scenario } from "../scenario";

async function buildAndReplace() {
  assert.ok(existsSync("/sys/fs/cgroup/cgroup.controllers"), "The guest has no cgroup v2.");
  console.log(`kernel ${release()}, with cgroup v2`);
  const scenario = new Scenario("cgroup-v2");
  await scenario.start({ workers: 1, config: { "baton:network": {} } });
  await scenario.stack.up([], console.log);
  scenario.cluster = await LiveCluster.of(scenario.sandbox);
  await scenario.assertHealthy(OLD, 1, 1);

  const [old] = await scenario.machineNames("apps-");
  await scenario.batonSays("replace", old);
  await scenario.stack.up([], console.log);
  await scenario.assertHealthy(OLD, 1, 1);
  const [successor] = await scenario.machineNames("apps-");
  assert.notEqual(successor, old);
  console.log(`${old} was replaced by ${successor}`);

  const cgroups = readFileSync(scenario.sandbox.layout.cgroupsFile, "utf8").trim().split("\n");
  await scenario.stop();
  assert.deepEqual(cgroups.filter(existsSync), []);
}

void buildAndReplace();
