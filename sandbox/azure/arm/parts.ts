// Items in a resource's own lists that also have a URL. A write to one is a write to the resource that holds it.
import type { JsonObject } from "../json";
import { requireApiVersion } from "./api-versions";
import { ArmError } from "./errors";
import { nameOf, parentOf, sameId, type Target } from "./ids";
import type { ArmReply, ArmRequest } from "./request";
import type { Cloud } from "./resource";
import { write } from "./write";

const PART_TYPES = ["Microsoft.Network/loadBalancers/backendAddressPools", "Microsoft.Network/routeTables/routes"];

export function servePart(cloud: Cloud, { type, tail }: Target, request: ArmRequest): ArmReply | undefined {
  const list = nameOf(PART_TYPES.find((each) => sameId(each, type)) ?? "");
  const { method, path } = request;
  if (!list || tail || !["GET", "PUT", "DELETE"].includes(method)) return undefined;
  const holder = cloud.store.addressed(parentOf(path));
  requireApiVersion(request.query, holder.kind.apiVersions);
  const isIt = ({ name }: JsonObject): boolean => sameId(String(name), nameOf(path));
  const itemsIn = (body: { properties?: unknown }): JsonObject[] =>
    (body.properties as Record<string, JsonObject[]>)[list] ?? [];
  const found = itemsIn(holder.render()).find(isIt);
  if (method === "GET" && !found) throw new ArmError(404, "NotFound", `The resource '${path}' was not found.`);
  if (method === "GET") return { status: 200, body: found };

  const written = method === "PUT" ? [{ ...(request.body as JsonObject), name: nameOf(path) }] : [];
  const properties = {
    ...holder.body.properties,
    [list]: [...itemsIn(holder.body).filter((item) => !isIt(item)), ...written],
  };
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
