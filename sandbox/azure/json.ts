import { isDeepStrictEqual } from "node:util";

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Equality on the wire, where a key set to `undefined` does not exist. */
export function sameJson(left: unknown, right: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify([left])), JSON.parse(JSON.stringify([right])));
}

export function valueAt(value: unknown, path: string): unknown {
  return path.split(".").reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}

/** Compute's way to merge a write: objects are merged, while lists and tags are replaced. */
export function merge(current: unknown, change: unknown): unknown {
  if (!isObject(current) || !isObject(change)) return change;
  const merged = { ...current };
  for (const [key, value] of Object.entries(change)) {
    merged[key] = key === "tags" ? value : merge(current[key], value);
  }
  return merged;
}
