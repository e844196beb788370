// A cluster in another team's vnet, whose runner has just the manual's roles, and whose identity Baton makes. Each test
// starts where the last one ended.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { PIPELINE } from "../../sandbox/azure/tenant";
import { groupId, Owner } from "../../sandbox/harness/existing-resources";
import { deployWeb, NAMESPACE } from "../../sandbox/harness/workload";
import { defineRole } from "../support/narrow-roles";
import { OLD, Scenario, untilItPasses } from "../support/scenario";

const [TEAM, THEIRS] = [groupId("team"), groupId("network")];
const [VNET, ROUTE_TABLE, NAT_GATEWAY] = ["virtualNetworks", "routeTables", "natGateways"].map(
  (type) => `${THEIRS}/providers/Microsoft.Network/${type}/spoke`,
);
const SUBNET = `${VNET}/subnets/nodes`;

const config = {
  "azure-native:clientId": PIPELINE.clientId,
  "baton:resourceGroupId": TEAM,
  "baton:deletionProtection": false,
  "baton:network": { subnetId: SUBNET },
};

describe("a cluster with the least roles", () => {
  const scenario = new Scenario("azure");
  let [owner, existingIds] = [];
  const refusals = async () =>
    (await scenario.journalSince(0))
      .filter(({ status }) => status === 403)
      .map(({ caller, path }) => `${caller} ${path}`);

  before(async () => {
    await scenario.start({ workers: 1, config });
    scenario.stack.set({ "identity.controlPlaneRoleId": await defineRole(scenario.sandbox) });
    owner = new Owner(scenario.sandbox, "westeurope");
    for (const id of [TEAM, THEIRS]) await owner.group(id);
    await owner.vnet(VNET, "10.8.0.0/16");
    await owner.network(ROUTE_TABLE, {});
    await owner.network(NAT_GATEWAY, {}, { sku: { name: "Standard" } });
    const attached = { routeTable: { id: ROUTE_TABLE }, natGateway: { id: NAT_GATEWAY } };
    await owner.network(SUBNET, { addressPrefix: "10.8.0.0/24", ...attached });
    await owner.grant(PIPELINE.objectId, "reader");
    await owner.grant(PIPELINE.objectId, "contributor", TEAM);
    await owner.grant(PIPELINE.objectId, "networkContributor", SUBNET);
    // This one lets a token read the cluster state blob, and not write it.
    await owner.grant(PIPELINE.objectId, "blobReader", TEAM);
    for (const scope of [TEAM, ROUTE_TABLE]) await owner.grant(PIPELINE.objectId, "accessAdministrator", scope);
  });
  after(() => scenario.stop());

  it("is refused while the runner cannot grant a role on the vnet", async () => {
    assert.match(
      await scenario.failingUp(),
      /control-plane-role: .* on \S+\/virtualnetworks\/spoke\. Grant it the role Role/,
    );
    await owner.grant(PIPELINE.objectId, "accessAdministrator", VNET);
    existingIds = await scenario.resourceIds();
  });

  it("is built, and serves a public and an internal Service, with no call refused", async () => {
    await scenario.build();
    await scenario.assertHealthy(OLD, 1, 1);
    await deployWeb(scenario.cluster, "LoadBalancer");
    await scenario.awaitLoadBalancer();
    await deployWeb(scenario.cluster, "LoadBalancer", {
      "service.beta.kubernetes.io/azure-load-balancer-internal": "true",
    });
    await untilItPasses(async () =>
      assert.match(await scenario.cluster.kubectl(["get", "service/web", "-n", NAMESPACE]), / 10\.8\.0\./),
    );
    await scenario.awaitLoadBalancer();
    assert.deepEqual(await refusals(), []);
  });

  it("keeps no Run Command, and gets a log each time that one is asked for", async () => {
    const [master] = await scenario.machineNames("master-");
    for (let asked = 0; asked < 2; asked++) assert.match(await scenario.batonSays("logs", master), /kubeadm init/);
    assert.deepEqual(
      (await scenario.resourceIds()).filter((id) => id.includes("/runcommands/")),
      [],
    );
  });

  it("has nothing to change after a refresh", async () => {
    await scenario.pulumi("passes", "refresh", "--yes", "--skip-preview");
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("refuses to grow on a withdrawn image, and names one that is offered", async () => {
    await scenario.fault("withdraw-images");
    scenario.stack.set({ "nodePools.apps.count": 2 });
    const output = await scenario.failingUp();
    const [, image] =
      /image-unavailable: .* Set it to "(\S+)".* set only baton:nodePools\.apps\.nodeImage/.exec(output) ?? [];
    assert.ok(image, output);
    const masters = await scenario.machineNames("master-");
    scenario.stack.set({ "nodePools.apps.nodeImage": image, "nodePools.apps.count": 2 });
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 1, 2);
    assert.deepEqual(await scenario.machineNames("master-"), masters);
  });

  it("is destroyed with its role assignments", async () => {
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    assert.deepEqual(await scenario.resourceIds(), existingIds);
  });
});
