import { networkInterfaces } from "node:os";
import { isRange } from "../../../model/azure/cidr";
import type { ExistingFacts } from "../../../model/azure/existing-resources";
import { architectureOfImage, isFloating } from "../../../model/azure/node-image";
import { downloadsOf } from "../../../model/impact/downloads";
import { dryRunsOf } from "../../../model/impact/dry-runs";
import type { Inventory, PeerInventory } from "../../../model/impact/inventory";
import { apisRemoved } from "../../../model/kubernetes/removed-apis";
import { type InventoryResult, partsNeededFor } from "../../../model/rules/review";
import { existingIdsOf, poolSubnetsOf } from "../../../model/spec/cluster-spec";
import { requiredRolesOf, rolesToGrantWith } from "../../../model/spec/required-roles";
import type { DeclaredAddons } from "../../../model/stored/declared-addons";
import { type Change, groupsOf, growingGroupsOf, minorUpgradeIn } from "../../../model/update/machine-changes";
import type { RecordStore } from "../../clients/azure/record-store";
import type { AzureInventory } from "../../clients/azure/skus-and-quota";
import type { DownloadHosts } from "../../clients/download-hosts";
import type { Git } from "../../clients/git";
import type { ClusterInventory } from "../../clients/kubernetes/inventory";
import { eachOf, firstLineOf } from "../../support/each-of";
import { checkDownloads } from "./downloads";
import { readControlPlaneRoles, readRights } from "./roles";

interface OtherSources {
  readonly existing: ExistingFacts;
  readonly groupId: string;
  readonly store: Pick<RecordStore, "readWorkloadBaseline">;
  readonly downloadHosts: DownloadHosts;
  readonly git: Git;
  readonly addons?: DeclaredAddons;
  /** The parts that must not be read, and why. */
  readonly outOfReach?: InventoryResult["failures"];
}

/** Reads what the rules need to judge this change, and no more. A part that cannot be read fails only its own rules. */
export async function readInventory(
  change: Change,
  azureInventory: AzureInventory,
  clusterInventory: ClusterInventory | undefined,
  { existing, groupId, store, downloadHosts, git, addons, outOfReach }: OtherSources,
): Promise<InventoryResult> {
  const { location } = change.spec;
  const cluster = (): ClusterInventory => {
    if (!clusterInventory) throw new Error("the cluster is not built yet");
    return clusterInventory;
  };
  const upgrade = minorUpgradeIn(change);
  const removed = upgrade ? apisRemoved(upgrade.from, upgrade.to) : [];
  const masters = (change.observation?.masters ?? []).filter(({ isServing }) => isServing).map(({ name }) => name);
  const sizes = groupsOf(change).flatMap(({ wanted, leaving }) => [
    wanted?.vmSize ?? "",
    ...leaving.map(({ size }) => size),
  ]);
  sizes.push(...(change.observation?.successors ?? []).map(({ size }) => size));
  let reading: Promise<Inventory["workloads"]> | undefined;
  const workloads = (): Promise<Inventory["workloads"]> => (reading ??= cluster().workloads());
  let readingRoles: Promise<Inventory["roles"]> | undefined;
  const roles = (): Promise<Inventory["roles"]> =>
    (readingRoles ??= readControlPlaneRoles(change.spec, existing, groupId, azureInventory));
  const readers: { [Part in keyof Inventory]: () => Promise<Inventory[Part]> } = {
    workloads,
    baseline: async () => (await store.readWorkloadBaseline())?.workloads ?? [],
    webhooks: () => cluster().webhooks(),
    admission: async () => cluster().admission(dryRunsOf(change, await workloads())),
    addressRules: () => cluster().addressRules(),
    policiesBeforeDnsMove: () => cluster().policiesBeforeDnsMove(),
    controlPlane: () => cluster().controlPlane(),
    addons: async () => (addons ? cluster().addons(addons) : { items: [], gaps: [], unread: [] }),
    apiUses: () => cluster().apiUses(masters, removed),
    releases: () => cluster().releases(removed.map(({ apiVersion }) => apiVersion)),
    sizes: () => azureInventory.sizes(location, sizes),
    quotas: () => azureInventory.quotas(location),
    images: () => readImages(change, azureInventory),
    downloads: () => checkDownloads(downloadsOf(change), downloadHosts),
    freeAddresses: () => readFreeAddresses(change, azureInventory),
    peers: () => readPeers(change, azureInventory),
    existing: async () => existing,
    rights: () => readRights(requiredRolesOf(change.spec, existing, groupId), azureInventory.roles),
    roles,
    rightsToGrant: async () => readRights(rolesToGrantWith(change.spec, existing, await roles()), azureInventory.roles),
    checkout: () => readCheckout(change, git),
    runner: () => readRunner(change, azureInventory),
  };
  const result: InventoryResult = { parts: {}, failures: { ...outOfReach } };
  await Promise.all(
    partsNeededFor(change).map(async (part) => {
      if (outOfReach?.[part]) return;
      try {
        Object.assign(result.parts, { [part]: await readers[part]() });
      } catch (thrown) {
        result.failures[part] = firstLineOf(thrown);
      }
    }),
  );
  return result;
}

async function readCheckout({ record }: Change, git: Git): Promise<Inventory["checkout"]> {
  const checkout = await git.checkout(record?.commit?.id);
  if (!checkout) throw new Error("the last update ran from a Git checkout, but Git names no commit here");
  return checkout;
}

function readImages(change: Change, azureInventory: AzureInventory): Promise<Inventory["images"]> {
  const images = new Set(growingGroupsOf(change).map(({ wanted }) => wanted.nodeImage));
  return eachOf([...images], async (image) => {
    if (isFloating(image)) throw new Error("it names no version");
    const { location } = change.spec;
    if (!(await azureInventory.offersImage(location, image)))
      return { image, isOffered: false, versions: await azureInventory.imageVersions(location, image) };
    if (architectureOfImage(image)) return { image, isOffered: true };
    return { image, isOffered: true, architecture: await azureInventory.imageArchitecture(location, image) };
  });
}

async function readFreeAddresses(
  { spec }: Change,
  azureInventory: AzureInventory,
): Promise<Inventory["freeAddresses"]> {
  const counts = ["", ...poolSubnetsOf(spec)].map(async (id) => [
    id,
    await azureInventory.freeAddresses(id || existingIdsOf(spec).subnetId),
  ]);
  return Object.fromEntries(await Promise.all(counts));
}

async function readPeers({ peerings }: Change, azureInventory: AzureInventory): Promise<PeerInventory> {
  const links = await azureInventory.links();
  const { items, gaps } = await eachOf(Object.keys(peerings), async (peering) => {
    const [link, id] = [links.find(({ name }) => name === peering), peerings[peering]];
    if (link) return { peering, ranges: link.ranges };
    if (!id) throw new Error("its vnet comes from another resource");
    return { peering, ranges: await azureInventory.rangesOf(id) };
  });
  return { items, gaps, linked: Object.fromEntries(links.map(({ name, remoteId }) => [name, remoteId])) };
}

async function readRunner(change: Change, azureInventory: AzureInventory): Promise<Inventory["runner"]> {
  const { lent: existing, network } = change.spec;
  const ranges = existing?.subnetId
    ? await azureInventory.existing.rangesAround(existing.subnetId)
    : [network.addressPrefix ?? "", ...(await readPeers(change, azureInventory)).items.flatMap((peer) => peer.ranges)];
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  return {
    addresses: own.filter(({ family, internal }) => family === "IPv4" && !internal).map(({ address }) => address),
    nearRanges: ranges.filter(isRange),
  };
}
