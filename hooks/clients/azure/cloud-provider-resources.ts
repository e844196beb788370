import { rangesOverlap } from "../../../model/azure/cidr";
import type { Tags } from "../../../model/spec/cluster-spec";
import { isServiceAddress, serviceBalancersOf } from "../../../model/spec/names";
import { SECOND } from "../../../model/util/time";
import { NETWORK_API, type ResourceManager, unlessNotFound } from "./resource-manager";

const BALANCERS = "Microsoft.Network/loadBalancers";
const ADDRESSES = "Microsoft.Network/publicIPAddresses";
/** Drains that run side by side share one reading. */
const READING_LASTS = SECOND;

/** What the cloud controller has made in Azure. */
export interface ControllerWorks {
  /** The nodes' addresses behind the balancers of Services. */
  backendAddresses(): Promise<ReadonlySet<string>>;
  /** With their public addresses. Gives the names of both. */
  deleteBalancers(): Promise<string[]>;
  deleteRoutes(routeTableId: string, podCidr: string): Promise<void>;
}

interface Balancer {
  readonly name: string;
  readonly properties: {
    backendAddressPools?: {
      properties?: { loadBalancerBackendAddresses?: { properties?: { ipAddress?: string } }[] };
    }[];
  };
}

export class AzureControllerWorks implements ControllerWorks {
  private reading?: { at: number; addresses: Promise<ReadonlySet<string>> };

  constructor(private readonly arm: ResourceManager) {}

  backendAddresses(): Promise<ReadonlySet<string>> {
    const read = async (): Promise<ReadonlySet<string>> => {
      const pools = (await this.balancers()).flatMap(({ properties }) => properties.backendAddressPools ?? []);
      const backends = pools.flatMap(({ properties }) => properties?.loadBalancerBackendAddresses ?? []);
      return new Set(backends.flatMap(({ properties }) => properties?.ipAddress ?? []));
    };
    const now = this.arm.clock.now();
    if (!this.reading || now - this.reading.at >= READING_LASTS) this.reading = { at: now, addresses: read() };
    return this.reading.addresses;
  }

  async deleteBalancers(): Promise<string[]> {
    const { clusterName } = this.arm.address;
    const balancers = await this.balancers();
    await Promise.all(balancers.map(({ name }) => this.remove(`${BALANCERS}/${name}`)));
    const addresses = (await this.list<{ name: string; tags?: Tags }>(ADDRESSES)).filter((address) =>
      isServiceAddress(clusterName, address),
    );
    await Promise.all(addresses.map(({ name }) => this.remove(`${ADDRESSES}/${name}`)));
    return [...balancers, ...addresses].map(({ name }) => name);
  }

  async deleteRoutes(routeTableId: string, podCidr: string): Promise<void> {
    type Table = { properties: { routes?: { id: string; name: string; properties: { addressPrefix: string } }[] } };
    const { routes = [] } = (await this.arm.get<Table>(routeTableId, NETWORK_API)).properties;
    const isOfNode = (prefix: string): boolean => prefix.endsWith("/24") && rangesOverlap(prefix, podCidr);
    // In turn: a table takes one write at a time.
    for (const { id, name, properties } of routes)
      if (name.includes("____") && isOfNode(properties.addressPrefix)) await this.remove(id);
  }

  private async balancers(): Promise<Balancer[]> {
    const names = serviceBalancersOf(this.arm.address.clusterName);
    return (await this.list<Balancer>(BALANCERS)).filter(({ name }) => names.includes(name));
  }

  private async list<T>(kind: string): Promise<T[]> {
    return (await unlessNotFound(this.arm.list<T>(kind, NETWORK_API))) ?? [];
  }

  private async remove(path: string): Promise<void> {
    await unlessNotFound(this.arm.write(() => this.arm.call("DELETE", path, NETWORK_API)));
  }
}
