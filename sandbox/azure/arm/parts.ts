// Items in a resource's own lists that also have a URL. A write to one is a write to the resource that holds it.
import { type JsonObject, merge, valueAt } from "../json";
import { requireApiVersion } from "./api-versions";
import { ArmError } from "./errors";
import { nameOf, parentOf, sameId, type Target } from "./ids";
import type { ArmReply, ArmRequest } from "./request";
import type { Cloud } from "./resource";
import { write } from "./write";

/** Each type's list, by its path below the holder's `properties`. */
const LISTS: Readonly<Record<string, string>> = {
  "Microsoft.Network/loadBalancers/backendAddressPools": "backendAddressPools",
  "Microsoft.Network/routeTables/routes": "routes",
  "Microsoft.Compute/virtualMachineScaleSets/extensions": "virtualMachineProfile.extensionProfile.extensions",
};

export function servePart(cloud: Cloud, { type, tail }: Target, request: ArmRequest): ArmReply | undefined {
  const [, list] = Object.entries(LISTS).find(([each]) => sameId(each, type)) ?? [];
  const { method, path } = request;
  if (!list || tail || !["GET", "PUT", "DELETE"].includes(method)) return undefined;
  const holder = cloud.store.addressed(parentOf(path));
  requireApiVersion(request.query, holder.kind.apiVersions);
  const isIt = ({ name }: JsonObject): boolean => sameId(String(name), nameOf(path));
  const itemsIn = (body: { properties?: unknown }): JsonObject[] =>
    (valueAt(body.properties, list) ?? []) as JsonObject[];
  const found = itemsIn(holder.render()).find(isIt);
  if (method === "GET" && !found) throw new ArmError(404, "NotFound", `The resource '${path}' was not found.`);
  if (method === "GET") return { status: 200, body: found };

  const written = method === "PUT" ? [{ ...(request.body as JsonObject), name: nameOf(path) }] : [];
  const items: unknown = [...itemsIn(holder.body).filter((item) => !isIt(item)), ...written];
  const properties = merge(
    holder.body.properties,
    list.split(".").reduceRight((inner, key) => ({ [key]: inner }), items),
  );
  const reply = write(cloud, holder.kind, {
    ...request,
    method: "PUT",
    path: holder.id,
    body: { ...holder.body, properties },
  });
  return method === "PUT"
    ? { ...reply, body: itemsIn(holder.render()).find(isIt) }
    : { ...reply, status: 202, body: undefined };
}
