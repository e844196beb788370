import type { Reply } from "../http";
import { ARM_HOST } from "../tenant";
import { badRequest, invalidParameter } from "./errors";
import { groupIdOf, sameId, withUpperCaseGroup } from "./ids";
import type { ArmRequest } from "./request";
import type { Cloud, Kind, Resource } from "./resource";
import { etagHeader } from "./write";

/** The first page is tiny so that every client must page; the others are large to spare the throttle. */
const FIRST_PAGE_SIZE = 2;
const PAGE_SIZE = 50;
const VIRTUAL_MACHINES = "Microsoft.Compute/virtualMachines";
/** A list of these may lack one that was just made, which a read by name already finds. */
const LISTED_LATE = [VIRTUAL_MACHINES, "Microsoft.Compute/virtualMachineScaleSets"];
export const LIST_DELAY_MS = 5000;

export function get(cloud: Cloud, kind: Kind, request: ArmRequest): Reply {
  const resource = cloud.store.addressed(request.path);
  return { status: 200, headers: etagHeader(resource), body: resource.render(expansion(kind, request)) };
}

export function list(cloud: Cloud, kind: Kind, containerId: string, request: ArmRequest): Reply {
  const inGroup = groupIdOf(containerId) !== undefined;
  if (inGroup) cloud.store.addressed(containerId.replace(/\/blobServices\/default$/i, ""));
  let expand = expansion(kind, request);
  if (kind.type === VIRTUAL_MACHINES) {
    if (expand) throw badRequest("BadRequest", "Expanding the instance view needs a scale set filter.");
    if (!inGroup && request.query.get("statusOnly") === "true") expand = "instanceView";
  }
  const members = cloud.store
    .within(containerId)
    .filter((resource) => resource.kind === kind && isListed(cloud, resource));
  const shouts = kind.type.startsWith("Microsoft.Compute/");
  return page(members, request, (each) => ({
    ...each.render(expand),
    id: shouts ? withUpperCaseGroup(each.id) : each.id,
  }));
}

function isListed({ now }: Cloud, { kind, acceptedAt }: Resource): boolean {
  return !LISTED_LATE.includes(kind.type) || now() - acceptedAt >= LIST_DELAY_MS;
}

export function page(resources: readonly Resource[], request: ArmRequest, render: (each: Resource) => unknown): Reply {
  if (request.query.has("$filter")) throw invalidParameter("$filter", "The sandbox does not filter lists.");
  const after = Number(request.query.get("$skiptoken") ?? 0);
  const remaining = resources.filter(({ serial }) => serial > after).sort((a, b) => a.serial - b.serial);
  const shown = remaining.slice(0, after === 0 ? FIRST_PAGE_SIZE : PAGE_SIZE);
  const query = new URLSearchParams(request.query);
  query.set("$skiptoken", String(shown.at(-1)?.serial));
  const nextLink = remaining.length > shown.length ? `https://${ARM_HOST}${request.path}?${query}` : undefined;
  return { status: 200, body: { value: shown.map(render), nextLink } };
}

function expansion(kind: Kind, { query }: ArmRequest): string | null {
  const asked = query.get("$expand");
  if (!asked) return null;
  const known = kind.expands?.find((each) => sameId(each, asked));
  if (!known) throw invalidParameter("$expand", `A ${kind.type} cannot expand '${asked}'.`);
  return known;
}
