// Which keys the machines trust and use. A rotation trusts both keys, then signs with the new one, then drops the old.
import { canonicalJson, digest } from "../util/text";

export const KEY_KINDS = ["certificateAuthority", "serviceAccountKey", "encryptionKey", "kubeconfig"] as const;
export type KeyKind = (typeof KEY_KINDS)[number];

/** The texts of `baton:keyRotation`. */
export type KeyRotation = Readonly<Partial<Record<KeyKind, string>>>;

/** The id of each key that was made with the cluster. */
export const FIRST_KEY = "first";

export interface KeyUse {
  /** The first signs, or encrypts. A second is only trusted. */
  readonly ids: readonly [string] | readonly [string, string];
  /** The keys that have signed and no longer do. One that has been dropped is never used again. */
  readonly former: readonly string[];
}

/** A kind is left out while its first key is its only one. */
export type KeysInUse = Readonly<Partial<Record<KeyKind, KeyUse>>>;

export function keyIdOf(text: string): string {
  return digest(text, 10);
}

export function useOf(keys: KeysInUse | undefined, kind: KeyKind): KeyUse {
  return keys?.[kind] ?? { ids: [FIRST_KEY], former: [] };
}

/** A new cluster starts with the keys that its stack file names. */
export function keysOfNewCluster(rotation: KeyRotation | undefined): KeysInUse | undefined {
  return keysFrom((kind) => ({ ids: [idIn(rotation, kind)], former: [] }));
}

/** The key at which the stack file asks to arrive. A text that is removed, or was used before, asks for no change. */
export function wantedKeyOf(rotation: KeyRotation | undefined, kind: KeyKind, { ids, former }: KeyUse): string {
  const id = idIn(rotation, kind);
  return ids.includes(id) || (id !== FIRST_KEY && !former.includes(id)) ? id : ids[0];
}

/** The keys of an update that leaves the machines' keys alone. No machine holds the kubeconfig, so that one changes. */
export function keptKeysOf(rotation: KeyRotation | undefined, keys: KeysInUse | undefined): KeysInUse | undefined {
  const next = nextKeysOf(rotation, keys, false);
  return keysFrom((kind) => useOf(kind === "kubeconfig" ? next : keys, kind));
}

/** The keys of each update that is left, of which there is at least one. */
export function keysAheadOf(
  rotation: KeyRotation | undefined,
  keys: KeysInUse | undefined,
  isEverywhere: boolean,
): (KeysInUse | undefined)[] {
  const next = nextKeysOf(rotation, keys, isEverywhere);
  const isLast = canonicalJson(nextKeysOf(rotation, next, true)) === canonicalJson(next);
  return isLast ? [next] : [next, ...keysAheadOf(rotation, next, true)];
}

/** The keys of the next update. `isEverywhere` says whether every machine has the present ones. */
function nextKeysOf(
  rotation: KeyRotation | undefined,
  keys: KeysInUse | undefined,
  isEverywhere: boolean,
): KeysInUse | undefined {
  return keysFrom((kind) => {
    const use = useOf(keys, kind);
    const [wanted, [signing, trusted]] = [wantedKeyOf(rotation, kind, use), use.ids];
    const former = [...use.former.filter((id) => id !== wanted), signing];
    if (kind === "kubeconfig") return wanted === signing ? use : { ids: [wanted], former };
    const hasSigned = isBeingRetired(keys, kind);
    // A key that has signed is trusted everywhere, and one that has not may go at any time.
    if (wanted === trusted) return isEverywhere || hasSigned ? { ids: [wanted, signing], former } : use;
    if (hasSigned && !isEverywhere) return use;
    return { ...use, ids: wanted === signing ? [signing] : [signing, wanted] };
  });
}

export type RotationStep = "trust" | "sign" | "drop";

/** What an update does to one kind of key. Dropping a key that never signed is no step, since nothing depends on it. */
export function stepBetween(
  before: KeysInUse | undefined,
  after: KeysInUse | undefined,
  kind: KeyKind,
): RotationStep | undefined {
  const [from, to] = [useOf(before, kind), useOf(after, kind)];
  if (from.ids[0] !== to.ids[0]) return "sign";
  if (from.ids.some((id) => from.former.includes(id) && !to.ids.includes(id))) return "drop";
  return to.ids.some((id) => !from.ids.includes(id)) ? "trust" : undefined;
}

/** Whether the key that is only trusted has signed, so that something may still depend on it. */
export function isBeingRetired(keys: KeysInUse | undefined, kind: KeyKind): boolean {
  const { ids, former } = useOf(keys, kind);
  return ids[1] !== undefined && former.includes(ids[1]);
}

/** The kinds that have other keys in use. */
export function kindsChanged(before: KeysInUse | undefined, after: KeysInUse | undefined): KeyKind[] {
  return KEY_KINDS.filter((kind) => useOf(before, kind).ids.join() !== useOf(after, kind).ids.join());
}

export function pathOfKind(kind: KeyKind): string {
  return `baton:keyRotation.${kind}`;
}

/** The kinds of key that are on a machine. Workers only trust the CA. */
export function kindsOn(isWorker: boolean): readonly KeyKind[] {
  return isWorker ? ["certificateAuthority"] : KEY_KINDS.filter((kind) => kind !== "kubeconfig");
}

function idIn(rotation: KeyRotation | undefined, kind: KeyKind): string {
  const text = rotation?.[kind];
  return text === undefined ? FIRST_KEY : keyIdOf(text);
}

function keysFrom(useFor: (kind: KeyKind) => KeyUse): KeysInUse | undefined {
  const changed = KEY_KINDS.map((kind) => [kind, useFor(kind)] as const).filter(
    ([, { ids, former }]) => ids.join() !== FIRST_KEY || former.length > 0,
  );
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}
