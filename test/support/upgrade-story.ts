// A test that is told in the simulation's world, and under its checkers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MINUTE } from "../../model/util/time";
import { Simulation } from "../simulation/history";

/** Builds a cluster, and then tells the story. */
export function story(name, { pool = { count: 4 }, masters = 1, ...keys }, tell) {
  const file = {
    kubernetesVersion: "1.34.12",
    controlPlane: { count: masters, vmSize: "Standard_D4ds_v5" },
    nodePools: { apps: { vmSize: "Standard_D4ds_v5", upgradeSettings: { maxSurge: 1 }, ...pool } },
    upgradeSettings: { drainTimeoutInMinutes: 30, readyTimeoutInMinutes: 1, workloadTimeoutInMinutes: 1 },
    addons: [],
    ...keys,
  };
  test(name, async () => {
    const simulation = new Simulation({ seed: 1, file, steps: [], isCalm: true });
    const { world, operator, checker } = simulation;
    const tools = {
      simulation,
      world,
      operator,
      edit: (change) => operator.edit(change),
      did: (start) => world.log.filter((line) => line.startsWith(start)),
      workers: () => [...world.instances.values()],
      async upgrade(status, options = {}) {
        const outcome = await operator.upgrade(0, options);
        assert.equal(outcome.status, status, outcome.output);
        return outcome.output;
      },
    };
    const told = (async () => {
      await tools.upgrade(0);
      await world.clock.sleep(10 * MINUTE);
      world.log.length = 0;
      await tell(tools);
    })();
    assert.equal(await world.clock.finish(told, 10 * 24 * 60 * MINUTE), undefined);
    for (const process of world.processes) process.isDead = true;
    assert.deepEqual(checker.violations, []);
  });
}
