import { rangesOverlap } from "../../../model/azure/cidr";
import type { Tags } from "../../../model/spec/cluster-spec";
import { isServiceAddress, serviceLoadBalancersOf } from "../../../model/spec/names";
import { SECOND } from "../../../model/util/time";
import { NETWORK_API, type ResourceManager, unlessNotFound } from "./resource-manager";

const LOAD_BALANCERS = "Microsoft.Network/loadBalancers";
const ADDRESSES = "Microsoft.Network/publicIPAddresses";
/** Parallel drains share one read of the load balancers for this long. */
const READING_LASTS = SECOND;

/** The resources that the cloud controller manager has created in Azure. */
export interface CloudProviderResources {
  /** The nodes' addresses behind the load balancers of Services. */
  backendAddresses(): Promise<ReadonlySet<string>>;
  /** Also deletes their public IP addresses. Returns the names of everything that it deleted. */
  deleteLoadBalancers(): Promise<string[]>;
  deleteRoutes(routeTableId: string, podCidr: string): Promise<void>;
}

interface LoadBalancer {
  readonly name: string;
  readonly properties: {
    backendAddressPools?: {
      properties?: { loadBalancerBackendAddresses?: { properties?: { ipAddress?: string } }[] };
    }[];
  };
}

export class AzureCloudProviderResources implements CloudProviderResources {
  private reading?: { at: number; addresses: Promise<ReadonlySet<string>> };

  constructor(private readonly arm: ResourceManager) {}

  backendAddresses(): Promise<ReadonlySet<string>> {
    const read = async (): Promise<ReadonlySet<string>> => {
      const pools = (await this.loadBalancers()).flatMap(({ properties }) => properties.backendAddressPools ?? []);
      const backends = pools.flatMap(({ properties }) => properties?.loadBalancerBackendAddresses ?? []);
      return new Set(backends.flatMap(({ properties }) => properties?.ipAddress ?? []));
    };
    const now = this.arm.clock.now();
    if (!this.reading || now - this.reading.at >= READING_LASTS) this.reading = { at: now, addresses: read() };
    return this.reading.addresses;
  }

  async deleteLoadBalancers(): Promise<string[]> {
    const { clusterName } = this.arm.address;
    const loadBalancers = await this.loadBalancers();
    await Promise.all(loadBalancers.map(({ name }) => this.remove(`${LOAD_BALANCERS}/${name}`)));
    const addresses = (await this.list<{ name: string; tags?: Tags }>(ADDRESSES)).filter((address) =>
      isServiceAddress(clusterName, address),
    );
    await Promise.all(addresses.map(({ name }) => this.remove(`${ADDRESSES}/${name}`)));
    return [...loadBalancers, ...addresses].map(({ name }) => name);
  }

  async deleteRoutes(routeTableId: string, podCidr: string): Promise<void> {
    type Table = { properties: { routes?: { id: string; name: string; properties: { addressPrefix: string } }[] } };
    const { routes = [] } = (await this.arm.get<Table>(routeTableId, NETWORK_API)).properties;
    const isOfNode = (prefix: string): boolean => prefix.endsWith("/24") && rangesOverlap(prefix, podCidr);
    // Routes are deleted one at a time, because a route table accepts one write at a time.
    for (const { id, name, properties } of routes)
      if (name.includes("____") && isOfNode(properties.addressPrefix)) await this.remove(id);
  }

  private async loadBalancers(): Promise<LoadBalancer[]> {
    const names = serviceLoadBalancersOf(this.arm.address.clusterName);
    return (await this.list<LoadBalancer>(LOAD_BALANCERS)).filter(({ name }) => names.includes(name));
  }

  private async list<T>(kind: string): Promise<T[]> {
    return (await unlessNotFound(this.arm.list<T>(kind, NETWORK_API))) ?? [];
  }

  private async remove(path: string): Promise<void> {
    await unlessNotFound(this.arm.write(() => this.arm.call("DELETE", path, NETWORK_API)));
  }
}
