// Shows that the watcher can fail: each test plants one fault in a copy of the compiled product.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { startWatcher } from "../../sandbox/harness/watcher";
import { awaitDeployment, deployWeb } from "../../sandbox/harness/workload";
import { Scenario } from "../support/scenario";

const PLANTED = [
  {
    fault: "the etcd member is removed before its API server stops",
    file: "hooks/control-plane/remove-master.js",
    edit: [/await stopApiServer\(/, "await etcd_members_1.removeMember(context, { name }, others); $&"],
    change: { "controlPlane.vmSize": "Standard_D8ds_v5" },
    caught: /^order: the API server on master-0-\w+ outlived its etcd member/,
  },
  {
    fault: "a worker is deleted without a drain",
    file: "hooks/pools/roll-loop.js",
    edit: [/await new drain_1\.Drain\(.*\.run\(signal\);/, ""],
    change: { "nodePools.apps.vmSize": "Standard_D8ds_v5" },
    caught: /^undrained: apps-\S+ was deleted under web-/,
  },
  {
    fault: "pods are deleted rather than evicted",
    file: "hooks/clients/kubernetes/client.js",
    edit: [/\/eviction`, \{\s*method: "POST",\s*body,/, '`, { method: "DELETE",'],
    change: { "nodePools.apps.vmSize": "Standard_D2ds_v5" },
    caught: /^budget: web-\S+ was stopped with [01] other pods ready/,
  },
];

describe("the watcher catches a planted fault", () => {
  const scenario = new Scenario("planted");
  before(async () => {
    await scenario.start({ workers: 1 });
    await scenario.build();
    await deployWeb(scenario.cluster);
  });
  after(() => scenario.stop());

  for (const { fault, file, edit, change, caught } of PLANTED) {
    it(fault, async () => {
      const path = join(scenario.folder, "dist", file);
      const sound = readFileSync(path, "utf8");
      assert.match(sound, edit[0]);
      await awaitDeployment(scenario.cluster, "web");
      writeFileSync(path, sound.replace(...edit));
      const stopWatching = await startWatcher(scenario.sandbox, scenario.cluster);
      scenario.stack.set(change);
      await scenario.stack.startUp().done;
      writeFileSync(path, sound);
      const violations = await stopWatching();
      assert.ok(
        violations.some((violation) => caught.test(violation)),
        `The watcher reported: ${JSON.stringify(violations)}`,
      );
      await scenario.stack.up();
    });
  }
});
