import { createHash } from "node:crypto";

/** JSON with sorted keys, so that the order in which a user wrote them means nothing. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    isMap(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

export function digest(value: unknown, length: number): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex").slice(0, length);
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined if a step of the path is missing. */
export function valueAt(value: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((outer, key) => (Object(outer) as Record<PropertyKey, unknown>)[key], value);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first few of a list that may be long. */
export function someOf(items: readonly string[], shown = 3): string {
  const rest = items.length - shown;
  return items.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach(({ length }, column) => (widths[column] = Math.max(widths[column] ?? 0, length)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

const LOG_LINES_SHOWN = 12;

export function lastLines(log: string): string[] {
  return log
    .split("\n")
    .filter((line) => line.trim() !== "")
    .slice(-LOG_LINES_SHOWN);
}

/** For long lists of names, which are easier to read as running text. */
export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

export function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** Copies plain JSON, with each string changed. */
export function mapTexts<T>(
  value: T,
  change: (text: string, path: readonly string[]) => string,
  path: string[] = [],
): T {
  if (typeof value === "string") return change(value, path) as T;
  if (Array.isArray(value)) return value.map((item, index) => mapTexts(item, change, [...path, String(index)])) as T;
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, mapTexts(inner, change, [...path, key])]);
  return Object.fromEntries(entries) as T;
}

export function shortened(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest - 3)}...` : text;
}
