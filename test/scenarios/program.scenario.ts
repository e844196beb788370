// A cluster inside a user's own program. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import { API_VERSIONS } from "../../sandbox/azure/arm/api-versions";
import { callAzure, hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { Stack } from "../../sandbox/harness/pulumi-stack";
import { leaksIn, placesOf, secretsOf } from "../support/leaks";
import { GROUP, NEW, OLD, Scenario, untilItPasses } from "../support/scenario";

const files = { "dist/index.js": readFileSync("test/support/program-with-inputs.cjs", "utf8") };
const config = { "azure-native:location": undefined, "app:round": "1" };
/** Only the program's own provider can sign in. */
const env = { ARM_CLIENT_SECRET: "wrong" };
const [COMPUTE_API] = API_VERSIONS.compute;

describe("a program with an identity, a tag and a secret from the same update", () => {
  const scenario = new Scenario("program");
  const run = async (outcome, ...argv) => {
    const { exitCode, stdout, stderr } = await scenario.sandbox.exec(argv, { env });
    assert.equal(exitCode === 0 ? "passes" : "fails", outcome, stdout + stderr);
    return stdout + stderr;
  };
  const preview = (outcome) =>
    run(outcome, "pulumi", "preview", "--policy-pack=policies", "--non-interactive", "--diff");
  const outputs = async () =>
    JSON.parse(await scenario.pulumi("passes", "stack", "output", "--json", "--show-secrets"));
  const scaleSet = async () => {
    const id = (await scenario.resourceIds()).find((each) => /virtualmachinescalesets\/[^/]+$/.test(each));
    return callAzure(scenario.sandbox, "GET", id, COMPUTE_API);
  };
  const assertValuesReachedTheMachines = async () => {
    const { password, kubeletIdentity } = await outputs();
    for (const name of await scenario.machineNames())
      assert.equal((await scenario.cluster.runOn(name, "#!/bin/sh\ncat /etc/own/password")).trim(), password);
    const { location, tags, identity } = await scaleSet();
    assert.deepEqual(
      [location, tags.workers, Object.values(identity.userAssignedIdentities)],
      [
        "northeurope",
        kubeletIdentity.clientId,
        [{ clientId: kubeletIdentity.clientId, principalId: kubeletIdentity.principalId }],
      ],
    );
  };

  before(async () => {
    await scenario.start({ config, files });
    const stdin = (await scenario.sandbox.exec(["printenv", "ARM_CLIENT_SECRET"])).stdout.trim();
    await scenario.sandbox.exec(["pulumi", "config", "set", "--secret", "app:clientSecret"], { stdin });
    scenario.stack = new Stack(scenario.sandbox, env);
  });
  after(() => scenario.stop());

  it("previews with a report that says which values are not known", async () => {
    const output = await preview("passes");
    assert.match(output, /Builds 3 machines/);
    assert.match(output, /unknown-value .*baton:identity\.kubeletIdentityId/);
  });

  it("builds with its own provider, parent and transform, and exposes what it has made", async () => {
    const { steps } = await scenario.build();
    await scenario.assertHealthy(OLD, 1, 2);
    await assertValuesReachedTheMachines();
    const names = steps.map(({ name }) => name);
    assert.ok(names.indexOf("after") > names.indexOf("sandbox-settle"), names.join());
    assert.equal((await callAzure(scenario.sandbox, "GET", GROUP, "2024-03-01")).tags.by, "transform");
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), ["Connected"]);

    const made = await outputs();
    const read = async (id) => (await callAzure(scenario.sandbox, "GET", id, "2024-05-01")).properties;
    const subnet = await read(made.subnetId);
    const address = await read((await read(subnet.natGateway.id)).publicIpAddresses[0].id);
    assert.deepEqual(
      [made.networkSecurityGroupId, made.routeTableId, made.outboundIpAddress, btoa(made.certificateAuthority)],
      [
        subnet.networkSecurityGroup.id,
        subnet.routeTable.id,
        address.ipAddress,
        JSON.parse(made.kubeconfig).clusters[0].cluster["certificate-authority-data"],
      ],
    );
    const { properties } = await callAzure(scenario.sandbox, "GET", made.controlPlaneIdentity.id, "2023-01-31");
    assert.equal(made.controlPlaneIdentity.principalId, properties.principalId);
    assert.match(await run("passes", "baton", "status"), /API +serving/);
  });

  it("refuses a jump of two minors, in the preview and in an update without one", async () => {
    const machines = await scenario.machineNames();
    await scenario.pulumi("passes", "config", "set", "app:round", "2");
    scenario.stack.set({ kubernetesVersion: "1.35.9" });
    const output = await preview("fails");
    assert.match(output, /\[mandatory\] +version-skew/);
    assert.match(output, /unknown-value .*kubeletIdentityId/);
    assert.match(await scenario.failingUp(), /version-skew/);
    assert.deepEqual(await scenario.machineNames(), machines);
    assert.match((await scenario.resourceIds()).join(), /workers-1/);
  });

  it("rolls a bump in order, and deletes the old identity last", async () => {
    await scenario.pulumi("passes", "config", "set", "app:round", "3");
    scenario.stack.set({ kubernetesVersion: NEW });
    assert.match(await preview("passes"), /Replaces 3 machines/);
    const { steps } = await scenario.stack.up();
    const order = [
      "create workers-3",
      "sandbox-master-0-handover",
      "sandbox-gate",
      "sandbox-rollout",
      "sandbox-settle",
      "delete workers-1",
    ];
    const seen = steps.flatMap(({ op, name }) =>
      order.filter((step) => step === `${op} ${name}` || (step === name && op === "create-replacement")),
    );
    assert.deepEqual(seen, order);
    await scenario.assertHealthy(NEW, 1, 2);
    await assertValuesReachedTheMachines();
  });

  it("puts a new label on every node of the pool and on the next, and replaces no machine", async () => {
    const machines = await scenario.machineNames();
    const nodeLabels = { tier: "web", "node-role.kubernetes.io/web": "" };
    scenario.stack.set({
      "nodePools.apps.nodeLabels": nodeLabels,
      "nodePools.apps.nodeAnnotations": { owner: "shop" },
    });
    await scenario.stack.up();
    const assertLabelled = async (count) => {
      const selector = "--selector=tier=web,node-role.kubernetes.io/web";
      const owners = await scenario.cluster.kubectl(["get", "nodes", selector, "-o", "jsonpath={..annotations.owner}"]);
      assert.deepEqual(owners.split(" "), Array(count).fill("shop"));
    };
    await assertLabelled(2);
    assert.deepEqual(await scenario.machineNames(), machines);
    assert.deepEqual(await scenario.stack.preview(), []);
    // As the autoscaler would, while no update runs.
    const { id, sku } = await scaleSet();
    await callAzure(scenario.sandbox, "PATCH", id, COMPUTE_API, { sku: { ...sku, capacity: 3 } });
    await untilItPasses(() => assertLabelled(3));
  });

  it("has kept the secret out of every log, report, tag and plain state", async () => {
    const secrets = await secretsOf(scenario, { "the password": (await outputs()).password });
    assert.deepEqual(leaksIn(await placesOf(scenario), secrets), []);
  });

  it("is destroyed with its own provider's sign-in", async () => {
    await run("passes", "baton", "unprotect", "--yes");
    await run("passes", "pulumi", "destroy", "--yes", "--skip-preview", "--non-interactive");
    await scenario.assertOnlyLeft();
  });
});
