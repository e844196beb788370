// The network and the identities, declared against a local Azure through the sandbox's provider.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { NetworkInterface } from "@pulumi/azure-native/network";
import { declareIdentities } from "../../components/identities";
import { Network } from "../../components/network";
import { findInAzure } from "../../hooks/clients/azure/find";
import { AzureInventoryClient } from "../../hooks/clients/azure/skus-and-quota";
import { readControlPlaneRoles, readRights } from "../../hooks/steps/observe/roles";
import { requiredRolesOf, rolesToGrantWith } from "../../model/spec/required-roles";
import { ROLE_IDS, ROLES } from "../../sandbox/azure/identity/roles";
import { PIPELINE } from "../../sandbox/azure/tenant";
import { AzureNativeProvider } from "../../sandbox/plugins/azure-native/provider";
import { connected } from "../hooks/clients/azure/connected";
import { GROUP, location, NETWORK, vm, vnetBody } from "../sandbox/azure/bodies";
import { field } from "../sandbox/azure/test-azure";
import { aSpec, withPool } from "../support/model";
import { assignRole, defineRole } from "../support/narrow-roles";

const ATTEMPT = { preview: false, signal: new AbortController().signal };
const THEIRS = GROUP.replace(/rg$/, "theirs");
const SPOKE = `${THEIRS}/providers/Microsoft.Network/virtualNetworks/spoke`;
const subnetId = `${SPOKE}/subnets/nodes`;
const routeTableId = `${THEIRS}/providers/Microsoft.Network/routeTables/nodes`;
const subnet = { prefix: "10.8.0.0/24", routeTableId };
const IN_THEIR_SUBNET = { resourceGroupId: GROUP, network: { subnetId } };

/** Creates the foundation and a control plane node's NIC. Resolves to each resource, or to Azure's refusal of it. */
async function build(azure, keys, clientId = azure.azure.environment.ARM_CLIENT_ID) {
  const provider = new AzureNativeProvider(azure.transport, { ...azure.azure.environment, ARM_CLIENT_ID: clientId });
  const [made, ignored, refusals, declared] = [[], new Map(), [], []];
  await pulumi.runtime.setMocks({
    call: () => ({}),
    async newResource({ type, name, inputs: news, custom }) {
      if (!custom) return { state: {} };
      const subject = { type, name };
      const { inputs } = await provider.check(subject, {}, news);
      const { id = "refused", outputs = {} } = await provider
        .create(subject, inputs, ATTEMPT)
        .catch(({ message }) => (refusals.push(message), {}));
      made.push({ subject, stored: { id, inputs, outputs }, ignoreChanges: ignored.get(type + name) ?? [] });
      return { id, state: outputs };
    },
  });
  const note = ({ resource, type, name, opts }) => {
    ignored.set(type + name, opts.ignoreChanges);
    declared.push(resource);
  };
  const context = {
    spec: aSpec(keys),
    resourceDefaults: { resourceGroupName: pulumi.output("rg"), location, tags: {} },
    resourceGroupId: pulumi.output(GROUP),
    existing: pulumi.output({ subnetId, subnet }),
  };
  const options = { transformations: [note] };
  const network = new Network("shop", context, options);
  declareIdentities("shop", context, options);
  const ipConfigurations = [
    {
      name: "a",
      subnet: { id: network.subnetId },
      loadBalancerBackendAddressPools: [{ id: network.apiBackendPoolId }],
    },
  ];
  const nic = { ...context.resourceDefaults, networkInterfaceName: "m", ...network.nicSettings, ipConfigurations };
  new NetworkInterface("m", nic, options);
  await Promise.all(declared.map(({ urn }) => new Promise((resolve) => urn.apply(resolve))));
  return { provider, made, refusals, of: (type) => made.find(({ subject }) => subject.type.endsWith(type)).stored };
}

async function makeTheirNetwork(azure) {
  await azure.put(THEIRS, { location });
  await azure.put(routeTableId, { location, properties: {} });
  await azure.put(SPOKE, vnetBody("10.8.0.0/16"));
  await azure.put(subnetId, { properties: { addressPrefix: subnet.prefix, routeTable: { id: routeTableId } } });
}

/** The calls of cloud-provider-azure that reach outside the cluster's resource group. Returns the codes of refusals. */
async function actAsCloudProvider(azure, token) {
  const pool = { name: "shop", properties: { virtualNetwork: { id: SPOKE } } };
  const frontend = { name: "web", properties: { subnet: { id: subnetId } } };
  const balancer = (properties) => ({ location, sku: { name: "Standard" }, properties });
  const calls = [
    ["GET", subnetId],
    ["GET", routeTableId],
    ["PUT", routeTableId, { location, properties: { routes: [], subnets: [{ id: `${SPOKE}2/subnets/other` }] } }],
    ["PUT", `${NETWORK}/loadBalancers/internal`, balancer({ frontendIPConfigurations: [frontend] })],
    ["PUT", `${NETWORK}/loadBalancers/internal/backendAddressPools/shop`, pool],
    ["PUT", `${NETWORK}/loadBalancers/public`, balancer({ backendAddressPools: [pool] })],
  ];
  const codes = [];
  for (const [method, path, body] of calls)
    codes.push(field(await azure.http(method, path, body, { authorization: `Bearer ${token}` }), "error.code"));
  return codes.filter(Boolean);
}

/** As a control plane node gets it. */
async function tokenOf(azure, { id, outputs }) {
  const identity = { type: "UserAssigned", userAssignedIdentities: { [id]: {} } };
  await azure.compute.virtualMachines.createOrUpdate("rg", "m", { ...vm("m"), identity });
  [{ address: azure.source }] = (await azure.azure.control({ kind: "inventory" })).machines;
  const path = `/identity/token?resource=https://management.azure.com/&client_id=${outputs.clientId}`;
  return field(await azure.send({ path, headers: { "x-identity-header": "sandbox" } }), "access_token");
}

test("with the roles that the preview asks for, a runner builds in another team's vnet", async (t) => {
  const { azure, arm } = await connected(t, PIPELINE);
  await makeTheirNetwork(azure);
  const spec = aSpec(IN_THEIR_SUBNET);
  const grant = async (needs) => {
    for (const { role, scope } of needs)
      await azure.grant(
        PIPELINE.objectId,
        Object.keys(ROLE_IDS).find((key) => ROLES[ROLE_IDS[key]].name === role),
        scope,
      );
  };
  const inventory = new AzureInventoryClient(arm);
  const toGrantWith = async () => {
    const held = await readControlPlaneRoles(spec, { subnet }, GROUP, inventory);
    return (await readRights(rolesToGrantWith(spec, { subnet }, held), inventory.roles)).items;
  };
  await grant(requiredRolesOf(spec, { subnet }, GROUP));
  const needs = await toGrantWith();
  assert.deepEqual(
    needs.map(({ isHeld }) => isHeld),
    [false, false, false, false],
  );
  await grant(needs);
  const { of, refusals } = await build(azure, IN_THEIR_SUBNET, PIPELINE.clientId);
  assert.deepEqual(refusals, []);
  assert.deepEqual(await toGrantWith(), []);
  assert.deepEqual(await actAsCloudProvider(azure, await tokenOf(azure, of("UserAssignedIdentity"))), []);
});

for (const [pool, mayScale] of [
  [{}, false],
  [{ count: undefined, minCount: 1, maxCount: 3 }, true],
])
  test(`the identity ${mayScale ? "may resize an autoscaled pool" : "may resize no fixed pool"}, and reaches no key`, async (t) => {
    const { azure } = await connected(t);
    const { of } = await build(azure, withPool(pool));
    const authorization = `Bearer ${await tokenOf(azure, of("UserAssignedIdentity"))}`;
    const [set, master] = ["virtualMachineScaleSets/apps", "virtualMachines/m"].map(
      (path) => `${GROUP}/providers/Microsoft.Compute/${path}`,
    );
    const expected = {
      [`PATCH ${set}`]: mayScale,
      [`POST ${set}/delete`]: mayScale,
      [`PUT ${set}/virtualMachines/0`]: true,
      [`PUT ${GROUP}/providers/Microsoft.Compute/disks/volume`]: true,
      [`GET ${GROUP}`]: true,
      [`DELETE ${set}`]: false,
      [`PUT ${set}/extensions/boot`]: false,
      [`POST ${set}/virtualMachines/0/runCommand`]: false,
      [`PATCH ${master}`]: false,
      [`GET ${master}/runCommands/join`]: false,
      [`PUT ${master}/runCommands/join`]: false,
      [`PUT ${NETWORK}/networkInterfaces/m`]: false,
      [`POST ${GROUP}/providers/Microsoft.Storage/storageAccounts/state/listKeys`]: false,
    };
    const allowed = {};
    for (const request of Object.keys(expected))
      allowed[request] = (await azure.http(...request.split(" "), undefined, { authorization })).status !== 403;
    assert.deepEqual(allowed, expected);
  });

test("a lost state finds the role and its assignment, and imports them as they are declared", async (t) => {
  const { azure, arm } = await connected(t);
  const { provider, made } = await build(azure, {});
  const ofRoles = made.filter(({ subject }) => subject.type.includes(":authorization:"));
  assert.equal(ofRoles.length, 2);
  for (const { subject, stored } of ofRoles) {
    const id = await findInAzure(arm, { type: subject.type, inputs: stored.inputs });
    const { inputs } = await provider.read(subject, { id, inputs: {}, outputs: {} });
    assert.deepEqual(provider.diff(subject, inputs, stored.inputs).changes, []);
  }
});

test("the preview misses a role of an existing identity for as long as Azure refuses the cloud provider", async (t) => {
  const { azure, arm } = await connected(t);
  await makeTheirNetwork(azure);
  const principalId = PIPELINE.objectId;
  const signedIn = await azure.signIn("https://management.azure.com/.default", undefined, PIPELINE.clientId);
  const needs = requiredRolesOf(aSpec(IN_THEIR_SUBNET), { subnet, controlPlaneIdentity: { principalId } }, GROUP);
  const judge = async () => {
    const { items } = await readRights(needs, new AzureInventoryClient(arm).roles);
    const missing = items.filter(({ isHeld }) => !isHeld).map(({ action }) => action);
    return [missing, await actAsCloudProvider(azure, field(signedIn, "access_token"))];
  };
  const role = await defineRole(azure.azure);
  for (const scope of [GROUP, subnetId, routeTableId]) await assignRole(azure.azure, principalId, role, scope);
  assert.deepEqual(await judge(), [
    ["Microsoft.Network/virtualNetworks/joinLoadBalancer/action"],
    ["LinkedAuthorizationFailed", "LinkedAuthorizationFailed"],
  ]);
  await assignRole(azure.azure, principalId, role, SPOKE);
  assert.deepEqual(await judge(), [[], []]);
});

test("a refresh finds no change where Azure has only added references back", async (t) => {
  const { provider, made } = await build((await connected(t)).azure, {});
  const changed = [];
  for (const { subject, stored, ignoreChanges } of made) {
    const { changes } = provider.diff(subject, (await provider.read(subject, stored)).inputs, stored.inputs);
    changed.push(...changes.filter(({ property }) => !ignoreChanges.includes(property)).map(({ path }) => path));
  }
  assert.deepEqual([made.length > 10, changed], [true, []]);
});

test("new tags can be sent to the load balancer with the pool that a refresh has read", async (t) => {
  const { provider, made } = await build((await connected(t)).azure, {});
  const { subject, stored } = made.find((each) => each.subject.type.endsWith("LoadBalancer"));
  const { inputs } = await provider.read(subject, stored);
  const outputs = await provider.update(subject, stored, { ...inputs, tags: { a: "b" } }, ATTEMPT);
  assert.deepEqual([outputs.tags, outputs.backendAddressPools[0].loadBalancerBackendAddresses.length], [{ a: "b" }, 1]);
});

for (const [networkPlugin, isDenied] of Object.entries({ calico: false, cilium: false, kubenet: true }))
  test(`a policy against IP forwarding ${isDenied ? "denies" : "admits"} a NIC for ${networkPlugin}`, async (t) => {
    const { azure } = await connected(t);
    await azure.azure.control({ kind: "fault", fault: "deny-forwarding" });
    const { refusals } = await build(azure, { network: { networkPlugin } });
    assert.deepEqual(
      refusals.map((message) => /Code="(\w+)"/.exec(message)[1]),
      isDenied ? ["RequestDisallowedByPolicy"] : [],
    );
  });
