import { conflict, invalidParameter } from "../arm/errors";
import type { Cloud } from "../cloud";
import { Computer } from "./computer";

const REGION_CORES = 10_000;
const FAMILY_CORES = 5000;
const CORE_COUNTS = [1, 2, 4, 8, 12, 16, 20, 32, 48, 64, 72, 96, 128];

interface Size {
  readonly family: string;
  readonly cores: number;
}

/** The B, D, E, F and L sizes whose name gives their cores, and the older DS sizes, whose name does not. */
export function describeSize(name: string): Size {
  const older = /^Standard_DS?([1-5])_v2$/i.exec(name);
  if (older) return { family: "standardDSv2Family", cores: 2 ** (Number(older[1]) - 1) };
  const [, series, cores, features = "", version = ""] =
    /^Standard_([BDEFL])(\d+)([a-z]*)(?:_(v[2-7]))?$/i.exec(name) ?? [];
  if (!series || !CORE_COUNTS.includes(Number(cores))) {
    throw invalidParameter("vmSize", `The value ${name} provided for the VM size is not valid.`);
  }
  return { family: `standard${(series + features).toUpperCase()}${version}Family`, cores: Number(cores) };
}

interface Usage {
  readonly name: { value: string; localizedValue: string };
  readonly unit: "Count";
  readonly currentValue: number;
  readonly limit: number;
}

export function coreUsages(cloud: Cloud): Usage[] {
  const used = new Map([["cores", 0]]);
  for (const { family, cores } of cloud.store.all(Computer).map(({ size }) => describeSize(size))) {
    for (const name of ["cores", family]) used.set(name, (used.get(name) ?? 0) + cores);
  }
  return [...used].map(([value, currentValue]) => ({
    name: { value, localizedValue: value === "cores" ? "Total Regional Cores" : `${value} Cores` },
    unit: "Count",
    currentValue,
    limit: cloud.faults.noSpareCores ? currentValue : value === "cores" ? REGION_CORES : FAMILY_CORES,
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
