export interface ResourceType {
  /** The id, with inputs in braces. The last one is the resource's own name. */
  readonly path: string;
  readonly apiVersion: string;
  /** What a missing name becomes: the logical name with a random suffix, the logical name alone, or a UUID. */
  readonly autoName: "random" | "copy" | "uuid";
  /** The inputs that go into the body. */
  readonly inputs: readonly string[];
  /** Inputs, beside those in the path, whose change replaces the resource. */
  readonly replaceOn?: readonly string[];
  /** Inputs that have another name in the body's `properties`. */
  readonly wireNames?: Readonly<Record<string, string>>;
  /** Lists of children that an update carries over from Azure when the program leaves them out. */
  readonly keptLists?: readonly string[];
}

const GROUP = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}";
const words = (text: string): string[] => text.trim().split(/\s+/);

function tracked(path: string, apiVersion: string, inputs: string, rest?: Partial<ResourceType>): ResourceType {
  const all = words(`location tags ${inputs}`);
  return { path: `${GROUP}/providers/${path}`, apiVersion, autoName: "random", inputs: all, ...rest };
}

function network(path: string, inputs: string, rest?: Partial<ResourceType>): ResourceType {
  return tracked(`Microsoft.Network/${path}`, "2024-05-01", inputs, rest);
}

function networkChild(path: string, inputs: string): ResourceType {
  return network(path, "", { autoName: "copy", inputs: words(`name ${inputs}`) });
}

function compute(path: string, inputs: string): ResourceType {
  return tracked(`Microsoft.Compute/${path}`, "2024-11-01", `zones identity ${inputs}`, { replaceOn: ["location"] });
}

const RESOURCE_TYPES: Readonly<Record<string, ResourceType>> = {
  "resources:ResourceGroup": tracked("", "2024-03-01", "managedBy", { path: GROUP, replaceOn: ["location"] }),
  "network:VirtualNetwork": network(
    "virtualNetworks/{virtualNetworkName}",
    "addressSpace dhcpOptions enableDdosProtection enableVmProtection subnets virtualNetworkPeerings",
    { replaceOn: ["location"], keptLists: ["subnets", "virtualNetworkPeerings"] },
  ),
  "network:Subnet": networkChild(
    "virtualNetworks/{virtualNetworkName}/subnets/{subnetName}",
    `addressPrefix networkSecurityGroup routeTable natGateway defaultOutboundAccess serviceEndpoints
     privateEndpointNetworkPolicies privateLinkServiceNetworkPolicies`,
  ),
  "network:VirtualNetworkPeering": networkChild(
    "virtualNetworks/{virtualNetworkName}/virtualNetworkPeerings/{virtualNetworkPeeringName}",
    `remoteVirtualNetwork allowVirtualNetworkAccess allowForwardedTraffic allowGatewayTransit useRemoteGateways
     doNotVerifyRemoteGateways peeringState peeringSyncLevel remoteAddressSpace`,
  ),
  "network:NetworkSecurityGroup": network("networkSecurityGroups/{networkSecurityGroupName}", "securityRules", {
    keptLists: ["securityRules"],
  }),
  "network:SecurityRule": networkChild(
    "networkSecurityGroups/{networkSecurityGroupName}/securityRules/{securityRuleName}",
    `description priority direction access protocol sourceAddressPrefix sourceAddressPrefixes sourcePortRange
     sourcePortRanges destinationAddressPrefix destinationAddressPrefixes destinationPortRange destinationPortRanges`,
  ),
  "network:RouteTable": network("routeTables/{routeTableName}", "disableBgpRoutePropagation routes", {
    keptLists: ["routes"],
  }),
  "network:NatGateway": network("natGateways/{natGatewayName}", "sku zones idleTimeoutInMinutes publicIpAddresses"),
  "network:PublicIPAddress": network(
    "publicIPAddresses/{publicIpAddressName}",
    "sku zones publicIPAllocationMethod publicIPAddressVersion idleTimeoutInMinutes dnsSettings natGateway",
    { replaceOn: ["location", "sku", "publicIPAddressVersion"] },
  ),
  "network:LoadBalancer": network(
    "loadBalancers/{loadBalancerName}",
    "sku frontendIPConfigurations backendAddressPools probes loadBalancingRules inboundNatRules",
    { keptLists: ["backendAddressPools", "inboundNatRules"] },
  ),
  "network:NetworkInterface": network(
    "networkInterfaces/{networkInterfaceName}",
    "ipConfigurations enableIPForwarding enableAcceleratedNetworking networkSecurityGroup",
  ),
  "managedidentity:UserAssignedIdentity": tracked(
    "Microsoft.ManagedIdentity/userAssignedIdentities/{resourceName}",
    "2023-01-31",
    "",
    { replaceOn: ["location"] },
  ),
  "authorization:RoleDefinition": {
    path: "/{scope}/providers/Microsoft.Authorization/roleDefinitions/{roleDefinitionId}",
    apiVersion: "2022-05-01-preview",
    autoName: "uuid",
    inputs: words("roleName roleType description permissions assignableScopes"),
    wireNames: { roleType: "type" },
  },
  "authorization:RoleAssignment": {
    path: "/{scope}/providers/Microsoft.Authorization/roleAssignments/{roleAssignmentName}",
    apiVersion: "2022-04-01",
    autoName: "uuid",
    inputs: words("roleDefinitionId principalId principalType description"),
    replaceOn: ["principalId"],
  },
  "storage:StorageAccount": tracked(
    "Microsoft.Storage/storageAccounts/{accountName}",
    "2024-01-01",
    `kind sku accessTier minimumTlsVersion allowBlobPublicAccess allowSharedKeyAccess allowCrossTenantReplication
     enableHttpsTrafficOnly publicNetworkAccess`,
    { replaceOn: ["location"], wireNames: { enableHttpsTrafficOnly: "supportsHttpsTrafficOnly" } },
  ),
  "storage:BlobServiceProperties": tracked(
    "Microsoft.Storage/storageAccounts/{accountName}/blobServices/{blobServicesName}",
    "2024-01-01",
    "",
    { autoName: "copy", inputs: ["deleteRetentionPolicy", "containerDeleteRetentionPolicy"] },
  ),
  "storage:BlobContainer": tracked(
    "Microsoft.Storage/storageAccounts/{accountName}/blobServices/default/containers/{containerName}",
    "2024-01-01",
    "",
    { autoName: "copy", inputs: ["publicAccess", "metadata"] },
  ),
  "compute:VirtualMachine": compute(
    "virtualMachines/{vmName}",
    "hardwareProfile osProfile storageProfile networkProfile diagnosticsProfile securityProfile",
  ),
  "compute:VirtualMachineScaleSet": compute(
    "virtualMachineScaleSets/{vmScaleSetName}",
    `sku orchestrationMode upgradePolicy overprovision doNotRunExtensionsOnOverprovisionedVMs singlePlacementGroup
     platformFaultDomainCount scaleInPolicy zoneBalance virtualMachineProfile`,
  ),
};

export function resourceType(token: string): ResourceType {
  const type = RESOURCE_TYPES[token.replace(/^azure-native:/, "")];
  if (!type) throw new Error(`The sandbox's azure-native provider has no resource type ${token}.`);
  return type;
}

export function pathInputs({ path }: ResourceType): string[] {
  return (path.match(/(?<=\{)\w+/g) ?? []).filter((name) => name !== "subscriptionId");
}

export function nameInput(type: ResourceType): string {
  return pathInputs(type).at(-1) ?? "";
}
