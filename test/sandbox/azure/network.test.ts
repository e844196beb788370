import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SECOND_SUBSCRIPTION_ID } from "../../../sandbox/azure";
import { sendProbe } from "../../../sandbox/azure/network/probe";
import { location, NETWORK, nicBody, staticAddress, SUBNET, vm, VNET, vnetBody } from "./bodies";
import { field, TestAzure } from "./test-azure";

const NIC = `${NETWORK}/networkInterfaces/nic`;
const LOAD_BALANCER = `${NETWORK}/loadBalancers/api`;
const IN_POOL = { loadBalancerBackendAddressPools: [{ id: `${LOAD_BALANCER}/backendAddressPools/masters` }] };
const sku = { name: "Standard" };
const subnetBody = (addressPrefix: string, more: object = {}): object => ({ properties: { addressPrefix, ...more } });
const peerWith = (id: string): object => ({ properties: { remoteVirtualNetwork: { id } } });

function loadBalancerBody(frontend: object, pool = "masters"): object {
  const rule = {
    protocol: "Tcp",
    frontendPort: 443,
    backendPort: 6443,
    frontendIPConfiguration: { id: `${LOAD_BALANCER}/frontendIPConfigurations/front` },
    backendAddressPool: { id: `${LOAD_BALANCER}/backendAddressPools/${pool}` },
    probe: { id: `${LOAD_BALANCER}/probes/ready` },
  };
  const probe = { protocol: "Https", port: 6443, requestPath: "/readyz", intervalInSeconds: 5 };
  const properties = {
    frontendIPConfigurations: [{ name: "front", properties: frontend }],
    backendAddressPools: [{ name: pool }],
    probes: [{ name: "ready", properties: probe }],
    loadBalancingRules: [{ name: "api", properties: rule }],
  };
  return { location, sku, properties };
}

test("an address must be free, inside its subnet and not reserved", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.put(`${NIC}0`, nicBody());
  const refusalAt = (address: string): Promise<unknown> => azure.refusal("PUT", NIC, nicBody(staticAddress(address)));
  assert.equal(await refusalAt("10.0.0.4"), "PrivateIPAddressIsAllocated");
  assert.equal(await refusalAt("10.0.0.3"), "PrivateIPAddressInReservedRange");
  assert.equal(await refusalAt("10.0.0.255"), "PrivateIPAddressInReservedRange");
  assert.equal(await refusalAt("10.0.1.4"), "PrivateIPAddressNotInSubnet");
});

test("a subnet lies in its vnet, apart from others, and is fixed while in use", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.put(NIC, nicBody());
  assert.equal(await azure.refusal("PUT", `${SUBNET}2`, subnetBody("10.1.0.0/24")), "NetcfgSubnetRangeOutsideVnet");
  assert.equal(await azure.refusal("PUT", `${SUBNET}2`, subnetBody("10.0.0.128/25")), "NetcfgSubnetRangesOverlap");
  assert.equal(await azure.refusal("PUT", SUBNET, subnetBody("10.0.0.0/23")), "InUseSubnetCannotBeUpdated");
  const dangling = subnetBody("10.0.0.0/24", { routeTable: { id: `${NETWORK}/routeTables/none` } });
  assert.equal(await azure.refusal("PUT", SUBNET, dangling), "InvalidResourceReference");
  assert.equal(await azure.refusal("DELETE", SUBNET), "InUseSubnetCannotBeDeleted");
});

test("a vnet's PUT deletes the subnets that it leaves out, unless they are in use", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.put(NIC, nicBody());
  assert.equal(await azure.refusal("PUT", VNET, vnetBody("10.0.0.0/16")), "InUseSubnetCannotBeDeleted");
  await azure.arm("DELETE", NIC);
  await azure.put(VNET, vnetBody("10.0.0.0/16"));
  assert.deepEqual(await azure.read(VNET, "properties.subnets"), []);
});

test("a peering needs both sides, and stays disconnected once one goes", async (t) => {
  const azure = await TestAzure.start(t);
  const hubGroup = `/subscriptions/${SECOND_SUBSCRIPTION_ID}/resourceGroups/hub`;
  const hub = `${hubGroup}/providers/Microsoft.Network/virtualNetworks/hub`;
  const [out, back] = [`${VNET}/virtualNetworkPeerings/out`, `${hub}/virtualNetworkPeerings/back`];
  await azure.put(hubGroup, { location });
  await azure.put(hub, vnetBody("10.9.0.0/16"));
  await azure.put(out, peerWith(hub));
  assert.equal(await azure.read(out, "properties.peeringState"), "Initiated");
  await azure.put(back, peerWith(VNET));
  assert.equal(await azure.read(out, "properties.peeringState"), "Connected");

  await azure.put(`${VNET}2`, vnetBody("10.0.0.0/20"));
  const twin = `${VNET}2/virtualNetworkPeerings/out`;
  assert.equal(await azure.refusal("PUT", twin, peerWith(VNET)), "VnetAddressSpacesOverlap");
  assert.equal(await azure.refusal("PUT", twin, peerWith(hub)), "VnetAddressSpaceOverlapsWithAlreadyPeeredVnet");

  await azure.arm("DELETE", out);
  assert.equal(await azure.read(back, "properties.peeringState"), "Disconnected");
  assert.equal(await azure.refusal("PUT", out, peerWith(hub)), "RemotePeeringIsDisconnected");
});

test("while a subnet is written, its vnet takes no other write", async (t) => {
  const azure = await TestAzure.start(t);
  await azure.put(`${VNET}2`, vnetBody("10.9.0.0/16"));
  const [, subnet, peering] = await Promise.all([
    azure.put(`${SUBNET}2`, subnetBody("10.0.2.0/24")),
    azure.refusal("PUT", `${SUBNET}3`, subnetBody("10.0.3.0/24")),
    azure.refusal("PUT", `${VNET}/virtualNetworkPeerings/out`, peerWith(`${VNET}2`)),
  ]);
  assert.deepEqual([subnet, peering], ["AnotherOperationInProgress", "ReferencedResourceNotProvisioned"]);
});

test("a route is wired once its table is on a subnet, and only towards a NIC that forwards", async (t) => {
  const azure = await TestAzure.start(t);
  const table = `${NETWORK}/routeTables/pods`;
  await azure.put(`${NIC}4`, nicBody({}, { enableIPForwarding: true }));
  await azure.put(`${NIC}5`, nicBody());
  const routes = [4, 5].map((host) => ({
    name: `node____${host}`,
    properties: {
      addressPrefix: `10.244.${host}.0/24`,
      nextHopType: "VirtualAppliance",
      nextHopIpAddress: `10.0.0.${host}`,
    },
  }));
  await azure.put(table, { location, properties: { routes } });
  assert.deepEqual(azure.hardware.wiring.routes, []);
  await azure.put(SUBNET, subnetBody("10.0.0.0/24", { routeTable: { id: table } }));
  assert.deepEqual(azure.hardware.wiring.routes, [{ prefix: "10.244.4.0/24", nextHopAddress: "10.0.0.4" }]);

  const read = await azure.http("GET", table);
  const writeBack = () => azure.http("PUT", table, JSON.parse(read.body), { "if-match": field(read, "etag") });
  assert.deepEqual([(await writeBack()).status, (await writeBack()).status], [200, 412]);
});

test("a load balancer sends flows only to backends that pass its probe, and keeps a pool that is in use", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const azure = await TestAzure.start(t);
  const frontend = { subnet: { id: SUBNET }, ...staticAddress("10.0.0.250") };
  await azure.put(LOAD_BALANCER, loadBalancerBody(frontend));
  await azure.createVm("m", vm("m"), nicBody(IN_POOL));
  const rule = { frontendAddress: "10.0.0.250", frontendPort: 443, backendPort: 6443 };
  assert.deepEqual(azure.hardware.wiring.loadBalancerRules, [{ ...rule, backendAddresses: ["10.0.0.4"] }]);
  azure.probeAnswer = "refused";
  t.mock.timers.tick(5000);
  await nextTurn();
  assert.deepEqual(azure.hardware.wiring.loadBalancerRules, [{ ...rule, backendAddresses: [] }]);
  assert.equal(
    await azure.refusal("PUT", LOAD_BALANCER, loadBalancerBody(frontend, "other")),
    "CannotRemoveInUseBackendAddressPool",
  );
});

test("a public frontend is closed until a security group allows the port", async (t) => {
  const azure = await TestAzure.start(t);
  const [address, group] = [`${NETWORK}/publicIPAddresses/api`, `${NETWORK}/networkSecurityGroups/nodes`];
  await azure.put(address, { location, sku, properties: { publicIPAllocationMethod: "Static" } });
  await azure.put(group, { location });
  await azure.put(LOAD_BALANCER, loadBalancerBody({ publicIPAddress: { id: address } }));
  await azure.createVm("m", vm("m"), nicBody(IN_POOL, { networkSecurityGroup: { id: group } }));
  const backends = (): unknown => azure.hardware.wiring.loadBalancerRules[0]?.backendAddresses;
  assert.deepEqual(backends(), []);
  const anywhere = { sourceAddressPrefix: "*", sourcePortRange: "*", destinationAddressPrefix: "*" };
  const allow = { priority: 100, direction: "Inbound", access: "Allow", protocol: "Tcp", destinationPortRange: "6443" };
  await azure.put(`${group}/securityRules/api`, { properties: { ...anywhere, ...allow } });
  await nextTurn();
  assert.deepEqual(backends(), ["10.0.0.4"]);
  assert.equal(await azure.refusal("DELETE", address), "PublicIPAddressCannotBeDeleted");
  assert.equal(await azure.refusal("DELETE", group), "InUseNetworkSecurityGroupCannotBeDeleted");
});

test("a probe takes only status 200 as healthy", async () => {
  const server = createServer(({ url }, response) => response.writeHead(url === "/readyz" ? 200 : 204).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const probe = (requestPath: string): Promise<string> =>
    sendProbe("127.0.0.1", { protocol: "Http", port, requestPath, intervalInSeconds: 5, probeThreshold: 1 });
  const answers = [await probe("/readyz"), await probe("/other")];
  await once(server.close(), "close");
  assert.deepEqual([...answers, await probe("/readyz")], ["healthy", "refused", "refused"]);
});
