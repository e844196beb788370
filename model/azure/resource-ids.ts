// Where the foundation's resources are in Azure, for a state that has lost them.

/** A resource that the program declares, with those of its inputs that are plain text. */
export interface Sought {
  readonly type: string;
  readonly inputs: Readonly<Record<string, string>>;
}

export const ROLE_ASSIGNMENT_TYPE = "azure-native:authorization:RoleAssignment";

/** No resource has this type. It asks for the pod range that the cluster was built with. */
export const POD_CIDR_TYPE = "baton:index:PodCidr";

const GROUP = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}";
const network = (path: string): [string, string] => [`${GROUP}/providers/Microsoft.Network/${path}`, "2024-05-01"];
const storage = (path: string): [string, string] => [
  `${GROUP}/providers/Microsoft.Storage/storageAccounts/{accountName}${path}`,
  "2024-01-01",
];

/** Each type's id, with inputs in braces, and an API version to read it with. */
const IDS: Readonly<Record<string, readonly [string, string]>> = {
  "resources:ResourceGroup": [GROUP, "2021-04-01"],
  "network:VirtualNetwork": network("virtualNetworks/{virtualNetworkName}"),
  "network:Subnet": network("virtualNetworks/{virtualNetworkName}/subnets/{subnetName}"),
  "network:VirtualNetworkPeering": network(
    "virtualNetworks/{virtualNetworkName}/virtualNetworkPeerings/{virtualNetworkPeeringName}",
  ),
  "network:NetworkSecurityGroup": network("networkSecurityGroups/{networkSecurityGroupName}"),
  "network:SecurityRule": network("networkSecurityGroups/{networkSecurityGroupName}/securityRules/{securityRuleName}"),
  "network:RouteTable": network("routeTables/{routeTableName}"),
  "network:NatGateway": network("natGateways/{natGatewayName}"),
  "network:PublicIPAddress": network("publicIPAddresses/{publicIpAddressName}"),
  "network:LoadBalancer": network("loadBalancers/{loadBalancerName}"),
  "managedidentity:UserAssignedIdentity": [
    `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{resourceName}`,
    "2023-01-31",
  ],
  "authorization:RoleDefinition": [
    "{scope}/providers/Microsoft.Authorization/roleDefinitions/{roleDefinitionId}",
    "2022-04-01",
  ],
  "storage:StorageAccount": storage(""),
  "storage:BlobServiceProperties": storage("/blobServices/default"),
  "storage:BlobContainer": storage("/blobServices/default/containers/{containerName}"),
};

/** Undefined for a type whose id does not follow from its inputs, and for a machine, which the plan finds. */
export function addressOf({ type, inputs }: Sought): { id: string; apiVersion: string } | undefined {
  const [path, apiVersion] = IDS[type.replace(/^azure-native:/, "")] ?? [];
  return path && apiVersion
    ? { id: path.replace(/\{(\w+)\}/g, (_, name: string) => inputs[name] ?? ""), apiVersion }
    : undefined;
}
