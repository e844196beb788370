import { nameOf } from "../azure/existing-resources";
import { newestImageAmong } from "../azure/node-image";
import { reservedMemoryOf } from "../boot/kubelet";
import type { ImageOffer, SizeOffer } from "../impact/inventory";
import { extraAtPeak, type Weight } from "../impact/peak-usage";
import { type MachineSpec, pathOfKey, poolInSlot } from "../spec/cluster-spec";
import { finalizedSpecOf } from "../stored/record";
import {
  buildsMachines,
  type Change,
  type GroupChange,
  groupsOf,
  type GrowingGroup,
  growingGroupsOf,
} from "../update/machine-changes";
import { groupBy } from "../util/text";
import { type LiveRule, violation, violationBy } from "./rule";
import { otherArchitecture } from "./usable-settings";

const REGION_QUOTA = "cores";
/** Spot machines count against this alone. */
const SPOT_QUOTA = "lowPriorityCores";
const LABELS: Readonly<Record<string, string>> = { [REGION_QUOTA]: "regional", [SPOT_QUOTA]: "Spot" };

function isNamed(wanted: string): (item: { name: string }) => boolean {
  return ({ name }) => name.toLowerCase() === wanted.toLowerCase();
}

const LOWER_THE_SURGE = "lower upgradeSettings.maxSurge and raise maxUnavailable";

/** A lower surge is no remedy for a first build, a scale-out or a control plane node. */
function withoutSurge(change: Change): Change {
  return { ...change, pools: change.pools.map((pool) => ({ ...pool, settings: { ...pool.settings, maxSurge: 0 } })) };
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
        least: extraAtPeak(withoutSurge(change), coresOf),
        free: quotas.find(isNamed(name))?.free,
      };
    });
    return {
      summary: demands
        .map(({ label, extra, free }) => `${label} cores: ${extra} more at the peak, ${free} free`)
        .join("; "),
      violations: demands
        .filter(({ extra, free = Infinity }) => extra > 0 && extra > free)
        .map(({ name, label, extra, least, free = 0 }) =>
          violationBy(
            name,
            `This update needs ${extra} more ${label} cores at its peak, but ${free} are free in ${change.spec.location}. ` +
              `Ask Azure to raise the quota ${name}, or ${least <= free ? LOWER_THE_SURGE : "declare fewer or smaller machines"}.`,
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
    const subnetOf = (slot: string, spec = change.spec): string => poolInSlot(spec, slot)?.subnetId ?? "";
    const before = change.record && finalizedSpecOf(change.record);
    // The old machines of a pool that moves free no address in its new subnet.
    const pools = change.pools.map((pool) =>
      subnetOf(pool.slot, before) === subnetOf(pool.slot) ? pool : { ...pool, leaving: [], cleared: [] },
    );
    const demands = Object.entries(freeAddresses).map(([id, unused]) => {
      const weight: Weight = (_, { slot }) => Number(subnetOf(slot) === id);
      const [extra = 0, least = 0] = [{ ...change, pools }, withoutSurge({ ...change, pools })].map((each) =>
        extraAtPeak(each, weight),
      );
      // Preflight deletes the NICs that a failed run left.
      return { id, extra, least, free: unused + (id ? 0 : (change.observation?.looseNics.length ?? 0)) };
    });
    return {
      summary: demands
        .map(({ id, extra, free }) => `${id && `${nameOf(id)}: `}${extra} more at the peak, ${free} free`)
        .join("; "),
      violations: demands
        .filter(({ extra, free }) => extra > free)
        .map(({ id, extra, least, free }) =>
          violationBy(
            nameOf(id) || "subnet",
            `This update needs ${extra} more addresses at its peak, but ${id ? `the subnet ${nameOf(id)}` : "the machines' subnet"} has ${free} free. ` +
              `Move other resources out of the subnet, or ${least <= free ? LOWER_THE_SURGE : "declare fewer machines"}.`,
          ),
        ),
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

function lackOfMemory(offer: SizeOffer | undefined, machine: MachineSpec): string | undefined {
  const reserved = reservedMemoryOf(machine);
  if (!offer || !(offer.memory <= reserved)) return undefined;
  const [has, needs] = [offer.memory, reserved].map((bytes) => `${Math.round(bytes / 2 ** 20)} MiB`);
  return `it has ${has} of memory, and a kubelet that reserves ${needs} would not start. Choose a larger size, or reserve less in kubeletConfig.`;
}

export const sizeUnavailable: LiveRule<"sizes"> = {
  name: "size-unavailable",
  description: "Azure offers each new machine's size in each of its zones, with more memory than is reserved.",
  severity: "error",
  needs: ["sizes"],
  applies: buildsMachines,
  check: (change, { sizes }) => ({
    summary: "each VM size is offered in its zones",
    violations: growingGroupsOf(change).flatMap((group) => {
      const { vmSize, availabilityZones, count } = group.wanted;
      // Control plane nodes take the zones in turn, so a single node needs only the first zone.
      const zones = group === change.controlPlane ? availabilityZones.slice(0, count) : availabilityZones;
      const offer = sizes.find(isNamed(vmSize));
      const because = shortfallOf(offer, zones, change.spec.location) ?? lackOfMemory(offer, group.wanted);
      return because ? [{ ...violation(`${group.path}.vmSize`, vmSize, because), target: vmSize }] : [];
    }),
  }),
};

export const imageUnavailable: LiveRule<"images"> = {
  name: "image-unavailable",
  description: "Azure offers each new machine's image in the region, for the architecture of its size.",
  severity: "error",
  needs: ["images"],
  applies: buildsMachines,
  check: (change, { images }) => {
    // Without a key, an Arm size has another image than the rest.
    const groups = groupBy(growingGroupsOf(change), (group) => `${keyOfImage(group)} ${group.wanted.nodeImage}`);
    return {
      summary: "each image is offered in the region",
      violations: [...groups.values()].flatMap((users) => {
        const [path, offer] = [
          keyOfImage(users[0]),
          images.items.find(({ image }) => image === users[0].wanted.nodeImage),
        ];
        if (!offer) return [];
        if (offer.isOffered)
          return users
            .flatMap((group) => otherArchitecture({ path: group.path, machine: group.wanted }, offer.architecture))
            .map((found) => ({ ...found, target: offer.image }));
        const because = `Azure does not offer that image in ${change.spec.location}. ${remedyFor(offer, path, users, change)}`;
        return [{ ...violation(path, offer.image, because), target: offer.image }];
      }),
      gaps: images.gaps,
    };
  },
};

function keyOfImage({ path, wanted }: GrowingGroup): string {
  return pathOfKey({ path, machine: wanted }, "nodeImage");
}

// A repair or a scale-out needs the image too. A new one replaces all machines that share the key, so the remedy also
// says how to change it for no more of them than have to grow.
function remedyFor(offer: ImageOffer, path: string, users: readonly GroupChange[], change: Change): string {
  if (offer.image.startsWith("/")) return "Name a version that exists, or replicate it there.";
  const newest = newestImageAmong(offer.image, offer.versions ?? []);
  if (!newest) return "Name a publisher, offer, SKU and version that az vm image list --all shows there.";
  const remedy = `Set it to ${JSON.stringify(newest)}, the newest there, as baton bump image does.`;
  const sharing = groupsOf(change).filter(
    (group) => group.wanted && pathOfKey({ path: group.path, machine: group.wanted }, "nodeImage") === path,
  );
  if (!sharing.some(({ kept }) => kept.length > 0)) return remedy;
  const ownKeys = users.map((group) => `${group.path}.nodeImage`).join(" and ");
  const narrower = sharing.length > users.length ? ` To replace fewer, set only ${ownKeys}.` : "";
  return `${remedy} That replaces every machine that uses this key.${narrower}`;
}
