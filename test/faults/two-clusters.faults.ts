// One program with two components of one name, under different parents. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { Scenario } from "../support/scenario";

const PROGRAM = `
const pulumi = require("@pulumi/pulumi");
const { argsFromConfig, Cluster } = require("baton");
const args = argsFromConfig();
for (const [clusterName, addressPrefix] of [["blue", "10.21.0.0/16"], ["green", "10.22.0.0/16"]]) {
  const parent = new pulumi.ComponentResource("app:index:" + clusterName, clusterName);
  new Cluster("main", { ...args, clusterName, network: { ...args.network, addressPrefix } }, { parent });
}`;

describe("a program with two clusters", () => {
  const scenario = new Scenario("two-clusters");
  before(() => scenario.start({ workers: 1, files: { "dist/index.js": PROGRAM } }));
  after(() => scenario.stop());

  it("builds both", async () => {
    await scenario.stack.up();
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), ["Connected", "Connected"]);
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("has a status, a plan and a repair for each", async () => {
    const statuses = JSON.parse(await scenario.batonSays("status", "--json"));
    assert.deepEqual(statuses.map(({ cluster, serving }) => [cluster, serving]).sort(), [
      ["blue", true],
      ["green", true],
    ]);
    assert.equal(JSON.parse(await scenario.batonSays("status", "--json", "--cluster=green")).serving, true);
    assert.equal((await scenario.batonSays("plan")).match(/^### Cluster (blue|green)$/gm)?.length, 2);
    assert.equal((await scenario.batonSays("repair")).match(/No machine is broken/g)?.length, 2);
    assert.match((await scenario.baton("snapshot")).stderr, /clusters are: \w+, \w+\. Name one with --cluster/);
  });

  it("pauses both, and updates both", async () => {
    await scenario.batonSays("pause");
    scenario.stack.set({ "nodePools.apps.nodeLabels": { tier: "web" } });
    await scenario.batonSays("pause", "--clear", "--cluster=blue");
    assert.match(await scenario.pulumi("fails", "preview"), /paused/);
    await scenario.batonSays("pause", "--clear");
    await scenario.batonSays("upgrade", "--yes");
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("lifts the protection of both, and destroys both", async () => {
    for (const name of ["blue", "green"]) await scenario.batonSays("unprotect", "--yes", `--cluster=${name}`);
    const env = { BATON_DISCARD_KEYS: "blue,green" };
    const { exitCode, stdout } = await scenario.sandbox.exec(["pulumi", "destroy", "--yes", "--skip-preview"], { env });
    assert.equal(exitCode, 0, stdout);
    await scenario.assertOnlyLeft();
  });
});
