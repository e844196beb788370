import { invalidParameter } from "../arm/errors";

export interface Size {
  readonly name: string;
  readonly family: string;
  readonly cores: number;
  readonly memoryGB: number;
  readonly architecture: "x64" | "Arm64";
}

const CORE_COUNTS = [1, 2, 4, 8, 12, 16, 20, 32, 48, 64, 96];

// A series, the gigabytes for each core, its features and its versions. It holds some sizes that Azure lacks.
const SERIES = [
  ["D", 4, ["", "s", "d", "ds", "as", "ads", "ps", "pds"], ["v3", "v4", "v5", "v6"]],
  ["D", 2, ["ls", "lds", "als", "alds"], ["v5", "v6"]],
  ["E", 8, ["", "s", "d", "ds", "as", "ads"], ["v3", "v4", "v5", "v6"]],
  ["B", 4, ["s", "ms", "as"], ["", "v2"]],
  ["F", 2, ["s"], ["v2"]],
  ["L", 8, ["s", "as"], ["v3"]],
] as const;

export const SIZES: readonly Size[] = [
  ...SERIES.flatMap(([series, memory, features, versions]) =>
    features.flatMap((feature) =>
      versions.flatMap((version) =>
        CORE_COUNTS.map((cores) => ({
          name: `Standard_${series}${cores}${feature}${version && `_${version}`}`,
          family: `standard${series}${feature.toUpperCase()}${version}Family`,
          cores,
          memoryGB: cores * memory,
          architecture: feature.startsWith("p") ? ("Arm64" as const) : ("x64" as const),
        })),
      ),
    ),
  ),
  // The older sizes' names do not give their cores.
  ...["D", "DS"].flatMap((series) =>
    [1, 2, 4, 8, 16].map((cores, index) => ({
      name: `Standard_${series}${index + 1}_v2`,
      family: `standard${series}v2Family`,
      cores,
      memoryGB: cores * 3.5,
      architecture: "x64" as const,
    })),
  ),
];

const BY_NAME = new Map(SIZES.map((size) => [size.name.toLowerCase(), size]));

export function describeSize(name: string): Size {
  const size = BY_NAME.get(name.toLowerCase());
  if (!size) throw invalidParameter("vmSize", `The value ${name} provided for the VM size is not valid.`);
  return size;
}

export function listSkus(filter: string | null): object[] {
  const location = /^location eq '(\w+)'$/.exec(filter ?? "")?.[1];
  if (!location) throw invalidParameter("$filter", "The sandbox lists the sizes of one location.");
  return SIZES.map(({ name, family, cores, memoryGB, architecture }) => ({
    resourceType: "virtualMachines",
    name,
    family,
    locations: [location],
    locationInfo: [{ location, zones: ["2", "3", "1"] }],
    capabilities: [
      { name: "vCPUs", value: String(cores) },
      { name: "MemoryGB", value: String(memoryGB) },
      { name: "CpuArchitectureType", value: architecture },
    ],
    restrictions: [],
  }));
}
