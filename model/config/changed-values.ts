// Compares the stack file with the one that was last applied. It knows no key by name, so it cannot leave one out.
import type { ComparedValues, ValueChange } from "../report/values";
import type { ClusterSpec } from "../spec/cluster-spec";
import { type AppliedValues, HIDDEN } from "../stored/applied-values";
import { canonicalJson, isMap } from "../util/text";
import { specDigestOf, valuesInSpec } from "./applied-values";
import { describePath } from "../spec/key-paths";

export interface Edit {
  readonly spec: ClusterSpec;
  readonly values: AppliedValues;
}

/** `before` has the spec of the last finished update, if there was one, and the values in the stack's state. */
export function compareValues(before: Partial<Edit>, after: Edit): ComparedValues {
  if (!before.spec) return { changes: [], isPartial: false };
  return before.values?.specDigest === specDigestOf(before.spec)
    ? { changes: changesBetween(before.values, after.values), isPartial: false }
    : { changes: changesBetween(valuesInSpec(before.spec), valuesInSpec(after.spec)), isPartial: true };
}

function changesBetween(before: AppliedValues, after: AppliedValues): ValueChange[] {
  const edited = Object.entries(after.files).filter(([key, text]) => (before.files[key] ?? text) !== text);
  const versions = pairsOf(before.addonVersions, after.addonVersions).filter(([, from, to]) => from !== to);
  return [
    ...differences(before.keys, after.keys, []),
    ...edited.map(([key]): ValueChange => ({ name: key, kind: "file", from: null, to: null })),
    ...versions.map(([name, from = null, to = null]): ValueChange => ({ name, kind: "version", from, to })),
  ];
}

function differences(from: unknown, to: unknown, path: readonly string[]): ValueChange[] {
  if (canonicalJson(from) === canonicalJson(to)) return [];
  if ([from, to].every((side) => side === undefined || isMap(side))) {
    const inner = pairsOf(from, to);
    // An empty map or list in an entry that comes or goes is its default.
    const told = from && to ? inner : inner.filter(([, old, now]) => !isEmpty(old ?? now));
    if (inner.length > 0)
      return (told.length > 0 ? told : inner).flatMap(([key, old, now]) => differences(old, now, [...path, key]));
  }
  const name = describePath(path);
  // If either side is a secret, the other may be the same text in the clear.
  const isSecret = JSON.stringify([from, to]).includes(`"${HIDDEN}`);
  const shown = (value: unknown): unknown => (value === undefined ? null : isSecret ? "[secret]" : value);
  return [{ name, kind: isSecret ? "secret" : "key", from: shown(from), to: shown(to) }];
}

function pairsOf(from: unknown, to: unknown): [key: string, from: unknown, to: unknown][] {
  const entriesOf = (side: unknown): Map<string, unknown> =>
    new Map(Object.entries(side ?? {}).filter(([, value]) => value !== undefined));
  const [old, now] = [entriesOf(from), entriesOf(to)];
  return [...new Set([...now.keys(), ...old.keys()])].map((key) => [key, old.get(key), now.get(key)]);
}

function isEmpty(value: unknown): boolean {
  return ["{}", "[]"].includes(JSON.stringify(value));
}
