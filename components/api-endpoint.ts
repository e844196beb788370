// The load balancer in front of the API servers. Its address never changes.
import * as network from "@pulumi/azure-native/network";
import type { input } from "@pulumi/azure-native/types";
import * as pulumi from "@pulumi/pulumi";
import { PROBE_INTERVAL_SECONDS } from "../model/boot/kubeadm";
import { ownName } from "../model/spec/cluster-spec";
import { API_PORT } from "../model/spec/names";
import type { FoundationContext } from "./foundation-context";

const API = "api";
// The cloud provider's own rules start at 500.
const API_RULE_PRIORITY = 100;

export interface EndpointNetwork {
  readonly subnetId: pulumi.Output<string>;
  readonly subnetPrefix: pulumi.Output<string>;
  readonly securityGroupName: pulumi.Output<string>;
  /** The NAT gateway's address, if Baton created the gateway. */
  readonly outboundAddress: pulumi.Output<string> | undefined;
}

export interface ApiEndpoint {
  readonly address: pulumi.Output<string>;
  readonly backendPoolId: pulumi.Output<string>;
}

export function declareApiEndpoint(
  name: string,
  context: FoundationContext,
  endpointNetwork: EndpointNetwork,
  parent: pulumi.Resource,
): ApiEndpoint {
  const { privateIpAddress: privateIPAddress } = context.spec;
  if (privateIPAddress) {
    // Azure's default rules already admit the vnet and its peers.
    const frontend = {
      subnet: { id: endpointNetwork.subnetId },
      privateIPAllocationMethod: "Static",
      privateIPAddress,
    };
    return {
      address: pulumi.output(privateIPAddress),
      backendPoolId: declareLoadBalancer(name, context, frontend, parent),
    };
  }
  const { id, address } = declarePublicAddress(name, API, context, parent);
  admitClients(name, context, endpointNetwork, parent);
  return { address, backendPoolId: declareLoadBalancer(name, context, { publicIPAddress: { id } }, parent) };
}

export function declarePublicAddress(
  name: string,
  purpose: "api" | "outbound",
  { spec, resourceDefaults }: FoundationContext,
  parent: pulumi.Resource,
): Record<"id" | "address", pulumi.Output<string>> {
  const args = {
    ...resourceDefaults,
    publicIpAddressName: ownName(spec, purpose),
    sku: { name: "Standard" },
    publicIPAllocationMethod: "Static",
  };
  // Azure notes on an address which NAT gateway uses it, and a refresh takes that for an input.
  // An import reads the last two with Azure's defaults, and to take those away would replace the address.
  const options = { parent, ignoreChanges: ["natGateway", "publicIPAddressVersion", "sku"] };
  const { id, ipAddress } = new network.PublicIPAddress(`${name}-${purpose}`, args, options);
  const address = ipAddress.apply((known) => {
    if (!known) throw new Error("Azure gave a static public IP no address.");
    return known;
  });
  return { id, address };
}

/** Returns the id of the backend pool. */
function declareLoadBalancer(
  name: string,
  { spec, resourceDefaults, resourceGroupId }: FoundationContext,
  frontend: input.network.FrontendIPConfigurationArgs,
  parent: pulumi.Resource,
): pulumi.Output<string> {
  const loadBalancerName = ownName(spec, "apiLoadBalancer");
  const own = (kind: string): { id: pulumi.Output<string> } => ({
    id: pulumi.interpolate`${resourceGroupId}/providers/Microsoft.Network/loadBalancers/${loadBalancerName}/${kind}/${API}`,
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
    ...resourceDefaults,
    loadBalancerName,
    sku: { name: "Standard" },
    frontendIPConfigurations: [{ name: API, ...frontend }],
    backendAddressPools: [{ name: API }],
    probes: [probe],
    loadBalancingRules: [rule],
  };
  // Azure lists in the pool each NIC that has joined it, and a refresh takes that list for an input.
  const { id } = new network.LoadBalancer(`${name}-api`, args, { parent, ignoreChanges: ["backendAddressPools"] });
  return pulumi.interpolate`${id}/backendAddressPools/${API}`;
}

function admitClients(
  name: string,
  { spec, resourceDefaults }: FoundationContext,
  endpointNetwork: EndpointNetwork,
  parent: pulumi.Resource,
): void {
  // Workers reach the public endpoint from the NAT gateway's address.
  const workers = endpointNetwork.outboundAddress ? [pulumi.interpolate`${endpointNetwork.outboundAddress}/32`] : [];
  const sources =
    spec.authorizedIpRanges.length > 0
      ? { sourceAddressPrefixes: [...spec.authorizedIpRanges, ...workers] }
      : { sourceAddressPrefix: "*" };
  const args = {
    resourceGroupName: resourceDefaults.resourceGroupName,
    networkSecurityGroupName: endpointNetwork.securityGroupName,
    securityRuleName: API,
    priority: API_RULE_PRIORITY,
    direction: "Inbound",
    access: "Allow",
    protocol: "Tcp",
    ...sources,
    sourcePortRange: "*",
    destinationAddressPrefix: endpointNetwork.subnetPrefix,
    destinationPortRange: String(API_PORT),
  };
  new network.SecurityRule(`${name}-api`, args, { parent });
}
