import type { LoadBalancerRule, Hardware, Route, Wiring } from "../../support/hardware";
import { sameId } from "../arm/ids";
import type { Endpoint, ResourceStore } from "../arm/resource";
import { Computer } from "../compute/computer";
import { sameJson } from "../json";
import { LoadBalancer, type Listener } from "./load-balancer";
import { Probe, type ProbeSender } from "./probe";
import { RouteTable } from "./route-table";
import { SecurityGroup } from "./security-group";
import { Subnet } from "./virtual-network";

/** Turns load balancers, their probes and route tables into the router's rules and routes. */
export class Fabric {
  private probes = new Map<string, Probe>();
  private applied: Wiring | undefined = { loadBalancerRules: [], routes: [] };
  private applying = Promise.resolve();
  private stopped = false;

  constructor(
    private readonly store: ResourceStore,
    private readonly hardware: Hardware,
    private readonly send: ProbeSender,
    private readonly log: (line: string) => void,
  ) {}

  /** Resolves once the wiring matches the resources as they are now. */
  sync(): Promise<void> {
    if (this.stopped) return Promise.resolve();
    const endpoints = this.store.within("").flatMap((resource) => resource.endpoints());
    const wiring = { loadBalancerRules: this.loadBalancerRules(endpoints), routes: this.routes(endpoints) };
    if (!sameJson(wiring, this.applied)) {
      this.applied = wiring;
      this.applying = this.hardware.applyWiring(wiring).catch((error: unknown) => {
        this.applied = undefined;
        throw error;
      });
    }
    return this.applying;
  }

  stop(): void {
    this.stopped = true;
    for (const probe of this.probes.values()) probe.stop();
  }

  private loadBalancerRules(endpoints: readonly Endpoint[]): LoadBalancerRule[] {
    const inUse = new Map<string, Probe>();
    const attached = new Set(this.store.all(Computer).map(({ address }) => address));
    const listeners = this.store.all(LoadBalancer).flatMap((loadBalancer) => loadBalancer.listeners());
    const rules = listeners.map((listener) => {
      const { frontendAddress, frontendPort, backendPort, poolId, addresses, isFloating } = listener;
      const backendAddresses = endpoints
        .filter(
          ({ address, poolIds }) =>
            attached.has(address) && (addresses.includes(address) || poolIds.some((id) => sameId(id, poolId))),
        )
        .filter((endpoint) => !listener.isPublic || this.admitsOutsiders(endpoint, backendPort))
        .map(({ address }) => address)
        .filter((address) => this.passesProbe(address, listener, inUse));
      return { frontendAddress, frontendPort, backendPort, backendAddresses, ...(isFloating && { isFloating }) };
    });
    for (const [key, probe] of this.probes) if (!inUse.has(key)) probe.stop();
    this.probes = inUse;
    return rules;
  }

  private passesProbe(address: string, { probe: settings }: Listener, inUse: Map<string, Probe>): boolean {
    if (!settings) return true;
    const key = JSON.stringify([address, settings]);
    const rewire = (): void => void this.sync().catch((error: unknown) => this.log(`wiring failed: ${String(error)}`));
    const probe = inUse.get(key) ?? this.probes.get(key) ?? new Probe(address, settings, this.send, rewire);
    inUse.set(key, probe);
    return probe.healthy;
  }

  /** A Standard public frontend is closed unless there is a security group, and every one on the way allows the port. */
  private admitsOutsiders(endpoint: Endpoint, port: number): boolean {
    const subnetGroupId = this.store.find(Subnet, endpoint.subnetId)?.body.properties.networkSecurityGroup?.id;
    const groups = [subnetGroupId, endpoint.securityGroupId].flatMap((id) => this.store.find(SecurityGroup, id) ?? []);
    return groups.length > 0 && groups.every((group) => group.admitsOutsiders(port));
  }

  private routes(endpoints: readonly Endpoint[]): Route[] {
    const forwarding = new Set(endpoints.filter(({ forwards }) => forwards).map(({ address }) => address));
    const tables = this.store
      .all(Subnet)
      .flatMap((subnet) => this.store.find(RouteTable, subnet.body.properties.routeTable?.id) ?? []);
    return [...new Set(tables)]
      .flatMap((table) => table.body.properties.routes)
      .map(({ properties }) => ({
        prefix: properties.addressPrefix,
        nextHopAddress: properties.nextHopIpAddress ?? "",
      }))
      .filter(({ nextHopAddress }) => forwarding.has(nextHopAddress));
  }
}
