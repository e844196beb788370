// What a stage does to the keys, in words.
import { KEY_KINDS, type KeyKind, type KeysInUse, type RotationStep, stepBetween } from "../spec/key-rotation";
import { groupBy } from "../util/text";

const NAMES: Readonly<Record<KeyKind, string>> = {
  certificateAuthority: "CAs",
  serviceAccountKey: "service account key",
  encryptionKey: "encryption key",
  kubeconfig: "kubeconfig",
};

const VERBS: Readonly<Record<RotationStep, string>> = { trust: "trust new", sign: "use new", drop: "drop old" };

export interface RotationTurn {
  readonly kinds: readonly KeyKind[];
  readonly change: string;
  /** An old key ends with it. */
  readonly isFinal: boolean;
}

export function turnsBetween(before: KeysInUse | undefined, after: KeysInUse | undefined): RotationTurn[] {
  const steps = KEY_KINDS.flatMap((kind) => {
    const step = stepBetween(before, after, kind);
    const verb = kind === "kubeconfig" ? "revoke" : step && VERBS[step];
    return step && verb ? { kind, verb, isFinal: step === "drop" || kind === "kubeconfig" } : [];
  });
  return [...groupBy(steps, ({ verb }) => verb)].map(([verb, own]) => ({
    kinds: own.map(({ kind }) => kind),
    change: `${verb} ${own.map(({ kind }) => NAMES[kind]).join(", ")}`,
    isFinal: own[0].isFinal,
  }));
}
