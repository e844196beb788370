import { text } from "node:stream/consumers";
import type { V1APIGroup, V1APIResourceList } from "@kubernetes/client-node";
import type { ApiUse, Found } from "../../../../model/impact/inventory";
import type { Metadata } from "../../../../model/kubernetes/api-objects";
import type { RemovedApi } from "../../../../model/kubernetes/removed-apis";
import { eachOf } from "../../../support/each-of";
import { type ApiServer, unlessGone } from "../http";
import { apiServerOn, callPod } from "../port-forward";

/** These writers are upgraded with the control plane. */
const OWN_WRITERS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

interface RemovedKind {
  readonly apiVersion: string;
  readonly kind: string;
}

/** Each API server counts only the requests that it answered, so each is asked. */
export function readApiUses(
  api: ApiServer,
  masters: readonly string[],
  removed: readonly RemovedApi[],
): Promise<Found<ApiUse>> {
  return usesAmong(api, masters, removed, (master) =>
    callPod(api, apiServerOn(api, master), { path: "/metrics" }, text),
  );
}

/** Without a port-forward, the load balancer picks the one API server that is asked. */
export async function readApiUsesAtEndpoint(
  api: ApiServer,
  masters: readonly string[],
  removed: readonly RemovedApi[],
): Promise<Found<ApiUse>> {
  const { items, gaps } = await usesAmong(api, [api.endpoint], removed, () => api.text("/metrics"));
  const partial = masters.length > 1 ? [`only one of ${masters.length} API servers was asked for its requests`] : [];
  return { items, gaps: [...gaps, ...partial] };
}

async function usesAmong(
  api: ApiServer,
  servers: readonly string[],
  removed: readonly RemovedApi[],
  metricsOf: (server: string) => Promise<string>,
): Promise<Found<ApiUse>> {
  const kinds = removed.flatMap(({ apiVersion, kinds }) => kinds.map((kind) => ({ apiVersion, kind })));
  const [requests, writers] = await Promise.all([
    eachOf(
      servers.map((server) => `the count of requests on ${server}`),
      async (_, index) => requestsIn(await metricsOf(servers[index] as string)),
    ),
    eachOf(
      kinds.map(({ kind }) => `the list of each ${kind}`),
      (_, index) => writersOf(api, kinds[index] as RemovedKind),
    ),
  ]);
  const uses = [...requests.items, ...writers.items].flat();
  return {
    items: [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()],
    gaps: [
      ...(servers.length > 0 ? requests.gaps : ["no API server could be asked for its requests"]),
      ...writers.gaps,
    ],
  };
}

export function requestsIn(metrics: string): ApiUse[] {
  return [...metrics.matchAll(/^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm)].flatMap(([, labels = ""]) => {
    const label = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? "";
    const [apiVersion, removedIn] = [
      [label("group"), label("version")].filter(Boolean).join("/"),
      label("removed_release"),
    ];
    return removedIn ? [{ by: "request", apiVersion, resource: label("resource"), removedIn }] : [];
  });
}

// Lists through another version of the group, because a request for the removed version would itself count as a use.
async function writersOf(api: ApiServer, { apiVersion, kind }: RemovedKind): Promise<ApiUse[]> {
  const group = await unlessGone(api.call<V1APIGroup>(`/apis/${apiVersion.split("/")[0]}`));
  for (const { groupVersion } of (group?.versions ?? []).filter((other) => other.groupVersion !== apiVersion)) {
    // A group goes on naming a version that only a newer API server served, even once that server is gone.
    const served = await unlessGone(api.call<V1APIResourceList>(`/apis/${groupVersion}`));
    const resource = served?.resources.find((each) => each.kind === kind && !each.name.includes("/"));
    if (!resource) continue;
    const { items } = await api.list(
      `/apis/${groupVersion}/${resource.name}`,
      ({ metadata: { namespace, name, managedFields = [] } }: { metadata: Metadata }) =>
        managedFields
          .filter((entry) => entry.apiVersion === apiVersion && !OWN_WRITERS.includes(entry.manager ?? ""))
          .map(({ manager = "" }): ApiUse => ({
            by: "writer",
            apiVersion,
            kind,
            object: namespace ? `${namespace}/${name}` : name,
            manager,
          })),
    );
    return items.flat();
  }
  return [];
}
