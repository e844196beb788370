// Reads the addons' objects, to find what others have written to them. No value of a user's addon leaves this file.
import type { V1APIResourceList, V1Secret } from "@kubernetes/client-node";
import { parseAllDocuments } from "yaml";
import {
  type AddonInventory,
  compareChartObject,
  compareObject,
  compareValues,
  countToKeep,
  isUnchanged,
  type TouchedObject,
} from "../../../../model/impact/addon-edits";
import { isSame } from "../../../../model/impact/managed-fields";
import type {
  DeclaredAddons,
  DeclaredRelease,
  KubernetesObject,
  UnstoredWorkload,
} from "../../../../model/stored/declared-addons";
import { eachOf } from "../../../support/each-of";
import { type ApiServer, unlessGone } from "../http";
import { decodeRelease, type StoredRelease } from "./helm-release";

type Api = Pick<ApiServer, "call" | "list">;
type Read = (object: KubernetesObject, defaultNamespace: string) => Promise<KubernetesObject | undefined>;

export async function readAddons(
  api: Api,
  { objects, releases, unstored = [] }: DeclaredAddons,
): Promise<AddonInventory> {
  const read = readerOf(api);
  const unread: string[] = [];
  const ofObjects = objects.map(async (object) => {
    const { inputs, declared, id } = object;
    const live = await read({ ...declared, metadata: inputs.metadata }, "default").catch((thrown: unknown) => {
      // One that is not written need not hold up the update.
      if (!isUnchanged(object)) throw thrown;
      return void unread.push(id);
    });
    return (live && compareObject(object, live)) ?? [];
  });
  const readings = [...ofObjects, ...releases.map((release) => readRelease(api, read, release))];
  const names = [
    ...objects.map(({ inputs }) => `the ${inputs.kind} ${inputs.metadata.name}`),
    ...releases.map(({ name }) => `the Helm release ${name}`),
  ];
  const { items, gaps } = await eachOf(names, async (_, index) => (await readings[index]) ?? []);
  return { items: items.flat(), gaps, unread, counts: await readCounts(read, unstored) };
}

/** One that cannot be read loses nothing, because the provider stops at a count that is another manager's. */
async function readCounts(read: Read, workloads: readonly UnstoredWorkload[]): Promise<Record<string, number>> {
  const counts = workloads.map(async (workload): Promise<[string, number][]> => {
    const live = await read(workload.names, "default").catch(() => undefined);
    const count = live && countToKeep(workload, live);
    return count === undefined ? [] : [[workload.id, count]];
  });
  return Object.fromEntries((await Promise.all(counts)).flat());
}

/** Only an upgrade writes to a release's objects, and a refresh does not look at them. */
async function readRelease(api: Api, read: Read, declared: DeclaredRelease): Promise<TouchedObject[]> {
  const { addon, name, namespace, values, isChanged } = declared;
  const selector = encodeURIComponent(`owner=helm,status=deployed,name=${name}`);
  const { items } = await api.list(`/api/v1/namespaces/${namespace}/secrets?labelSelector=${selector}`, releaseIn);
  const release = items.at(-1);
  if (!release || (!isChanged && values !== undefined && isSame(values, release.config))) return [];
  const written = parseAllDocuments(release.manifest ?? "", { version: "1.1", uniqueKeys: false, logLevel: "silent" })
    .map((document) => JSON.parse(JSON.stringify(document)) as KubernetesObject | null)
    .filter((object): object is KubernetesObject => Boolean(object?.apiVersion && object.metadata?.name));
  const compared = written.map(async (object) => {
    const live = await read(object, namespace);
    return (live && compareChartObject(addon, object, live)) ?? [];
  });
  return [compareValues(declared, release.config, release.manager) ?? [], ...(await Promise.all(compared))].flat();
}

function releaseIn({ metadata, data }: V1Secret): StoredRelease & { manager?: string } {
  try {
    return { ...decodeRelease(atob(data?.release ?? "")), manager: metadata?.managedFields?.[0]?.manager };
  } catch {
    // The parser's own message would quote the release.
    throw new Error("it cannot be decoded");
  }
}

/** The reader gives undefined for an object that is gone, or whose kind is not served. */
export function readerOf(api: Api): Read {
  const discovered = new Map<string, Promise<V1APIResourceList | undefined>>();
  return async ({ apiVersion, kind, metadata }, defaultNamespace) => {
    const base = `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}`;
    if (!discovered.has(base)) discovered.set(base, unlessGone(api.call(base)));
    const served = (await discovered.get(base))?.resources;
    const resource = served?.find((each) => each.kind === kind && !each.name.includes("/"));
    if (!resource) return undefined;
    const scope = resource.namespaced
      ? `/namespaces/${encodeURIComponent(metadata.namespace || defaultNamespace)}`
      : "";
    return unlessGone(api.call(`${base}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`));
  };
}
