import type { SizeOffer } from "../impact/inventory";
import { extraAtPeak } from "../impact/peak-usage";
import { pathOfKey, poolInSlot } from "../spec/cluster-spec";
import { buildsMachines, type GroupChange, growingGroupsOf } from "../update/machine-changes";
import { type LiveRule, violation, violationBy } from "./rule";

const REGION_QUOTA = "cores";
/** Spot machines count against this alone. */
const SPOT_QUOTA = "lowPriorityCores";
const LABELS: Readonly<Record<string, string>> = { [REGION_QUOTA]: "regional", [SPOT_QUOTA]: "Spot" };

function isNamed(wanted: string): (item: { name: string }) => boolean {
  return ({ name }) => name.toLowerCase() === wanted.toLowerCase();
}

export const quota: LiveRule<"sizes" | "quotas"> = {
  name: "quota",
  description: "The subscription has the cores that the update needs at its peak, in each family and in the region.",
  severity: "error",
  needs: ["sizes", "quotas"],
  applies: buildsMachines,
  check: (change, { sizes, quotas }) => {
    const wanted = [...new Set(growingGroupsOf(change).map((group) => group.wanted.vmSize))];
    const quotasOf = (size: string, { slot }: GroupChange): string[] =>
      poolInSlot(change.spec, slot)?.scaleSetPriority
        ? [SPOT_QUOTA]
        : [...sizes.filter(isNamed(size)).map(({ family }) => family), REGION_QUOTA];
    const names = new Set(growingGroupsOf(change).flatMap((group) => quotasOf(group.wanted.vmSize, group)));
    const demands = [...names].map((name) => {
      const coresOf = (size: string, group: GroupChange): number =>
        quotasOf(size, group).includes(name) ? (sizes.find(isNamed(size))?.cores ?? 0) : 0;
      const label = LABELS[name] ?? name.replace(/^standard\s*|\s*Family$/gi, "");
      return {
        name,
        label,
        extra: extraAtPeak(change, coresOf),
        free: quotas.find(isNamed(name))?.free,
      };
    });
    return {
      summary: demands
        .map(({ label, extra, free }) => `${label} cores: ${extra} more at the peak, ${free} free`)
        .join("; "),
      violations: demands
        .filter(({ extra, free = Infinity }) => extra > 0 && extra > free)
        .map(({ name, label, extra, free }) =>
          violationBy(
            name,
            `This update needs ${extra} more ${label} cores at its peak, but ${free} are free in ${change.spec.location}. ` +
              `Ask Azure to raise the quota ${name}, or lower upgradeSettings.maxSurge and raise maxUnavailable.`,
          ),
        ),
      gaps: [
        ...wanted.filter((size) => !sizes.some(isNamed(size))).map((size) => `the cores of ${size} are not known`),
        ...demands.filter(({ free }) => free === undefined).map(({ name }) => `Azure lists no quota ${name}`),
      ],
    };
  },
};

export const subnetAddresses: LiveRule<"freeAddresses"> = {
  name: "subnet-addresses",
  description: "The subnet has the free addresses that the update needs at its peak.",
  severity: "error",
  needs: ["freeAddresses"],
  applies: (change) => change.observation !== undefined && buildsMachines(change),
  check: (change, { freeAddresses }) => {
    const extra = extraAtPeak(change, () => 1);
    // Preflight deletes the NICs that a failed run left.
    const free = freeAddresses + (change.observation?.looseNics.length ?? 0);
    const message =
      `This update needs ${extra} more addresses at its peak, but the machines' subnet has ${free} free. Move ` +
      "other resources out of the subnet, or lower upgradeSettings.maxSurge.";
    return {
      summary: `${extra} more at the peak, ${free} free`,
      violations: extra > free ? [violationBy("subnet", message)] : [],
    };
  },
};

function shortfallOf(offer: SizeOffer | undefined, zones: readonly string[], location: string): string | undefined {
  if (!offer) return `Azure does not offer it in ${location}. Choose another size.`;
  if (offer.restriction)
    return `this subscription may not use it in ${location} (${offer.restriction}). Choose another size, or ask Azure for it.`;
  const missing = zones.filter((zone) => !offer.zones.includes(zone));
  if (missing.length === 0) return undefined;
  return `it is not offered in zone ${missing.join(" or ")} of ${location}. Choose another size, or set availabilityZones to ${JSON.stringify(offer.zones)}.`;
}

export const sizeUnavailable: LiveRule<"sizes"> = {
  name: "size-unavailable",
  description: "Azure offers each new machine's size in each of its zones.",
  severity: "error",
  needs: ["sizes"],
  applies: buildsMachines,
  check: (change, { sizes }) => ({
    summary: "each VM size is offered in its zones",
    violations: growingGroupsOf(change).flatMap((group) => {
      const { vmSize, availabilityZones, count } = group.wanted;
      // Control plane nodes take the zones in turn, so a single node needs only the first zone.
      const zones = group === change.controlPlane ? availabilityZones.slice(0, count) : availabilityZones;
      const because = shortfallOf(sizes.find(isNamed(vmSize)), zones, change.spec.location);
      return because ? [{ ...violation(`${group.path}.vmSize`, vmSize, because), target: vmSize }] : [];
    }),
  }),
};

export const imageUnavailable: LiveRule<"images"> = {
  name: "image-unavailable",
  description: "Azure offers each new machine's image in the region.",
  severity: "error",
  needs: ["images"],
  applies: buildsMachines,
  check: (change, { images }) => {
    const used = new Map(
      growingGroupsOf(change).map(({ path, wanted }) => [
        pathOfKey({ path, machine: wanted }, "nodeImage"),
        wanted.nodeImage,
      ]),
    );
    const because = `Azure does not offer that image in ${change.spec.location}. Name a version that it lists, or replicate it there.`;
    return {
      summary: "each image is offered in the region",
      violations: [...used]
        .filter(([, wanted]) => images.items.some(({ image, isOffered }) => image === wanted && !isOffered))
        .map(([path, image]) => ({ ...violation(path, image, because), target: image })),
      gaps: images.gaps,
    };
  },
};
