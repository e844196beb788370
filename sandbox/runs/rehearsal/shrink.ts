// Makes a stack small enough for one computer, and takes out what the sandbox cannot provide.
import { minor } from "semver";
import { isPublished } from "../../azure/compute/images";
import { SIZES } from "../../azure/compute/sizes";
import { isObject } from "../../azure/json";
import type { Wanted } from "../../harness/cluster-state";
import { DEFAULT_KUBERNETES_VERSIONS, obtainableVersion } from "../../toolchain/kubernetes";
import type { Copy } from "./copy";

const [POOLS, MASTERS] = ["baton:nodePools", "baton:controlPlane"];
const [MOST_POOLS, MOST_MASTERS] = [3, 3];
const ANY_SIZE = "Standard_D4ds_v5";
const SMALL = "the copy is small";
const NO_ROUTE = "the sandbox has no route out";

/** The versions that are really run: the nearest that the sandbox can get, or else a step of the same kind. */
export async function versionsFor(from: string, to: string): Promise<readonly [string, string]> {
  const nearest = await Promise.all([obtainableVersion(from), obtainableVersion(to)]);
  const minors = minor(to) - minor(from);
  if (nearest[0] !== nearest[1] && minor(nearest[1]) - minor(nearest[0]) === minors) return nearest;
  return minors === 0 ? ["1.34.0", "1.34.3"] : DEFAULT_KUBERNETES_VERSIONS;
}

/** Gives the shape that the upgrade must end in. */
export function shrink(copy: Copy, [from, to]: readonly [string, string]): Wanted {
  const isSubstitute = copy.get("baton:kubernetesVersion") !== from;
  copy.set(["baton:kubernetesVersion"], from, `the sandbox lacks one of your versions, and goes from this to ${to}`);
  copy.remove(["baton:componentVersions"], "the sandbox has one build of each");
  copy.remove(["baton:maintenanceWindows"], "the rehearsal runs now");
  for (const key of ["baton:upgradePath", "baton:emulatedVersion"])
    copy.remove([key], "the rehearsal is one whole update");
  const masters = Math.min(MOST_MASTERS, Number(copy.get(MASTERS, "count") ?? MOST_MASTERS));
  if (Number(copy.get(MASTERS, "count")) > masters) copy.set([MASTERS, "count"], masters, SMALL);

  const pools = shrinkPools(copy);
  const held = pools.filter((pool) => copy.replace([POOLS, pool, "kubernetesVersion"], from, "the pool stays behind"));
  for (const path of [[], [MASTERS], ...pools.map((pool) => [POOLS, pool])]) adaptMachines(copy, path);
  adaptAddons(copy, isSubstitute);
  adaptEnvironment(copy);
  const sizeOf = (pool: string): number => Number(copy.get(POOLS, pool, "count") ?? copy.get(POOLS, pool, "minCount"));
  const workers = pools.reduce((total, pool) => total + sizeOf(pool), 0);
  return { version: to, masters, workers, heldBack: Object.fromEntries(held.map((pool) => [pool, from])) };
}

function shrinkPools(copy: Copy): string[] {
  const pools = copy.keysOf(POOLS).slice(0, MOST_POOLS);
  for (const pool of copy.keysOf(POOLS).slice(MOST_POOLS)) copy.remove([POOLS, pool], SMALL);
  const order = (copy.get("baton:poolOrder") ?? []) as string[];
  copy.replace(
    ["baton:poolOrder"],
    order.filter((pool) => pools.includes(pool)),
    SMALL,
  );

  const count = pools.length === 1 ? 2 : 1;
  for (const pool of pools) {
    for (const key of ["count", "minCount"]) copy.replace([POOLS, pool, key], count, SMALL);
    copy.replace([POOLS, pool, "maxCount"], count + 1, SMALL);
  }
  if (pools.some((pool) => copy.keysOf(POOLS, pool, "nodeTaints").length === 0)) return pools;
  copy.set([POOLS, "rehearsal-traffic"], { vmSize: ANY_SIZE, count: 1 }, "the test's pods tolerate no taint");
  return [...pools, "rehearsal-traffic"];
}

/** `owner` is the path of the control plane nodes or a pool, or empty for the keys at the top. */
function adaptMachines(copy: Copy, owner: readonly string[]): void {
  const at = (key: string, ...below: string[]): string[] => [
    ...owner,
    owner.length > 0 ? key : `baton:${key}`,
    ...below,
  ];
  const size = String(copy.get(...at("vmSize"))).toLowerCase();
  if (!SIZES.some(({ name, architecture }) => name.toLowerCase() === size && architecture === "x64"))
    copy.replace(at("vmSize"), ANY_SIZE, "the sandbox does not know that size");
  const image = String(copy.get(...at("nodeImage")));
  if (!isPublished(image) || /arm64/i.test(image)) copy.remove(at("nodeImage"), "the sandbox does not have that image");
  copy.remove(at("azureOverrides"), "the sandbox's Azure knows few properties");
  copy.remove(at("sysctls"), "the sandbox's machines share this computer's kernel");
  if (owner[0] === POOLS) copy.remove(at("subnetId"), "the copy has one subnet");
  copy.remove(at("preJoinScriptFile"), `it is written for Ubuntu, and ${NO_ROUTE}`);
  copy.remove(at("upgradeSettings", "healthCheckCommand"), "it checks workloads that the copy does not run");
  copy.remove(at("upgradeSettings", "beforeDrainCommand"), "it prepares workloads that the copy does not run");
  copy.remove(at("upgradeSettings", "eventCommand"), "your team would take the rehearsal for a real update");
  if (Number(copy.get(...at("upgradeSettings", "canarySoakInMinutes"))) > 0.1)
    copy.set(at("upgradeSettings", "canarySoakInMinutes"), 0.1, "there is little to watch");
}

function adaptAddons(copy: Copy, isSubstitute: boolean): void {
  if (String(copy.get("baton:network", "networkPlugin")).toLowerCase() !== "kubenet")
    copy.remove(["baton:network", "networkPlugin"], "the sandbox has only kubenet");
  for (const name of copy.keysOf("baton:addons")) {
    const path = ["baton:addons", name];
    if (!["clusterAutoscaler", "azureDisk", "metricsServer"].includes(name)) copy.remove(path, NO_ROUTE);
    for (const key of ["version", "values", ...(isSubstitute ? ["kubernetesVersions"] : [])])
      copy.remove([...path, key], "the sandbox has its own form of that chart");
  }
}

function adaptEnvironment(copy: Copy): void {
  copy.remove(["baton:apiServer", "authorizedIpRanges"], "they do not hold the sandbox's own address");
  for (const key of ["fileMirror", "registryMirrors", "registryCredentials", "httpsProxy"])
    copy.remove(["baton:downloads", key], NO_ROUTE);
  for (const key of copy.keysOf()) {
    if (/^(azure-native|kubernetes):/.test(key) && key !== "azure-native:location")
      copy.remove([key], "the sandbox signs in by itself");
    else replaceSecrets(copy, [key]);
  }
}

// A file needs some text, and so may a key of the program's own. Baton's other secret settings are optional.
function replaceSecrets(copy: Copy, path: readonly string[]): void {
  const [value, why] = [copy.get(...path), "the sandbox cannot read your secrets"];
  if (!JSON.stringify(value ?? "").includes('{"secure":')) return;
  if (!path[0]?.startsWith("baton:") || (path.at(-3) === "files" && path.at(-1) === "content"))
    copy.set(path, "placeholder", why);
  else if (!isObject(value) || "secure" in value) copy.remove(path, why);
  else for (const key of Object.keys(value)) replaceSecrets(copy, [...path, key]);
}
