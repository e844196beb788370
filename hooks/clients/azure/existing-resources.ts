import {
  type IdentityFacts,
  nameOf,
  parentResourceOf,
  type SubnetFacts,
  subscriptionOf,
} from "../../../model/azure/existing-resources";
import type { Permission } from "../../../model/spec/required-roles";
import { NETWORK_API, type ResourceManager, unlessNotFound } from "./resource-manager";

const IDENTITY_API = "2023-01-31";
const AUTHORIZATION_API = "2022-04-01";
const AUTHORIZATION = "providers/Microsoft.Authorization";

/** Reads the resources that the user brings, and who has access to them. */
export interface ExistingResourceReader {
  subnet(id: string): Promise<SubnetFacts>;
  /** Rejects with the status 404 if it does not exist. */
  identity(id: string): Promise<IdentityFacts>;
  /** Returns the ranges of the subnet's vnet and of its peers. */
  rangesAround(subnetId: string): Promise<string[]>;
  /** Without a principal, returns the caller's own permissions. */
  permissions(scope: string, principalId?: string): Promise<Permission[]>;
}

interface AddressSpace {
  readonly addressPrefixes?: string[];
}

export class AzureExistingResourceReader implements ExistingResourceReader {
  constructor(private readonly arm: ResourceManager) {}

  async subnet(id: string): Promise<SubnetFacts> {
    type Subnet = AddressSpace & { addressPrefix?: string; routeTable?: { id: string }; natGateway?: object };
    const { addressPrefix, addressPrefixes, routeTable, natGateway } = await this.propertiesOf<Subnet>(id, NETWORK_API);
    const prefix = addressPrefix ?? addressPrefixes?.find((range) => !range.includes(":"));
    if (!prefix) throw new Error("It has no IPv4 range.");
    return { prefix, routeTableId: routeTable?.id.toLowerCase(), hasNatGateway: natGateway !== undefined };
  }

  async identity(id: string): Promise<IdentityFacts> {
    const { tenantId, clientId, principalId } = await this.propertiesOf<IdentityFacts>(id, IDENTITY_API);
    return { tenantId, clientId, principalId };
  }

  async rangesAround(subnetId: string): Promise<string[]> {
    type Network = {
      addressSpace: AddressSpace;
      virtualNetworkPeerings?: { properties: { remoteAddressSpace?: AddressSpace } }[];
    };
    const { addressSpace, virtualNetworkPeerings = [] } = await this.propertiesOf<Network>(
      parentResourceOf(subnetId),
      NETWORK_API,
    );
    const spaces = [addressSpace, ...virtualNetworkPeerings.map(({ properties }) => properties.remoteAddressSpace)];
    return spaces.flatMap((space) => space?.addressPrefixes ?? []);
  }

  async permissions(scope: string, principalId?: string): Promise<Permission[]> {
    if (!principalId) return this.arm.list(`${scope}/${AUTHORIZATION}/permissions`, AUTHORIZATION_API);
    type Assignment = { properties: { scope: string; roleDefinitionId: string } };
    const assignedAt = (where: string): Promise<Assignment[]> =>
      this.arm.list(`${where}/${AUTHORIZATION}/roleAssignments`, AUTHORIZATION_API, {
        $filter: `assignedTo('${principalId}')`,
      });
    // A resource group that does not exist yet will inherit its subscription's assignments.
    const own = await unlessNotFound(assignedAt(scope));
    const readAt = own ? scope : `/subscriptions/${subscriptionOf(scope)}`;
    const assignments = own ?? (await assignedAt(readAt));
    // The list also holds assignments below the scope. A management group's id is not a prefix of the scope, but it is
    // always above it.
    const above = assignments.filter(
      ({ properties: { scope: at } }) =>
        !at.startsWith("/subscriptions/") || `${scope}/`.toLowerCase().startsWith(`${at}/`.toLowerCase()),
    );
    const roles = above.map(({ properties }) =>
      this.propertiesOf<{ permissions: Permission[] }>(
        `${readAt}/${AUTHORIZATION}/roleDefinitions/${nameOf(properties.roleDefinitionId)}`,
        AUTHORIZATION_API,
      ),
    );
    return (await Promise.all(roles)).flatMap(({ permissions }) => permissions);
  }

  private async propertiesOf<T>(id: string, apiVersion: string): Promise<T> {
    return (await this.arm.get<{ properties: T }>(id, apiVersion)).properties;
  }
}
