import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { satisfies } from "semver";
import { withLock } from "../support/concurrency";
import { type Log, logToStderr } from "../support/log";
import { cacheHome } from "../support/paths";
import { baseImageRecipe } from "./base-image";
import { ensureEntry, entryPath, isCached, type Recipe, removeAbandonedWork } from "./cache";
import { removeGoCaches } from "./go";
import { installedNode, installedPlugin, installedPulumi } from "./installed";
import { DEFAULT_KUBERNETES_VERSIONS, kubernetesRecipe } from "./kubernetes";
import * as recipes from "./recipes";
import * as requirements from "./requirements";

/** Paths of programs, or of the folders that hold them. */
export interface Toolchain {
  readonly node: string;
  readonly pulumiFolder: string;
  readonly kubernetesProvider: string;
  readonly azuriteScript: string;
  readonly baseImage: string;
  readonly cloudProviderFolder: string;
  readonly containerdFolder: string;
  readonly corednsFolder: string;
  readonly metricsServerFolder?: string;
  /** By version. */
  readonly etcdFolders: Readonly<Record<string, string>>;
  /** By version. */
  readonly kubernetesFolders: Readonly<Record<string, string>>;
}

export interface ToolchainOptions {
  /** Wanted besides the default ones. */
  readonly kubernetesVersions?: readonly string[];
  /** Leaves out the default versions and metrics-server, to be ready sooner. */
  readonly isMinimal?: boolean;
  readonly log?: Log;
}

const HEARTBEAT_MS = 60_000;

/** Checks the host, and then fetches or builds whatever the cache lacks. */
export async function ensureToolchain(options: ToolchainOptions = {}): Promise<Toolchain> {
  const { kubernetesVersions = [], isMinimal, log = logToStderr } = options;
  requirements.requireSupportedHost(requirements.thisHost());
  const defaults = isMinimal ? [] : DEFAULT_KUBERNETES_VERSIONS;
  const { toolchain, needed } = await plan([...new Set([...defaults, ...kubernetesVersions])], !isMinimal);
  const missing = needed.filter((recipe) => !isCached(recipe));

  if (missing.length > 0) requirements.requireMicromamba();
  const forBaseImage = missing.includes(baseImageRecipe) ? requirements.NEEDED_FOR_BASE_IMAGE : {};
  await requirements.installMissing({ ...requirements.NEEDED_TO_RUN, ...forBaseImage }, log);
  await requirements.requireKernelFeatures();

  if (missing.length > 0) {
    const onWait = (): void => log("Waiting for another set-up to finish");
    await withLock(join(cacheHome(), "locks", "setup"), onWait, () => makeAll(missing, log));
  }
  return toolchain;
}

async function plan(
  kubernetesVersions: readonly string[],
  hasMetricsServer: boolean,
): Promise<{ toolchain: Toolchain; needed: Recipe[] }> {
  const needed: Recipe[] = [];
  const need = (recipe: Recipe): string => {
    needed.push(recipe);
    return entryPath(recipe);
  };
  const needEach = (versions: readonly string[], recipe: (version: string) => Recipe): Record<string, string> =>
    Object.fromEntries(versions.map((version) => [version, need(recipe(version))]));

  const etcdVersions = Object.entries(recipes.ETCD_VERSIONS)
    .filter(([, range]) => kubernetesVersions.some((version) => satisfies(version, range)))
    .map(([version]) => version);
  const node = join(installedNode() ?? need(recipes.nodeRecipe()), "bin", "node");
  const providerFolder = installedPlugin("kubernetes") ?? need(recipes.kubernetesProviderRecipe());
  const toolchain = {
    node,
    pulumiFolder: (await installedPulumi()) ?? need(recipes.pulumiRecipe()),
    kubernetesProvider: join(providerFolder, "pulumi-resource-kubernetes"),
    azuriteScript: join(need(recipes.azuriteRecipe), "node_modules/azurite/dist/src/blob/main.js"),
    baseImage: need(baseImageRecipe),
    cloudProviderFolder: need(recipes.cloudProviderRecipe()),
    containerdFolder: need(recipes.containerdRecipe()),
    corednsFolder: need(recipes.corednsRecipe()),
    ...(hasMetricsServer && { metricsServerFolder: need(recipes.metricsServerRecipe()) }),
    etcdFolders: needEach(etcdVersions, recipes.etcdRecipe),
    kubernetesFolders: needEach(kubernetesVersions, kubernetesRecipe),
  };
  return { toolchain, needed };
}

/** Makes the entries side by side. The first failure stops the rest. */
async function makeAll(missing: readonly Recipe[], log: Log): Promise<void> {
  log(`Setting up the sandbox's programs in ${cacheHome()}. This happens once, and is safe to interrupt.`);
  await removeAbandonedWork();

  const heartbeat = setInterval(() => {
    const names = missing.filter((recipe) => !isCached(recipe)).map(({ name }) => name);
    log(`Still setting up: ${names.join(", ")}`);
  }, HEARTBEAT_MS);
  const failure = new AbortController();
  setMaxListeners(0, failure.signal);
  const make = (recipe: Recipe): Promise<unknown> =>
    ensureEntry(recipe, log, failure.signal).catch((error: unknown) => failure.abort(error));
  await Promise.all(missing.map(make));
  clearInterval(heartbeat);

  failure.signal.throwIfAborted();
  await removeGoCaches();
}
