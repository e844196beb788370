// What the control plane's identity may do in Azure: the calls in the source of cloud-provider-azure 1.36,
// azuredisk-csi-driver 1.34 and cluster-autoscaler 1.36. Every built-in role that covers them in a resource group can
// also write to the control plane's VMs.
import { type ExistingFacts, parentResourceOf } from "../azure/existing-resources";
import { type ClusterSpec, existingIdsOf, poolSubnetsOf } from "./cluster-spec";

const under = (provider: string, actions: readonly string[]): string[] =>
  actions.map((action) => `Microsoft.${provider}/${action}`);
const managing = (...types: string[]): string[] =>
  types.flatMap((type) => ["read", "write", "delete"].map((verb) => `${type}/${verb}`));
const INSTANCES = "virtualMachineScaleSets/virtualMachines";

/** Its backend pools list addresses, so it writes to no machine and to no NIC. */
const OF_CLOUD_PROVIDER = [
  ...under("Compute", [
    "availabilitySets/read",
    "virtualMachines/read",
    "virtualMachines/instanceView/read",
    "virtualMachineScaleSets/read",
    `${INSTANCES}/read`,
    `${INSTANCES}/instanceView/read`,
    `${INSTANCES}/networkInterfaces/read`,
  ]),
  ...under("Network", [
    ...managing("loadBalancers", "loadBalancers/backendAddressPools", "publicIPAddresses"),
    "publicIPAddresses/join/action",
    "networkSecurityGroups/read",
    "networkSecurityGroups/write",
    "networkInterfaces/read",
    "privateLinkServices/read",
    "locations/operations/read",
    "locations/operationResults/read",
  ]),
  "Microsoft.Resources/subscriptions/resourceGroups/read",
];
/** A backend pool of addresses refers to the vnet itself. */
const ON_VNET = under("Network", ["virtualNetworks/joinLoadBalancer/action"]);
const ON_SUBNET = under("Network", ["virtualNetworks/subnets/read", "virtualNetworks/subnets/join/action"]);
const ON_ROUTE_TABLE = under("Network", ["routeTables/read", "routeTables/write"]);

/** Its own list also has virtualMachines/write, which only a disk on a control plane node would need. */
const OF_DISK_DRIVER = under("Compute", [
  ...managing("disks"),
  `${INSTANCES}/write`,
  "locations/operations/read",
  "locations/diskOperations/read",
]);

const OF_AUTOSCALER = under("Compute", ["virtualMachineScaleSets/write", "virtualMachineScaleSets/delete/action"]);

/** For volume snapshots, Services' annotations and the like. A role of the user's may leave these out. */
const OPTIONAL = [
  ...under("Compute", [
    ...managing("snapshots"),
    // Azure checks this on the source of a snapshot or a copy.
    "disks/beginGetAccess/action",
    "diskEncryptionSets/read",
    `${INSTANCES}/networkInterfaces/ipConfigurations/publicIPAddresses/read`,
  ]),
  ...under("Network", [
    "virtualNetworks/read",
    "publicIPPrefixes/join/action",
    "privateLinkServices/write",
    "privateLinkServices/delete",
    "privateLinkServices/privateEndpointConnections/delete",
    // Azure may check these on a write to a scale set or an instance.
    "networkSecurityGroups/join/action",
    "loadBalancers/backendAddressPools/join/action",
  ]),
];
/** A private link service changes a policy of its subnet. Nothing of Baton's may rewrite an existing subnet. */
const ON_OWN_SUBNET = under("Network", ["virtualNetworks/subnets/write"]);

export interface ActionAt {
  readonly scope: string;
  readonly action: string;
}

/** What the cluster cannot do without. In a vnet of Baton's own, every scope is the resource group. */
export function neededActionsOf(spec: ClusterSpec, { subnet }: ExistingFacts, groupId: string): ActionAt[] {
  const { subnetId } = existingIdsOf(spec);
  const at = (scope: string | undefined, actions: readonly string[]): ActionAt[] =>
    scope ? actions.map((action) => ({ scope, action })) : [];
  return [
    ...at(groupId, inGroupOf(spec)),
    ...at(subnetId ? parentResourceOf(subnetId) : groupId, ON_VNET),
    ...(subnetId ? [subnetId, ...poolSubnetsOf(spec)] : [groupId]).flatMap((scope) => at(scope, ON_SUBNET)),
    ...at(subnetId ? subnet?.routeTableId : groupId, onRouteTableOf(spec)),
  ];
}

/** The actions of the role that Baton defines. */
export function roleActionsOf(spec: ClusterSpec): string[] {
  const onSubnet = existingIdsOf(spec).subnetId ? ON_SUBNET : [...ON_SUBNET, ...ON_OWN_SUBNET];
  return [...inGroupOf(spec), ...ON_VNET, ...onSubnet, ...onRouteTableOf(spec), ...OPTIONAL].sort();
}

/** Where Baton assigns the role to an identity that it creates. */
export function roleScopesOf(spec: ClusterSpec, { subnet }: ExistingFacts, groupId: string): string[] {
  const { subnetId } = existingIdsOf(spec);
  if (!subnetId) return [groupId];
  const routeTableId = spec.networkPlugin === "kubenet" ? subnet?.routeTableId : undefined;
  return [groupId, parentResourceOf(subnetId), ...(routeTableId ? [routeTableId] : [])];
}

function inGroupOf({ nodePools }: ClusterSpec): string[] {
  const isAutoscaled = Object.values(nodePools).some(({ maxCount }) => maxCount !== undefined);
  return [...OF_CLOUD_PROVIDER, ...OF_DISK_DRIVER, ...(isAutoscaled ? OF_AUTOSCALER : [])];
}

function onRouteTableOf({ networkPlugin }: ClusterSpec): string[] {
  return networkPlugin === "kubenet" ? ON_ROUTE_TABLE : [];
}
