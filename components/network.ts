import * as network from "@pulumi/azure-native/network";
import type { input } from "@pulumi/azure-native/types";
import * as pulumi from "@pulumi/pulumi";
import { machineSubnetOf } from "../model/addresses";
import { PROBE_INTERVAL_SECONDS } from "../model/boot/kubeadm";
import { API_PORT, MACHINE_SUBNET, virtualNetworkNameOf } from "../model/names";
import type { ClusterSpec } from "../model/spec";
import type { Placement } from "./placement";

// The cloud provider names its own balancers after the cluster, and deletes them. No cluster's name has a dot.
const BALANCER = "baton.api";
const API = "api";
// The cloud provider's own rules start at 500.
const API_RULE_PRIORITY = 100;

type Frontend = input.network.FrontendIPConfigurationArgs;

export interface NetworkArgs {
  readonly spec: ClusterSpec;
  readonly placement: Placement;
  readonly resourceGroupId: pulumi.Output<string>;
}

/** Everything between the machines and the world. None of it depends on a version. */
export class Network extends pulumi.ComponentResource {
  readonly virtualNetwork: network.VirtualNetwork;
  readonly subnet: network.Subnet;
  readonly securityGroup: network.NetworkSecurityGroup;
  readonly routeTable: network.RouteTable;
  readonly apiAddress: pulumi.Output<string>;
  readonly apiBackendPoolId: pulumi.Output<string>;

  constructor(name: string, { spec, placement, resourceGroupId }: NetworkArgs, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Network", name, {}, opts);
    const child = { parent: this };
    const { resourceGroupName } = placement;
    // Lists of children (subnets, peerings, rules, routes) are left out: given inline, they would wipe what others add.
    this.virtualNetwork = new network.VirtualNetwork(
      name,
      {
        ...placement,
        virtualNetworkName: virtualNetworkNameOf(spec.clusterName),
        addressSpace: { addressPrefixes: [spec.network.addressPrefix] },
      },
      child,
    );
    this.securityGroup = new network.NetworkSecurityGroup(
      name,
      { ...placement, networkSecurityGroupName: "machines" },
      child,
    );
    this.routeTable = new network.RouteTable(name, { ...placement, routeTableName: "pods" }, child);
    const outbound = this.publicAddress(`${name}-outbound`, "outbound", placement);
    const natGateway = new network.NatGateway(
      name,
      { ...placement, natGatewayName: "outbound", sku: { name: "Standard" }, publicIpAddresses: [{ id: outbound.id }] },
      child,
    );
    this.subnet = new network.Subnet(
      name,
      {
        resourceGroupName,
        virtualNetworkName: this.virtualNetwork.name,
        subnetName: MACHINE_SUBNET,
        addressPrefix: machineSubnetOf(spec.network.addressPrefix),
        networkSecurityGroup: { id: this.securityGroup.id },
        routeTable: { id: this.routeTable.id },
        natGateway: { id: natGateway.id },
        defaultOutboundAccess: false,
      },
      child,
    );
    const { address, frontend } = this.apiFrontend(name, spec, placement);
    const balancer = this.apiBalancer(name, placement, resourceGroupId, frontend);
    // Azure's default rules already admit the vnet and its peers.
    if (!spec.privateIpAddress) this.admitApiClients(name, spec, placement, addressOf(outbound));
    this.apiAddress = address;
    this.apiBackendPoolId = pulumi.interpolate`${balancer.id}/backendAddressPools/${API}`;
    this.registerOutputs();
  }

  private publicAddress(name: string, publicIpAddressName: string, placement: Placement): network.PublicIPAddress {
    const args = { ...placement, publicIpAddressName, sku: { name: "Standard" }, publicIPAllocationMethod: "Static" };
    return new network.PublicIPAddress(name, args, { parent: this });
  }

  private apiFrontend(
    name: string,
    { privateIpAddress }: ClusterSpec,
    placement: Placement,
  ): { address: pulumi.Output<string>; frontend: Frontend } {
    if (privateIpAddress) {
      const frontend = {
        subnet: { id: this.subnet.id },
        privateIPAllocationMethod: "Static",
        privateIPAddress: privateIpAddress,
      };
      return { address: pulumi.output(privateIpAddress), frontend };
    }
    const publicAddress = this.publicAddress(`${name}-api`, API, placement);
    return { address: addressOf(publicAddress), frontend: { publicIPAddress: { id: publicAddress.id } } };
  }

  private apiBalancer(
    name: string,
    placement: Placement,
    groupId: pulumi.Output<string>,
    frontend: Frontend,
  ): network.LoadBalancer {
    const own = (kind: string): { id: pulumi.Output<string> } => ({
      id: pulumi.interpolate`${groupId}/providers/Microsoft.Network/loadBalancers/${BALANCER}/${kind}/${API}`,
    });
    const probe = {
      name: API,
      protocol: "Https",
      port: API_PORT,
      requestPath: "/readyz",
      intervalInSeconds: PROBE_INTERVAL_SECONDS,
      probeThreshold: 1,
    };
    const rule = {
      name: API,
      protocol: "Tcp",
      frontendPort: API_PORT,
      backendPort: API_PORT,
      frontendIPConfiguration: own("frontendIPConfigurations"),
      backendAddressPool: own("backendAddressPools"),
      probe: own("probes"),
      disableOutboundSnat: true,
      enableTcpReset: true,
      idleTimeoutInMinutes: 30,
    };
    const args = {
      ...placement,
      loadBalancerName: BALANCER,
      sku: { name: "Standard" },
      frontendIPConfigurations: [{ name: API, ...frontend }],
      backendAddressPools: [{ name: API }],
      probes: [probe],
      loadBalancingRules: [rule],
    };
    return new network.LoadBalancer(`${name}-api`, args, { parent: this });
  }

  private admitApiClients(
    name: string,
    spec: ClusterSpec,
    placement: Placement,
    outboundAddress: pulumi.Output<string>,
  ): void {
    // Workers reach the public endpoint from the NAT gateway's address.
    const sources =
      spec.authorizedIpRanges.length > 0
        ? { sourceAddressPrefixes: [...spec.authorizedIpRanges, pulumi.interpolate`${outboundAddress}/32`] }
        : { sourceAddressPrefix: "*" };
    const args = {
      resourceGroupName: placement.resourceGroupName,
      networkSecurityGroupName: this.securityGroup.name,
      securityRuleName: API,
      priority: API_RULE_PRIORITY,
      direction: "Inbound",
      access: "Allow",
      protocol: "Tcp",
      ...sources,
      sourcePortRange: "*",
      destinationAddressPrefix: machineSubnetOf(spec.network.addressPrefix),
      destinationPortRange: String(API_PORT),
    };
    new network.SecurityRule(`${name}-api`, args, { parent: this });
  }
}

function addressOf(publicAddress: network.PublicIPAddress): pulumi.Output<string> {
  return publicAddress.ipAddress.apply((address) => {
    if (!address) throw new Error("Azure gave a static public IP no address.");
    return address;
  });
}
