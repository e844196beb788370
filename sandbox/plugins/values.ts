export type Properties = Record<string, unknown>;

/** The engine's placeholder for a string that a preview cannot know. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const SIGNATURE_KEY = "4dabf18193072939515e22adb298388d";
const SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270";

export function isObject(value: unknown): value is Properties {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function mapValues(object: Properties, change: (value: unknown, key: string) => unknown): Properties {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

export function filterKeys(object: Properties, keep: (key: string) => boolean): Properties {
  return Object.fromEntries(Object.entries(object).filter(([key]) => keep(key)));
}

export function revealSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(revealSecrets);
  if (!isObject(value)) return value;
  return value[SIGNATURE_KEY] === SECRET_SIGNATURE ? revealSecrets(value.value) : mapValues(value, revealSecrets);
}

export interface Change {
  /** The top-level property that holds the change. */
  readonly property: string;
  /** In the syntax of `ignoreChanges` and `replaceOnChanges`. */
  readonly path: string;
  readonly kind: "add" | "delete" | "update";
}

/** Every leaf that differs. An unknown differs from any stored value. */
export function changesBetween(olds: Properties, news: Properties): Change[] {
  return keysOf(olds, news).flatMap((property) => changesAt(property, property, olds[property], news[property]));
}

export function keysOf(...objects: Properties[]): string[] {
  return [...new Set(objects.flatMap((object) => Object.keys(object)))];
}

function changesAt(property: string, path: string, before: unknown, after: unknown): Change[] {
  if (before === after || (before ?? after ?? null) === null) return [];
  if (before === undefined || before === null) return [{ property, path, kind: "add" }];
  if (after === undefined || after === null) return [{ property, path, kind: "delete" }];
  if (Array.isArray(before) && Array.isArray(after)) {
    const indexes = [...(before.length > after.length ? before : after).keys()];
    return indexes.flatMap((index) => changesAt(property, `${path}[${index}]`, before[index], after[index]));
  }
  if (!isObject(before) || !isObject(after)) return [{ property, path, kind: "update" }];
  return keysOf(before, after).flatMap((key) => {
    const step = /^[a-z_]\w*$/i.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
    return changesAt(property, path + step, before[key], after[key]);
  });
}
