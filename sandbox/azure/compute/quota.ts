import { conflict } from "../arm/errors";
import type { Cloud } from "../arm/resource";
import { Computer } from "./computer";
import { describeSize, SIZES } from "./sizes";

const REGION_CORES = 10_000;
const FAMILY_CORES = 5000;

interface Usage {
  readonly name: { value: string; localizedValue: string };
  readonly unit: "Count";
  readonly currentValue: number;
  readonly limit: number;
}

export function coreUsages(cloud: Cloud): Usage[] {
  const used = new Map(["cores", "lowPriorityCores", ...SIZES.map(({ family }) => family)].map((name) => [name, 0]));
  for (const { size, isSpot } of cloud.store.all(Computer)) {
    const { family, cores } = describeSize(size);
    for (const name of isSpot ? ["lowPriorityCores"] : ["cores", family]) used.set(name, (used.get(name) ?? 0) + cores);
  }
  const { noSpareCores, regionCores = REGION_CORES } = cloud.faults;
  return [...used].map(([value, currentValue]) => ({
    name: { value, localizedValue: value === "cores" ? "Total Regional Cores" : `${value} Cores` },
    unit: "Count",
    currentValue,
    limit: noSpareCores ? currentValue : value === "cores" ? regionCores : FAMILY_CORES,
  }));
}

/** Checks the quota once the store holds the machines that need `added` more cores. */
export function requireQuota(cloud: Cloud, added: number): void {
  if (added <= 0) return;
  const exceeded = coreUsages(cloud).find(
    ({ currentValue, limit }) => cloud.faults.noSpareCores || currentValue > limit,
  );
  if (!exceeded) return;
  const usage = exceeded.currentValue - added;
  throw conflict(
    "OperationNotAllowed",
    `Operation could not be completed as it results in exceeding approved ${exceeded.name.localizedValue} quota. ` +
      `Current Limit: ${cloud.faults.noSpareCores ? usage : exceeded.limit}, Current Usage: ${usage}, ` +
      `Additional Required: ${added}.`,
  );
}
