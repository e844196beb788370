import { type IdentityFacts, parentResourceOf, type SubnetFacts } from "../../../model/azure/existing-resources";
import { NETWORK_API, type ResourceManager } from "./resource-manager";

const IDENTITY_API = "2023-01-31";

/** Reads the resources that the user brings. */
export interface ExistingResourceReader {
  subnet(id: string): Promise<SubnetFacts>;
  /** Rejects with the status 404 if it does not exist. */
  identity(id: string): Promise<IdentityFacts>;
  /** Returns the ranges of the subnet's vnet and of its peers. */
  rangesAround(subnetId: string): Promise<string[]>;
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

  private async propertiesOf<T>(id: string, apiVersion: string): Promise<T> {
    return (await this.arm.get<{ properties: T }>(id, apiVersion)).properties;
  }
}
