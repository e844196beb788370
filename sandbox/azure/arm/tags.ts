import { z } from "zod";
import type { Reply } from "../http";
import { badRequest, unknownRoute } from "./errors";
import { sameId } from "./ids";
import type { ArmRequest } from "./request";
import type { Cloud } from "./resource";
import { parseBody, tags } from "./schema";
import { refuseWhileDeleting } from "./write";

type Tags = Record<string, string>;

const patchSchema = z.strictObject({
  operation: z.enum(["Merge", "Replace", "Delete"]),
  properties: z.strictObject({ tags }),
});

/** `{id}/providers/Microsoft.Resources/tags/default`, which changes tags and nothing else. */
export function serveTags(cloud: Cloud, id: string, request: ArmRequest): Reply {
  const resource = cloud.store.addressed(id);
  if (resource.body.location === undefined) throw badRequest("TagsNotSupported", `${id} does not support tags.`);
  if (request.method === "PATCH") {
    refuseWhileDeleting(resource);
    const { operation, properties } = parseBody(patchSchema, request.body);
    const patched = patchTags(resource.body.tags ?? {}, operation, properties.tags);
    resource.body = { ...resource.body, tags: parseBody(tags, patched) };
    resource.revision++;
  } else if (request.method !== "GET") throw unknownRoute(request.method, request.path);
  const properties = { tags: resource.body.tags ?? {} };
  return { status: 200, body: { id: request.path, name: "default", type: "Microsoft.Resources/tags", properties } };
}

/** Names ignore case. A delete takes a name alone, or a name with the value that it must have. */
function patchTags(current: Tags, operation: "Merge" | "Replace" | "Delete", given: Tags): Tags {
  if (operation === "Replace") return given;
  const kept = Object.entries(current).filter(
    ([name, value]) =>
      !Object.entries(given).some(
        ([givenName, givenValue]) =>
          sameId(name, givenName) && (operation === "Merge" || givenValue === "" || givenValue === value),
      ),
  );
  return { ...Object.fromEntries(kept), ...(operation === "Merge" ? given : {}) };
}
