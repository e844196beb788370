// What a preview reads in the place of a value that another resource has yet to give.
import { RELEASES } from "../kubernetes/releases";
import { NOT_KNOWN_VALUE } from "../util/not-known";
import { HIDDEN } from "../stored/applied-values";
import { error, type Finding } from "../util/finding";
import { isMap, valueAt } from "../util/text";
import { describePath, keysLike } from "../spec/key-paths";
import type { Steps } from "./limits";
import { describedAt } from "./schema/reference";

/** These decide which resources the program declares. So does every section, by the keys that it holds. */
export const decidesResources = keysLike(`clusterName deletionProtection controlPlane.count nodePools addons
  network.networkPlugin|outboundType|peerings network.peerings.*.createReversePeering apiServer.access
  workloadIdentity.enabled kubeProxy.enabled addons.*.enabled|chart|manifests|stage`);

/** Baton only passes these on, so a preview takes each to be a new text. */
const isPassedOn =
  keysLike(`location resourceGroupId keyVaultId sshPublicKey nodeImage tags.* identity.* network.subnetId
  etcdBackup.containerId entraId.tenantId|clientId entraId.adminGroupObjectIds.* apiServer.privateIpAddress
  apiServer.authorizedIpRanges|extraNames.* downloads.noProxy.* downloads.registryCredentials.*.* addons.*.version
  upgradeSettings.healthCheckCommand|beforeDrainCommand|eventCommand
  GROUP.upgradeSettings.healthCheckCommand|beforeDrainCommand|eventCommand GROUP.vmSize|nodeImage|subnetId
  GROUP.tags|nodeLabels|nodeAnnotations|sysctls.* GROUP.files.*.content GROUP.azureOverrides.*.**
  controlPlane.apiServerArgs|controllerManagerArgs|schedulerArgs|etcdArgs.*.**`);

/** An entry of one of these is left out as a whole, since it needs all its keys. */
const isWholeEntry = keysLike("maintenanceWindows.* waivers.* GROUP.files.* downloads.registryCredentials.*");

const isSize = keysLike("nodePools.*.count|minCount|maxCount");

export interface Earlier {
  /** The cluster's keys as the last update that succeeded applied them. */
  readonly keys?: unknown;
  /** The values that cannot change, by their paths. */
  readonly fixed?: Readonly<Record<string, string>>;
}

export interface StoodIn {
  readonly keys: unknown;
  readonly unknownKeys: readonly string[];
  readonly findings: readonly Finding[];
}

/** In `keys` such a value is NOT_KNOWN_VALUE. One that Baton must understand is taken to stay as it was. */
export function withStandInsForUnknowns(keys: unknown, earlier: Earlier): StoodIn {
  const [unknownKeys, findings]: [string[], Finding[]] = [[], []];
  const asItWas = (steps: Steps): unknown => {
    const value = valueAt(earlier.keys, steps);
    return JSON.stringify(value)?.includes(HIDDEN) ? undefined : value;
  };
  /** Undefined if what holds the value has to stand in for it. */
  const fill = (value: unknown, steps: Steps): { readonly value: unknown } | undefined => {
    if (value === NOT_KNOWN_VALUE) {
      const path = describePath(steps);
      unknownKeys.push(path);
      if (decidesResources(steps) || isSection(steps)) findings.push(mustBeKnown(path));
      if (earlier.fixed?.[path]) return { value: earlier.fixed[path] };
      if (isPassedOn(steps)) return { value };
      return typeof steps.at(-1) === "number" || (isWholeEntry(steps.slice(0, -1)) && steps.at(-1) !== "mode")
        ? undefined
        : { value: asItWas(steps) ?? exampleFor(steps) };
    }
    if (typeof value !== "object" || value === null || !hasUnknown(value)) return { value };
    const entries = Object.entries(value).map(
      ([key, inner]) => [key, fill(inner, [...steps, Array.isArray(value) ? Number(key) : key])] as const,
    );
    if (entries.some(([, filled]) => !filled))
      return typeof steps.at(-1) === "number" ? undefined : { value: asItWas(steps) };
    const known = entries.flatMap(([key, filled]) =>
      filled?.value === undefined ? [] : [[key, filled.value] as const],
    );
    return { value: Array.isArray(value) ? known.map(([, inner]) => inner) : Object.fromEntries(known) };
  };
  return { keys: fill(keys, [])?.value, unknownKeys, findings };
}

function hasUnknown(value: unknown): boolean {
  const isPlain = Array.isArray(value) || (isMap(value) && Object.getPrototypeOf(value) === Object.prototype);
  return value === NOT_KNOWN_VALUE || (isPlain && Object.values(value).some(hasUnknown));
}

function isSection(steps: Steps): boolean {
  const { title, "x-typescript": isValue } = describedAt(steps) ?? {};
  return title !== undefined && !isValue && !isWholeEntry(steps) && typeof steps.at(-1) !== "number";
}

/** For a key that has no default. */
function exampleFor(steps: Steps): unknown {
  if (isSize(steps)) return 1;
  return steps.join() === "kubernetesVersion" ? RELEASES.at(-1)?.suggestedPatch : undefined;
}

export function mustBeKnown(path: string): Finding {
  const message =
    `${path} comes from a resource that has yet to give it, but it decides which resources the cluster has. Give a plain ` +
    "value, or make that resource in an update of its own first.";
  return error("unknown-value", path, message);
}
