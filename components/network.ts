import * as network from "@pulumi/azure-native/network";
import * as pulumi from "@pulumi/pulumi";
import { machineSubnetOf } from "../model/azure/cidr";
import { holderOf } from "../model/azure/existing-resources";
import { ownName } from "../model/spec/cluster-spec";
import { MACHINE_SUBNET, virtualNetworkNameOf } from "../model/spec/names";
import { type ApiEndpoint, declareApiEndpoint, declarePublicAddress, type Surroundings } from "./api-endpoint";
import { lentPart, type Site } from "./foundation-context";

interface Ground extends Omit<Surroundings, "securityGroupName"> {
  readonly virtualNetworkId: pulumi.Output<string>;
  readonly routeTableId: pulumi.Output<string | undefined>;
}

/** Everything between the machines and the world. None of it depends on a version. */
export class Network extends pulumi.ComponentResource {
  readonly virtualNetworkId: Ground["virtualNetworkId"];
  readonly subnetId: Ground["subnetId"];
  readonly subnetPrefix: Ground["subnetPrefix"];
  readonly routeTableId: Ground["routeTableId"];
  readonly securityGroupName: pulumi.Output<string>;
  /** For each NIC. A lent subnet is never written to, so the security group goes there instead. */
  readonly nicSettings: { readonly networkSecurityGroup?: { id: pulumi.Output<string> } };
  readonly apiAddress: ApiEndpoint["address"];
  readonly apiBackendPoolId: ApiEndpoint["backendPoolId"];

  constructor(name: string, site: Site, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Network", name, {}, opts);
    const { spec, placement } = site;
    const { addressPrefix } = spec.network;
    // Lists of children (subnets, peerings, rules, routes) are left out: given inline, they would wipe what others add.
    const securityGroup = new network.NetworkSecurityGroup(
      name,
      { ...placement, networkSecurityGroupName: ownName(spec, "securityGroup") },
      { parent: this },
    );
    const ground = addressPrefix ? this.ownGround(name, site, addressPrefix, securityGroup) : lentGround(site);
    const endpoint = declareApiEndpoint(name, site, { ...ground, securityGroupName: securityGroup.name }, this);
    this.virtualNetworkId = ground.virtualNetworkId;
    this.subnetId = ground.subnetId;
    this.subnetPrefix = ground.subnetPrefix;
    this.routeTableId = ground.routeTableId;
    this.securityGroupName = securityGroup.name;
    this.nicSettings = addressPrefix ? {} : { networkSecurityGroup: { id: securityGroup.id } };
    this.apiAddress = endpoint.address;
    this.apiBackendPoolId = endpoint.backendPoolId;
    this.registerOutputs();
  }

  private ownGround(
    name: string,
    site: Site,
    addressPrefix: string,
    securityGroup: network.NetworkSecurityGroup,
  ): Ground {
    const { spec, placement } = site;
    const child = { parent: this };
    const virtualNetwork = new network.VirtualNetwork(
      name,
      {
        ...placement,
        virtualNetworkName: virtualNetworkNameOf(spec.clusterName),
        addressSpace: { addressPrefixes: [addressPrefix] },
      },
      child,
    );
    const routeTable = new network.RouteTable(
      name,
      { ...placement, routeTableName: ownName(spec, "routeTable") },
      child,
    );
    const outbound =
      spec.outboundType === "natGateway" ? declarePublicAddress(name, "outbound", site, this) : undefined;
    const natGateway =
      outbound &&
      new network.NatGateway(
        name,
        {
          ...placement,
          natGatewayName: ownName(spec, "outbound"),
          sku: { name: "Standard" },
          publicIpAddresses: [{ id: outbound.id }],
        },
        child,
      );
    const subnet = new network.Subnet(
      name,
      {
        resourceGroupName: placement.resourceGroupName,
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

function lentGround(site: Site): Ground {
  const [subnetId, { prefix, routeTableId }] = [lentPart(site, "subnetId"), lentPart(site, "subnet")];
  return {
    virtualNetworkId: subnetId.apply(holderOf),
    subnetId,
    subnetPrefix: prefix,
    routeTableId,
    outboundAddress: undefined,
  };
}
