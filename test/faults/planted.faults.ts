// Shows that the watcher can fail: each test plants one fault in a copy of the compiled product.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { startWatcher } from "../../sandbox/harness/watcher";
import { awaitDeployment, deployWeb } from "../../sandbox/harness/workload";
import { PLANTED } from "../support/planted";
import { Scenario } from "../support/scenario";

describe("the watcher catches a planted fault", () => {
  const scenario = new Scenario("planted");
  before(async () => {
    // The bundle has a copy of each file, which an edit would not reach.
    await scenario.start({ workers: 1, files: { "dist/hooks/bundle.js": 'module.exports = require("./run");' } });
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
