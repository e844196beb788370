// Puts a cluster into a user's kubeconfig, and keeps all else in it, comments too.
import { isMap, isSeq, parseDocument, type YAMLSeq } from "yaml";
import type { KubeconfigEntries } from "../stored/keys";
import { valueAt } from "../util/text";

const LISTS = { clusters: "cluster", users: "user", contexts: "context" } as const;

/** kubectl takes neither of these beside a CA's data. */
const OTHER_TRUST = ["certificate-authority", "insecure-skip-tls-verify"];

export interface Merge extends KubeconfigEntries {
  /** Of the cluster, the user and the context. */
  readonly name: string;
  /** Tells the cluster from another of its name, even after it has been built again at a new address. */
  readonly owner: string;
  /** Without its organization. */
  readonly stack: string;
}

/** `line` is that of an error in the YAML. The parser's own message would quote the file, which holds keys. */
export type Merged =
  { readonly text: string } | { readonly problem: "unreadable" | "name-taken"; readonly line?: number };

export function mergeKubeconfig(text: string, { name, owner, stack, cluster, user }: Merge): Merged {
  // kubectl reads YAML 1.1, in which a cluster named "on" or "no" needs its quotes.
  const document = parseDocument(text, { version: "1.1" });
  const [error] = document.errors;
  if (error) return { problem: "unreadable", line: error.linePos?.[0].line };
  if (document.toJS() !== null && !isMap(document.contents)) return { problem: "unreadable" };
  if (!isMap(document.contents)) document.contents = document.createNode({ apiVersion: "v1", kind: "Config" }) as never;
  const before = document.toJS() as Record<string, unknown>;
  const lists = Object.keys(LISTS) as (keyof typeof LISTS)[];
  if (lists.some((list) => before[list] != null && !isSeq(document.get(list)))) return { problem: "unreadable" };
  const itemsOf = (list: string): unknown[] => (before[list] ?? []) as unknown[];
  const placeIn = (list: string): number => itemsOf(list).findIndex((item) => valueAt(item, ["name"]) === name);
  const found = (list: keyof typeof LISTS, ...path: PropertyKey[]): unknown =>
    valueAt(itemsOf(list), [placeIn(list), LISTS[list], ...path]);

  const isOurs =
    found("clusters", "server") === cluster.server ||
    found("clusters", "extensions", 0, "extension", "owner") === owner;
  const isFree = lists.every((list) => placeIn(list) < 0);
  if (!isFree && (!isOurs || (found("contexts", "cluster") ?? name) !== name)) return { problem: "name-taken" };

  // The user may have added a proxy to the cluster, or a namespace to the context.
  const kept = Object.fromEntries(
    Object.entries(found("clusters") ?? {}).filter(([key]) => !OTHER_TRUST.includes(key)),
  );
  const entries = {
    clusters: { ...kept, ...cluster, extensions: [{ name: "baton", extension: { owner, stack } }] },
    users: user,
    contexts: { ...(found("contexts") as object | undefined), cluster: name, user: name },
  };
  for (const list of lists) {
    if (itemsOf(list).length === 0) document.set(list, document.createNode([]));
    const place = placeIn(list) < 0 ? itemsOf(list).length : placeIn(list);
    (document.get(list) as YAMLSeq).items[place] = document.createNode({ name, [LISTS[list]]: entries[list] });
  }
  document.set("current-context", document.createNode(name));
  // kubectl reads a file that starts with a brace as JSON, which has no unquoted text.
  if (isMap(document.contents) && document.contents.flow)
    return { text: `${JSON.stringify(document.toJS(), undefined, 2)}\n` };
  const merged = document.toString({ lineWidth: 0, indentSeq: false });
  return { text: text.includes("\r\n") ? merged.replace(/\r?\n/g, "\r\n") : merged };
}

/** The contexts that were merged into a kubeconfig, by their stacks. The text must be YAML. */
export function mergedContextsIn(text: string): Map<unknown, string> {
  const clusters = valueAt(parseDocument(text).toJS(), ["clusters"]);
  const merged = (Array.isArray(clusters) ? (clusters as unknown[]) : []).map(
    (item) =>
      [valueAt(item, ["cluster", "extensions", 0, "extension", "stack"]), String(valueAt(item, ["name"]))] as const,
  );
  return new Map(merged.filter(([stack]) => stack !== undefined));
}
