export const RESOURCE_GROUP_TYPE = "Microsoft.Resources/resourceGroups";

/** A request's path, taken apart. */
export interface Target {
  /** What precedes the last `/providers/`: a subscription, a group, or the resource that is being extended. */
  readonly scope: string;
  /** The innermost named resource, or the scope where the path names none. */
  readonly id: string;
  /** The type of `id`, or only the provider's namespace where the path names no resource. */
  readonly type: string;
  /** A last segment without a name after it: a collection or an action. */
  readonly tail: string | undefined;
}

export function parseTarget(path: string): Target {
  const at = path.toLowerCase().lastIndexOf("/providers/");
  if (at < 0) {
    const segments = path.split("/").slice(3);
    const tail = segments.length % 2 === 1 ? segments.pop() : undefined;
    const scope = `/subscriptions/${subscriptionOf(path)}`;
    const isGroup = segments.length === 2 && sameId(segments[0], "resourceGroups");
    const type = isGroup ? RESOURCE_GROUP_TYPE : ["Microsoft.Resources", ...segments].join("/");
    return { scope, id: [scope, ...segments].join("/"), type, tail };
  }
  const scope = path.slice(0, at);
  const [namespace = "", ...segments] = path.slice(at + "/providers/".length).split("/");
  const tail = segments.length % 2 === 1 ? segments.pop() : undefined;
  const type = [namespace, ...segments.filter((_, index) => index % 2 === 0)].join("/");
  const id = segments.length === 0 ? scope : [scope, "providers", namespace, ...segments].join("/");
  return { scope, id, type, tail };
}

export function normalizePath(path: string): string {
  return decodeURIComponent(path)
    .replace(/\/+/g, "/")
    .replace(/\/$/, "")
    .replace(/^(\/subscriptions\/[^/]+)\/resourcegroups/i, "$1/resourceGroups");
}

export function sameId(left: string | undefined, right: string | undefined): boolean {
  return left?.toLowerCase() === right?.toLowerCase();
}

/** Whether `id` is `scope` or lies below it. */
export function isWithin(id: string, scope: string): boolean {
  return `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());
}

export function subscriptionOf(id: string): string {
  return /^\/subscriptions\/([^/]+)/i.exec(id)?.[1] ?? "";
}

export function groupIdOf(id: string): string | undefined {
  return /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+/i.exec(id)?.[0];
}

export function nameOf(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

export function parentOf(id: string): string {
  return id.split("/").slice(0, -2).join("/");
}

/** Compute spells the group in capitals in some answers, which catches clients that compare ids as they are. */
export function withUpperCaseGroup(id: string): string {
  return id.replace(/(?<=\/resourceGroups\/)[^/]+/i, (group) => group.toUpperCase());
}
