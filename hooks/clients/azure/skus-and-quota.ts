import type { ResourceSku } from "@azure/arm-compute";
import { parentResourceOf, nameOf } from "../../../model/azure/existing-resources";
import { imageReferenceOf } from "../../../model/azure/node-image";
import type { Quota, SizeOffer } from "../../../model/impact/inventory";
import { MACHINE_SUBNET, virtualNetworkNameOf } from "../../../model/spec/names";
import { AzureExistingResourceReader, type ExistingResourceReader } from "./existing-resources";
import { NETWORK_API, type ResourceManager, unlessNotFound } from "./resource-manager";
import { AzureRoleReader, type RoleReader } from "./roles";

const GALLERY_API = "2025-03-03";
const GIGABYTE = 2 ** 30;

export interface Link {
  readonly name: string;
  readonly remoteId: string;
  readonly ranges: readonly string[];
}

/** Reads the sizes, images, quota and addresses that Azure has for the cluster. */
export interface AzureInventory {
  readonly existing: ExistingResourceReader;
  readonly roles: RoleReader;
  sizes(location: string, names: readonly string[]): Promise<SizeOffer[]>;
  quotas(location: string): Promise<Quota[]>;
  offersImage(location: string, image: string): Promise<boolean>;
  /** As a Node's label has it. Undefined if the publisher does not say. */
  imageArchitecture(location: string, image: string): Promise<string | undefined>;
  /** The versions that the region offers of a marketplace image, whichever version `image` names. */
  imageVersions(location: string, image: string): Promise<string[]>;
  /** Counts in the given existing subnet, or else in the one that Baton created. */
  freeAddresses(subnetId?: string): Promise<number>;
  /** The peerings of the cluster's vnet, if it has one yet. */
  links(): Promise<Link[]>;
  rangesOf(virtualNetworkId: string): Promise<string[]>;
}

interface AddressSpace {
  readonly addressPrefixes?: string[];
}

interface Peering {
  readonly name: string;
  readonly properties: { remoteVirtualNetwork: { id: string }; remoteAddressSpace?: AddressSpace };
}

export class AzureInventoryClient implements AzureInventory {
  readonly existing: ExistingResourceReader;
  readonly roles: RoleReader;
  private readonly network: string;

  constructor(private readonly arm: ResourceManager) {
    this.existing = new AzureExistingResourceReader(arm);
    this.roles = new AzureRoleReader(arm);
    this.network = `Microsoft.Network/virtualNetworks/${virtualNetworkNameOf(arm.address.clusterName)}`;
  }

  async sizes(location: string, names: readonly string[]): Promise<SizeOffer[]> {
    const wanted = new Set(names.map((name) => name.toLowerCase()));
    const offers: SizeOffer[] = [];
    for await (const sku of this.arm.compute.resourceSkus.list({ filter: `location eq '${location}'` }))
      if (sku.resourceType === "virtualMachines" && wanted.has(sku.name?.toLowerCase() ?? ""))
        offers.push(offerOf(sku));
    return offers;
  }

  async quotas(location: string): Promise<Quota[]> {
    const quotas: Quota[] = [];
    for await (const { name, limit, currentValue } of this.arm.compute.usage.list(location))
      quotas.push({ name: name.value ?? "", free: Math.max(0, limit - currentValue) });
    return quotas;
  }

  async offersImage(location: string, image: string): Promise<boolean> {
    const reference = imageReferenceOf(image);
    if (reference && "publisher" in reference) {
      const { publisher, offer, sku, version } = reference;
      return (
        (await unlessNotFound(this.arm.compute.virtualMachineImages.get(location, publisher, offer, sku, version))) !==
        undefined
      );
    }
    if (reference && "id" in reference) {
      type Version = { properties: { publishingProfile?: { targetRegions?: { name: string }[] } } };
      const regions = (await unlessNotFound(this.arm.get<Version>(image, GALLERY_API)))?.properties.publishingProfile
        ?.targetRegions;
      return regions?.some(({ name }) => name.replaceAll(" ", "").toLowerCase() === location) ?? false;
    }
    return (await unlessNotFound(this.arm.get(this.regionOf(location) + image, GALLERY_API))) !== undefined;
  }

  async imageArchitecture(location: string, image: string): Promise<string | undefined> {
    const reference = imageReferenceOf(image);
    // In a gallery it is a property of the definition, and not of a version.
    const definition =
      (reference && "id" in reference ? "" : this.regionOf(location)) + image.replace(/\/versions\/[^/]+$/i, "");
    const { architecture } =
      reference && "publisher" in reference
        ? await this.arm.compute.virtualMachineImages.get(
            location,
            reference.publisher,
            reference.offer,
            reference.sku,
            reference.version,
          )
        : (await this.arm.get<{ properties: { architecture?: string } }>(definition, GALLERY_API)).properties;
    return architecture && (architecture === "Arm64" ? "arm64" : "amd64");
  }

  async imageVersions(location: string, image: string): Promise<string[]> {
    const reference = imageReferenceOf(image);
    if (!reference || !("publisher" in reference)) return [];
    const { publisher, offer, sku } = reference;
    const versions = await unlessNotFound(this.arm.compute.virtualMachineImages.list(location, publisher, offer, sku));
    return (versions ?? []).map(({ name }) => name);
  }

  async freeAddresses(subnetId?: string): Promise<number> {
    const usages = await this.arm.list<{ id: string; currentValue: number; limit: number }>(
      `${subnetId ? parentResourceOf(subnetId) : this.network}/usages`,
      NETWORK_API,
    );
    const usage = usages.find(({ id }) => nameOf(id).toLowerCase() === nameOf(subnetId ?? MACHINE_SUBNET));
    // Azure gives -1 for what it does not count.
    if (!usage || usage.currentValue < 0) throw new Error("Azure does not say how full the subnet is");
    return usage.limit - usage.currentValue;
  }

  async links(): Promise<Link[]> {
    const peerings = await unlessNotFound(
      this.arm.list<Peering>(`${this.network}/virtualNetworkPeerings`, NETWORK_API),
    );
    return (peerings ?? []).map(({ name, properties }) => ({
      name,
      remoteId: properties.remoteVirtualNetwork.id,
      ranges: properties.remoteAddressSpace?.addressPrefixes ?? [],
    }));
  }

  async rangesOf(virtualNetworkId: string): Promise<string[]> {
    const { properties } = await this.arm.get<{ properties: { addressSpace: AddressSpace } }>(
      virtualNetworkId,
      NETWORK_API,
    );
    return properties.addressSpace.addressPrefixes ?? [];
  }

  private regionOf(location: string): string {
    return `/subscriptions/${this.arm.address.subscriptionId}/providers/Microsoft.Compute/locations/${location}`;
  }
}

export function offerOf({
  name = "",
  family = "",
  capabilities = [],
  locationInfo = [],
  restrictions = [],
}: ResourceSku): SizeOffer {
  const capability = (key: string): string | undefined => capabilities.find((each) => each.name === key)?.value;
  const closed = restrictions
    .filter(({ type }) => type === "Zone")
    .flatMap(({ restrictionInfo }) => restrictionInfo?.zones ?? []);
  return {
    name,
    family,
    cores: Number(capability("vCPUs")),
    memory: Number(capability("MemoryGB")) * GIGABYTE,
    architecture: capability("CpuArchitectureType") === "Arm64" ? "arm64" : "amd64",
    restriction: restrictions.find(({ type }) => type === "Location")?.reasonCode,
    zones: locationInfo
      .flatMap(({ zones = [] }) => zones)
      .filter((zone) => !closed.includes(zone))
      .sort(),
  };
}
