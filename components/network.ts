import * as network from "@pulumi/azure-native/network";
import * as pulumi from "@pulumi/pulumi";
import { machineSubnetOf } from "../model/azure/cidr";
import { parentResourceOf } from "../model/azure/existing-resources";
import { ownName } from "../model/spec/cluster-spec";
import { MACHINE_SUBNET, virtualNetworkNameOf } from "../model/spec/names";
import { type ApiEndpoint, declareApiEndpoint, declarePublicAddress, type EndpointNetwork } from "./api-endpoint";
import { existingPart, type FoundationContext } from "./foundation-context";

interface MachineSubnet extends Omit<EndpointNetwork, "securityGroupName"> {
  readonly virtualNetworkId: pulumi.Output<string>;
  readonly routeTableId: pulumi.Output<string | undefined>;
}

/** The vnet, subnet, outbound connectivity and API server endpoint. None of them depends on a version. */
export class Network extends pulumi.ComponentResource {
  readonly virtualNetworkId: MachineSubnet["virtualNetworkId"];
  readonly subnetId: MachineSubnet["subnetId"];
  readonly subnetPrefix: MachineSubnet["subnetPrefix"];
  readonly routeTableId: MachineSubnet["routeTableId"];
  readonly outboundAddress: MachineSubnet["outboundAddress"];
  readonly securityGroupName: pulumi.Output<string>;
  readonly securityGroupId: pulumi.Output<string>;
  /** Settings for each NIC. Baton never changes an existing subnet, so the security group goes on the NICs instead. */
  readonly nicSettings: {
    readonly enableIPForwarding: boolean;
    readonly networkSecurityGroup?: { id: pulumi.Output<string> };
  };
  readonly apiAddress: ApiEndpoint["address"];
  readonly apiBackendPoolId: ApiEndpoint["backendPoolId"];

  constructor(name: string, context: FoundationContext, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Network", name, {}, opts);
    const { spec, resourceDefaults } = context;
    const { addressPrefix } = spec.network;
    // Lists of children (subnets, peerings, rules, routes) are left out: given inline, they would wipe what others add.
    const securityGroup = new network.NetworkSecurityGroup(
      name,
      { ...resourceDefaults, networkSecurityGroupName: ownName(spec, "securityGroup") },
      { parent: this },
    );
    const machineSubnet = addressPrefix
      ? this.ownSubnet(name, context, addressPrefix, securityGroup)
      : existingSubnet(context);
    const endpoint = declareApiEndpoint(
      name,
      context,
      { ...machineSubnet, securityGroupName: securityGroup.name },
      this,
    );
    this.virtualNetworkId = machineSubnet.virtualNetworkId;
    this.subnetId = machineSubnet.subnetId;
    this.subnetPrefix = machineSubnet.subnetPrefix;
    this.routeTableId = machineSubnet.routeTableId;
    this.outboundAddress = machineSubnet.outboundAddress;
    this.securityGroupName = securityGroup.name;
    this.securityGroupId = securityGroup.id;
    // With kubenet, Azure routes each node's pods to its NIC, and the user's own plugin may do the same. Calico and
    // Cilium wrap pods' packets in VXLAN. Landing zones deny forwarding by default, so it is on only where it is needed.
    const enableIPForwarding = ["kubenet", "none"].includes(spec.networkPlugin);
    this.nicSettings = {
      enableIPForwarding,
      ...(!addressPrefix && { networkSecurityGroup: { id: securityGroup.id } }),
    };
    this.apiAddress = endpoint.address;
    this.apiBackendPoolId = endpoint.backendPoolId;
    this.registerOutputs();
  }

  private ownSubnet(
    name: string,
    context: FoundationContext,
    addressPrefix: string,
    securityGroup: network.NetworkSecurityGroup,
  ): MachineSubnet {
    const { spec, resourceDefaults } = context;
    const child = { parent: this };
    const virtualNetwork = new network.VirtualNetwork(
      name,
      {
        ...resourceDefaults,
        virtualNetworkName: virtualNetworkNameOf(spec.clusterName),
        addressSpace: { addressPrefixes: [addressPrefix] },
      },
      child,
    );
    const routeTable = new network.RouteTable(
      name,
      { ...resourceDefaults, routeTableName: ownName(spec, "routeTable") },
      child,
    );
    const outbound =
      spec.outboundType === "natGateway" ? declarePublicAddress(name, "outbound", context, this) : undefined;
    const natGateway =
      outbound &&
      new network.NatGateway(
        name,
        {
          ...resourceDefaults,
          natGatewayName: ownName(spec, "outbound"),
          sku: { name: "Standard" },
          publicIpAddresses: [{ id: outbound.id }],
        },
        child,
      );
    const subnet = new network.Subnet(
      name,
      {
        resourceGroupName: resourceDefaults.resourceGroupName,
        virtualNetworkName: virtualNetwork.name,
        subnetName: MACHINE_SUBNET,
        addressPrefix: machineSubnetOf(addressPrefix),
        networkSecurityGroup: { id: securityGroup.id },
        routeTable: { id: routeTable.id },
        natGateway: natGateway && { id: natGateway.id },
        defaultOutboundAccess: false,
      },
      child,
    );
    return {
      virtualNetworkId: virtualNetwork.id,
      subnetId: subnet.id,
      subnetPrefix: pulumi.output(machineSubnetOf(addressPrefix)),
      routeTableId: routeTable.id,
      outboundAddress: outbound?.address,
    };
  }
}

function existingSubnet(context: FoundationContext): MachineSubnet {
  const [subnetId, { prefix, routeTableId }] = [existingPart(context, "subnetId"), existingPart(context, "subnet")];
  return {
    virtualNetworkId: subnetId.apply(parentResourceOf),
    subnetId,
    subnetPrefix: prefix,
    routeTableId,
    outboundAddress: undefined,
  };
}
