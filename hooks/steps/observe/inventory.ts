import { networkInterfaces } from "node:os";
import { isRange } from "../../../model/azure/cidr";
import type { LentFacts } from "../../../model/azure/existing-resources";
import { isFloating } from "../../../model/azure/node-image";
import type { Found, PeerSurvey, Survey } from "../../../model/impact/inventory";
import { apisRemoved } from "../../../model/kubernetes/removed-apis";
import { partsNeededFor, type SurveyResult } from "../../../model/rules/review";
import { allows, type Need, needsOf } from "../../../model/spec/required-roles";
import { type Change, groupsOf, growingGroupsOf, minorUpgradeIn } from "../../../model/update/machine-changes";
import { isDead } from "../../../model/update/repair";
import { messageOf } from "../../../model/util/text";
import type { Catalogue } from "../../clients/azure/skus-and-quota";
import type { Inspector } from "../../clients/kubernetes/inventory";

/** Reads what the rules need to judge this change, and no more. A part that cannot be read fails only its own rules. */
export async function takeSurvey(
  change: Change,
  catalogue: Catalogue,
  inspector: Inspector | undefined,
  { lent, groupId }: { lent: LentFacts; groupId: string },
): Promise<SurveyResult> {
  const { location } = change.spec;
  const cluster = (): Inspector => {
    if (!inspector) throw new Error("the cluster is not built yet");
    return inspector;
  };
  const upgrade = minorUpgradeIn(change);
  const removed = upgrade ? apisRemoved(upgrade.from, upgrade.to) : [];
  const masters = (change.observation?.masters ?? [])
    .filter((master) => master.node && !isDead(master))
    .map(({ name }) => name);
  const sizes = groupsOf(change).flatMap(({ wanted, leaving }) => [
    wanted?.vmSize ?? "",
    ...leaving.map(({ size }) => size),
  ]);
  const readers: { [Part in keyof Survey]: () => Promise<Survey[Part]> } = {
    workloads: () => cluster().workloads(),
    webhooks: () => cluster().webhooks(),
    apiUses: () => cluster().apiUses(masters, removed),
    releases: () => cluster().releases(removed.map(({ apiVersion }) => apiVersion)),
    sizes: () => catalogue.sizes(location, sizes),
    quotas: () => catalogue.quotas(location),
    images: () => surveyImages(change, catalogue),
    freeAddresses: () => catalogue.freeAddresses(change.spec.lent?.subnetId),
    peers: () => surveyPeers(change, catalogue),
    lent: async () => lent,
    rights: () => surveyRights(needsOf(change.spec, lent, groupId), catalogue),
    runner: () => surveyRunner(change, catalogue),
  };
  const result: SurveyResult = { parts: {}, failures: {} };
  await Promise.all(
    partsNeededFor(change).map(async (part) => {
      try {
        Object.assign(result.parts, { [part]: await readers[part]() });
      } catch (thrown) {
        result.failures[part] = firstLineOf(thrown);
      }
    }),
  );
  return result;
}

function surveyImages(change: Change, catalogue: Catalogue): Promise<Survey["images"]> {
  const images = new Set(growingGroupsOf(change).map(({ wanted }) => wanted.nodeImage));
  return eachOf([...images], async (image) => {
    if (isFloating(image)) throw new Error("it names no version");
    return { image, isOffered: await catalogue.offersImage(change.spec.location, image) };
  });
}

async function surveyPeers({ peerings }: Change, catalogue: Catalogue): Promise<PeerSurvey> {
  const links = await catalogue.links();
  const { items, gaps } = await eachOf(Object.keys(peerings), async (peering) => {
    const [link, id] = [links.find(({ name }) => name === peering), peerings[peering]];
    if (link) return { peering, ranges: link.ranges };
    if (!id) throw new Error("its vnet comes from another resource");
    return { peering, ranges: await catalogue.rangesOf(id) };
  });
  return { items, gaps, linked: Object.fromEntries(links.map(({ name, remoteId }) => [name, remoteId])) };
}

function surveyRights(needs: readonly Need[], { lent }: Catalogue): Promise<Survey["rights"]> {
  return eachOf(
    needs.map(({ scope }) => `the list of roles on ${scope}`),
    async (_, index) => {
      const need = needs[index] as Need;
      return { ...need, isHeld: allows(await lent.permissions(need.scope, need.principalId), need.action) };
    },
  );
}

async function surveyRunner(change: Change, catalogue: Catalogue): Promise<Survey["runner"]> {
  const { lent, network } = change.spec;
  const ranges = lent?.subnetId
    ? await catalogue.lent.rangesAround(lent.subnetId)
    : [network.addressPrefix ?? "", ...(await surveyPeers(change, catalogue)).items.flatMap((peer) => peer.ranges)];
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  return {
    addresses: own.filter(({ family, internal }) => family === "IPv4" && !internal).map(({ address }) => address),
    nearRanges: ranges.filter(isRange),
  };
}

async function eachOf<T>(
  names: readonly string[],
  read: (name: string, index: number) => Promise<T>,
): Promise<Found<T>> {
  const results = await Promise.allSettled(names.map(read));
  return {
    items: results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])),
    gaps: results.flatMap((result, index) =>
      result.status === "rejected" ? [`${names[index]} was not read: ${firstLineOf(result.reason)}`] : [],
    ),
  };
}

function firstLineOf(thrown: unknown): string {
  return messageOf(thrown)
    .replace(/\.?(\n[^]*)?$/, "")
    .replace("Pagination failed with unexpected statusCode", "Azure answered");
}
