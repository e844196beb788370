// A cluster that release 0.1.0 built with labels and taints. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { buildWithFirstRelease } from "../support/first-release";
import { loseStateAndAdopt } from "../support/keys";
import { OLD, Scenario } from "../support/scenario";

const batch = { nodeLabels: { tier: "batch", old: "yes" }, nodeTaints: ["batch=true:NoSchedule"] };
const pool = { vmSize: "Standard_D4ds_v5", count: 1 };

describe("a stack of 0.1.0 with labels and taints", () => {
  const scenario = new Scenario("first-release");
  let machines;
  const seen = async () =>
    (await scenario.cluster.list("nodes"))
      .filter(({ metadata }) => metadata.name.startsWith("batch-"))
      .map(({ metadata: { labels }, spec }) => [
        [labels.tier, labels.old, labels["node-role.kubernetes.io/batch"]],
        spec.taints.map(({ key, value }) => `${key}=${value}`),
        spec.podCIDR.slice(0, "100.64".length),
      ]);
  const assertSettled = async () => {
    assert.deepEqual(await scenario.machineNames(), machines);
    assert.deepEqual(await scenario.stack.preview(), []);
  };
  const EDITED = [["jobs", undefined, ""], ["batch=only"], "100.64"];

  before(() => scenario.start({ config: { "baton:nodePools": { apps: pool, batch: { ...pool, ...batch } } } }));
  after(() => scenario.stop());

  it("keeps its machines and its pod range", async () => {
    await buildWithFirstRelease(scenario);
    machines = await scenario.machineNames();
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 1, 2);
    assert.deepEqual(await seen(), [[["batch", "yes", undefined], ["batch=true"], "100.64"]]);
    await assertSettled();
  });

  it("keeps them when its labels and taints change, and gives those to a new node of the old scale set", async () => {
    scenario.stack.set({
      "nodePools.batch.nodeLabels": { tier: "jobs", "node-role.kubernetes.io/batch": "" },
      "nodePools.batch.nodeTaints": ["batch=only:NoSchedule"],
    });
    await scenario.stack.up();
    assert.deepEqual(await seen(), [EDITED]);
    await assertSettled();
    scenario.stack.set({ "nodePools.batch.count": 2 });
    await scenario.stack.up();
    assert.deepEqual(await seen(), [EDITED, EDITED]);
    const now = await scenario.machineNames();
    assert.deepEqual([now.length, machines.filter((name) => !now.includes(name))], [4, []]);
  });

  it("keeps them when its state is lost, although the stack file names no pod range", async () => {
    await loseStateAndAdopt(scenario);
    assert.deepEqual(await seen(), [EDITED, EDITED]);
  });
});
