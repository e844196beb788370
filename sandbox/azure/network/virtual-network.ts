import { setTimeout as delay } from "node:timers/promises";
import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest } from "../arm/errors";
import { parentOf, sameId } from "../arm/ids";
import type { Work } from "../arm/operations";
import type { ActionResult, Kind, Resource } from "../arm/resource";
import { childEnvelope, envelope, inlineChildren, properties, readOnly, reference } from "../arm/schema";
import type { JsonObject } from "../json";
import { cidr, contains, firstFreeAddress, isReserved, overlaps, prefixLength } from "./cidr";
import { NetworkResource } from "./network-resource";

const FORBIDDEN_RANGES = ["224.0.0.0/4", "255.255.255.255/32", "127.0.0.0/8", "169.254.0.0/16", "168.63.129.16/32"];
/** A subnet's write has no real work, but must last a moment for the races around it to show. */
const SUBNET_WRITE_MS = 100;
const RESERVED_ADDRESSES = 5;

const networkSchema = z.strictObject({
  ...envelope,
  properties: properties({
    addressSpace: z.strictObject({ addressPrefixes: z.array(cidr).min(1) }),
    dhcpOptions: z.strictObject({ dnsServers: z.array(z.ipv4()).optional() }).optional(),
    enableDdosProtection: z.literal(false).optional(),
    enableVmProtection: z.literal(false).optional(),
    subnets: inlineChildren,
    virtualNetworkPeerings: inlineChildren,
  }),
});
type NetworkBody = z.infer<typeof networkSchema>;

export class VirtualNetwork extends NetworkResource<NetworkBody> {
  readonly kind: Kind = virtualNetworkKind;

  get prefixes(): string[] {
    return this.body.properties.addressSpace.addressPrefixes;
  }

  override admit(): void {
    const forbidden = this.prefixes.find((prefix) => FORBIDDEN_RANGES.some((range) => overlaps(range, prefix)));
    if (forbidden) throw badRequest("InvalidAddressPrefix", `The address range ${forbidden} is not allowed.`);
  }

  override act(action: string): ActionResult | undefined {
    if (action !== "GET usages") return undefined;
    return { body: { value: this.cloud.store.all(Subnet, this.id).map((subnet) => subnet.usage()) } };
  }

  protected override computed(): JsonObject {
    return {
      resourceGuid: this.guid,
      subnets: this.renderChildren("subnets"),
      virtualNetworkPeerings: this.renderChildren("virtualNetworkPeerings"),
    };
  }
}

export const virtualNetworkKind: Kind<NetworkBody> = {
  type: "Microsoft.Network/virtualNetworks",
  apiVersions: API_VERSIONS.network,
  schema: networkSchema,
  inline: ["subnets", "virtualNetworkPeerings"],
  inUseCode: "InUseSubnetCannotBeDeleted",
  create: (cloud, id, body) => new VirtualNetwork(cloud, id, body),
};

const subnetSchema = z.strictObject({
  ...childEnvelope,
  properties: properties({
    addressPrefix: cidr,
    networkSecurityGroup: reference.optional(),
    routeTable: reference.optional(),
    natGateway: reference.optional(),
    defaultOutboundAccess: z.boolean().optional(),
    privateEndpointNetworkPolicies: z.enum(["Enabled", "Disabled"]).optional(),
    privateLinkServiceNetworkPolicies: z.enum(["Enabled", "Disabled"]).optional(),
    serviceEndpoints: z.array(z.strictObject({ service: z.string() })).optional(),
    ipConfigurations: readOnly,
  }),
});
type SubnetBody = z.infer<typeof subnetSchema>;

export class Subnet extends NetworkResource<SubnetBody> {
  readonly kind: Kind = subnetKind;

  get prefix(): string {
    return this.body.properties.addressPrefix;
  }

  override references(): (string | undefined)[] {
    const { networkSecurityGroup, routeTable, natGateway } = this.body.properties;
    return [networkSecurityGroup?.id, routeTable?.id, natGateway?.id];
  }

  override admit(previous: SubnetBody | undefined): void {
    const network = this.cloud.store.referenced(VirtualNetwork, parentOf(this.id));
    if (prefixLength(this.prefix) > 29)
      throw badRequest("NetcfgInvalidSubnet", `${this.prefix} is smaller than a /29.`);
    if (!network.prefixes.some((space) => contains(space, this.prefix))) {
      throw badRequest("NetcfgSubnetRangeOutsideVnet", `${this.prefix} lies outside the network ${network.name}.`);
    }
    const siblings = this.cloud.store.all(Subnet, network.id);
    const clash = siblings.find((other) => other !== this && overlaps(other.prefix, this.prefix));
    if (clash) throw badRequest("NetcfgSubnetRangesOverlap", `${this.prefix} overlaps the subnet ${clash.name}.`);
    if (previous && previous.properties.addressPrefix !== this.prefix && this.takenAddresses().size > 0) {
      throw badRequest("InUseSubnetCannotBeUpdated", `The subnet ${this.name} is in use and cannot be updated.`);
    }
  }

  override provision(): Work {
    return async () => {
      await Promise.all([this.cloud.fabric.sync(), delay(SUBNET_WRITE_MS)]);
    };
  }

  /** Checks the address that `holder` wants, or else picks the lowest free one that is not in `alsoTaken`. */
  claimAddress(holder: Resource | undefined, wanted?: string, alsoTaken: readonly (string | undefined)[] = []): string {
    const taken = new Set([...this.takenAddresses(holder), ...alsoTaken]);
    const address = wanted ?? firstFreeAddress(this.prefix, taken);
    if (!address) throw badRequest("SubnetIsFull", `The subnet ${this.name} has no free address in ${this.prefix}.`);
    if (!contains(this.prefix, address)) {
      throw badRequest("PrivateIPAddressNotInSubnet", `${address} does not belong to ${this.prefix}.`);
    }
    if (isReserved(this.prefix, address)) {
      throw badRequest("PrivateIPAddressInReservedRange", `${address} is in the reserved range of ${this.prefix}.`);
    }
    if (taken.has(address)) throw badRequest("PrivateIPAddressIsAllocated", `${address} is already allocated.`);
    return address;
  }

  usage(): JsonObject {
    const name = { value: "SubnetSpace", localizedValue: "Subnet size and usage" };
    const limit = 2 ** (32 - prefixLength(this.prefix)) - RESERVED_ADDRESSES;
    return { id: this.id, name, currentValue: this.takenAddresses().size, limit, unit: "Count" };
  }

  private takenAddresses(except?: Resource): Set<string> {
    const endpoints = this.cloud.store.within("").flatMap((each) => (each === except ? [] : each.endpoints()));
    return new Set(endpoints.filter(({ subnetId }) => sameId(subnetId, this.id)).map(({ address }) => address));
  }
}

export const subnetKind: Kind<SubnetBody> = {
  type: "Microsoft.Network/virtualNetworks/subnets",
  apiVersions: API_VERSIONS.network,
  schema: subnetSchema,
  immutable: ["properties.defaultOutboundAccess"],
  inUseCode: "InUseSubnetCannotBeDeleted",
  create: (cloud, id, body) => new Subnet(cloud, id, body),
};
