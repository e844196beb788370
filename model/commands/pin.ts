// Sets values in a stack file's text. Comments and layout stay as they are.
import { isMap, isScalar, type Scalar } from "yaml";
import type { Steps } from "../config/limits";
import { describePath } from "../spec/key-paths";
import { configOf, StackFile } from "../config/stack-file";
import { type Item, offsetOf } from "../config/yaml";
import { canonicalJson, valueAt as anyValueAt } from "../util/text";

export interface Change {
  readonly path: string;
  /** Absent where the key was not set. */
  readonly from?: string;
  readonly to: string;
  /** Whether the old value came from Pulumi.yaml. */
  readonly wasInherited?: boolean;
}

export type Bump = { readonly text: string; readonly changes: readonly Change[] } | { readonly refusal: string };

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** The value that the program gets for a key. No step of the path may contain a dot. */
export function valueAt(config: Readonly<Record<string, unknown>>, path: string): string | undefined {
  const value = path
    .split(".")
    .reduce((outer, key) => (Object(outer) as Record<string, unknown>)[key], config as unknown);
  return typeof value === "string" ? value : undefined;
}

/** Sets each of these keys to its value. An inherited one is set for this stack alone, since others share the project's. */
export function pin(
  file: StackFile,
  values: readonly (readonly [path: string, to: string])[],
  project?: StackFile,
): Bump {
  const config = configOf(file, project);
  const [rewritten, added, nested] = [new Map<Scalar, Change>(), [] as Change[], new Map<Item, Change>()];
  for (const [path, to] of values) {
    const [from, scalar, [key = ""]] = [valueAt(config, path), file.scalarAt(path), path.split(".")];
    const holder = itemAt(file, path.split(".").slice(0, -1));
    if (from === to) continue;
    // Keys that share an anchor share one edit.
    if (scalar && (rewritten.get(scalar)?.to ?? to) === to) rewritten.set(scalar, { path, from, to });
    else if (!scalar && key === path) added.push({ path, from, to, ...(from !== undefined && { wasInherited: true }) });
    else if (from === undefined && isMap(holder?.node) && !nested.has(holder)) nested.set(holder, { path, to });
    else if (file.entries.has(key)) return byHand([{ path, to }]);
    else
      return { refusal: `This stack inherits ${path} from Pulumi.yaml. Set it to ${to} there, or copy ${key} here.` };
  }
  const lineOf = ({ path, to }: Change): string => `${path.split(".").at(-1)}: ${JSON.stringify(to)}`;
  const edits = [
    ...[...rewritten].map(([scalar, change]) => rewrite(file.text, scalar, change.to)),
    ...[...nested].map(([holder, change]) => insertion(file, [lineOf(change)], holder)),
  ];
  const lines = added.map(lineOf);
  const text = edited(file.text, [...edits, ...(lines.length > 0 ? [insertion(file, lines)] : [])]);

  const changes = [...added, ...nested.values()];
  const expected = expectedOf(file.root, rewritten);
  expected.config = { ...(expected.config as object), ...Object.fromEntries(added.map(({ path, to }) => [path, to])) };
  for (const { path, to } of nested.values()) {
    const [name = "", ...above] = path.split(".").reverse();
    Object(anyValueAt(expected.config, above.reverse()))[name] = to;
  }
  for (const [key, { item }] of file.entries) changes.push(...changesIn(item, key, [], rewritten));
  const readBack = new StackFile(text, file.project);
  const isAsMeant = readBack.problems.length === 0 && canonicalJson(readBack.root.value) === canonicalJson(expected);
  return isAsMeant || text === file.text
    ? { text, changes }
    : byHand([...added, ...nested.values(), ...rewritten.values()]);
}

function itemAt(file: StackFile, [key = "", ...steps]: readonly string[]): Item | undefined {
  return steps.reduce((outer, name) => outer?.entries?.get(name)?.item, file.entries.get(key)?.item);
}

/** Texts that are inserted at one place keep their order. */
export function edited(original: string, edits: readonly Edit[]): string {
  return edits
    .toSorted((a, b) => a.start - b.start)
    .reduceRight((whole, { start, end, text }) => whole.slice(0, start) + text + whole.slice(end), original);
}

export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}

/** Names a list as it is, and any other value in quotes. */
export function byHand(changes: readonly Change[]): Bump {
  const settings = changes
    .map(({ path, to }) => `${path} to ${to.startsWith("[") ? to : JSON.stringify(to)}`)
    .join(", ");
  return { refusal: `Baton cannot edit this file's layout without changing something else. Set ${settings} yourself.` };
}

/** A version keeps its v, and any value the line break of a block scalar. */
function coreOf(scalar: Scalar): string {
  return (scalar.source ?? "").trim().replace(/^v(?=\d+\.\d+\.\d+$)/, "");
}

function rewrite(text: string, scalar: Scalar, to: string): Edit {
  const [start = 0, end = 0] = scalar.range ?? [];
  const from = coreOf(scalar);
  if (scalar.value === null || from === "")
    return { start, end, text: `${start === end ? " " : ""}"${to}"${text[end] === "#" ? " " : ""}` };
  // A block scalar's first line may have a comment.
  const header = scalar.type?.startsWith("BLOCK") ? text.slice(start).search(/[\r\n]/) : 0;
  const at = text.indexOf(from, start + header);
  return at >= 0 && at + from.length <= end
    ? { start: at, end: at + from.length, text: to }
    : { start, end, text: JSON.stringify(scalar.source?.replace(from, () => to)) };
}

/** As the first keys, where they cannot part another key from the comment above it. */
export function insertion(
  { root, text }: StackFile,
  lines: readonly string[],
  into = root.entries?.get("config")?.item,
): Edit {
  const config = into?.node;
  const lineEnd = lineEndOf(text);
  const at = (start: number, added: string): Edit => ({ start, end: start, text: added });
  const indented = (indent: string): string => lines.map((line) => `${lineEnd}${indent}${line}`).join("");
  const first = offsetOf(config);
  if (!config) return at(text.length, `${/(^|[\r\n])$/.test(text) ? "" : lineEnd}config:${indented("  ")}${lineEnd}`);
  if (!isMap(config)) return at(first + text.slice(first).search(/[\r\n]|$/), indented("  "));
  if (config.flow) return at(first + 1, lines.map((line) => ` ${line},`).join(""));
  const [own = "", ...above] = text
    .slice(0, first)
    .split(/(?=\r\n|\r|(?<!\r)\n)/)
    .reverse();
  const comments = above.slice(
    0,
    above.findIndex((line) => !/^\s*(#|$)/.test(line)),
  );
  return at(first - own.length - comments.join("").length, indented(/^[\r\n]*( *)/.exec(own)?.[1] ?? ""));
}

function expectedOf(root: Item, rewritten: ReadonlyMap<Scalar, Change>): Record<string, unknown> {
  const valueOf = ({ node, value, entries }: Item): unknown => {
    const to = isScalar(node) ? rewritten.get(node)?.to : undefined;
    if (isScalar(node) && to)
      return coreOf(node) && value !== null ? String(value).replace(coreOf(node), () => to) : to;
    if (!entries) return value;
    const pairs = [...entries].map(([name, { item }]) => [name, valueOf(item)] as const);
    return Array.isArray(value) ? pairs.map(([, each]) => each) : Object.fromEntries(pairs);
  };
  return (valueOf(root) ?? {}) as Record<string, unknown>;
}

/** Every key that the edits reach, through an alias too. */
function changesIn(
  { node, entries }: Item,
  key: string,
  steps: Steps,
  rewritten: ReadonlyMap<Scalar, Change>,
): Change[] {
  const change = isScalar(node) ? rewritten.get(node) : undefined;
  const path = (): string => key + describePath(["", ...steps]).slice("baton:".length);
  if (isScalar(node) && change) return [{ path: path(), from: change.from && coreOf(node), to: change.to }];
  return [...(entries ?? [])].flatMap(([name, { item }]) => changesIn(item, key, [...steps, name], rewritten));
}
