import { text } from "node:stream/consumers";
import type { V1APIGroup, V1APIResourceList } from "@kubernetes/client-node";
import type { ApiUse, Found } from "../../../../model/impact/inventory";
import type { Metadata } from "../../../../model/kubernetes/api-objects";
import type { RemovedApi } from "../../../../model/kubernetes/removed-apis";
import { messageOf } from "../../../../model/util/text";
import { type ApiServer, unlessGone } from "../http";
import { apiServerOn, callPod } from "../port-forward";

/** These writers are upgraded with the control plane. */
const OWN_WRITERS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

export async function readApiUses(
  api: ApiServer,
  masters: readonly string[],
  removed: readonly RemovedApi[],
): Promise<Found<ApiUse>> {
  const gaps: string[] = [];
  // Each API server counts only the requests that it answered.
  const requests = masters.map((master) =>
    callPod(api, apiServerOn(api, master), { path: "/metrics" }, text).then(requestsIn, (thrown: unknown) => {
      gaps.push(`the API server on ${master} gave no metrics (${messageOf(thrown)})`);
      return [];
    }),
  );
  const uses = await Promise.all([...requests, ...removed.map((each) => writersOf(api, each))]);
  return { items: [...new Map(uses.flat().map((use) => [JSON.stringify(use), use])).values()], gaps };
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
async function writersOf(api: ApiServer, { apiVersion, kinds }: RemovedApi): Promise<ApiUse[]> {
  const group = await unlessGone(api.call<V1APIGroup>(`/apis/${apiVersion.split("/")[0]}`));
  const paths = new Map<string, string>();
  for (const { groupVersion } of (group?.versions ?? []).filter((other) => other.groupVersion !== apiVersion)) {
    const { resources } = await api.call<V1APIResourceList>(`/apis/${groupVersion}`);
    for (const { name, kind } of resources)
      if (kinds.includes(kind) && !name.includes("/") && !paths.has(kind))
        paths.set(kind, `/apis/${groupVersion}/${name}`);
  }
  const lists = [...paths].map(([kind, path]) =>
    api.list(path, ({ metadata: { namespace, name, managedFields = [] } }: { metadata: Metadata }) =>
      managedFields
        .filter((entry) => entry.apiVersion === apiVersion && !OWN_WRITERS.includes(entry.manager ?? ""))
        .map(({ manager = "" }): ApiUse => ({
          by: "writer",
          apiVersion,
          kind,
          object: namespace ? `${namespace}/${name}` : name,
          manager,
        })),
    ),
  );
  return (await Promise.all(lists)).flatMap(({ items }) => items.flat());
}
