// Every key that a stack holds, and those among them that a spec puts to use.
import { FIRST_KEY, type KeyKind, type KeysInUse, pathOfKind, useOf } from "../spec/key-rotation";
import { digest } from "../util/text";
import {
  type Authorities,
  bundleOf,
  type FirstKeys,
  type KeyPair,
  type ServiceAccountKey,
  type SigningFirst,
} from "./keys";

/** What the keyring Command prints: the first keys, and those that `baton:keyRotation` has added, by their ids. */
export interface Keyring extends FirstKeys {
  readonly added?: {
    readonly certificateAuthority: Readonly<Record<string, Authorities>>;
    readonly serviceAccountKey: Readonly<Record<string, ServiceAccountKey>>;
    /** These are never removed, because a snapshot may need them. */
    readonly encryptionKey: Readonly<Record<string, string>>;
  };
  /** The client certificates of the output `kubeconfig`, by `kubeconfigIdOf`. */
  readonly kubeconfigs?: Readonly<Record<string, KeyPair>>;
  /** From `lineOfCa`, for each cluster CA that was removed. Its snapshots are still known by it. */
  readonly removedCas?: readonly string[];
}

export interface EncryptionKey {
  /** It is part of each ciphertext, so it never changes. */
  readonly name: string;
  readonly secret: string;
}

/** The keys that machines and hooks use in one stage. */
export interface ClusterKeys extends Authorities {
  readonly serviceAccountKeys: SigningFirst<ServiceAccountKey>;
  readonly encryptionKeys: SigningFirst<EncryptionKey>;
  readonly keyring: Keyring;
}

/** The cluster uses a key that the stack's state does not hold. */
export class KeyMissing extends Error {}

export function clusterKeysOf(keyring: Keyring, keys: KeysInUse | undefined): ClusterKeys {
  const inUse = <T>(kind: KeyKind, find: (id: string) => T | undefined): SigningFirst<T> => {
    const [signing, ...trusted] = useOf(keys, kind).ids;
    const held = (id: string): T => {
      const found = find(id);
      if (found === undefined) throw new KeyMissing(`The stack's state lacks a key of ${pathOfKind(kind)}.`);
      return found;
    };
    return [held(signing), ...trusted.map(held)];
  };
  const [signing, ...trusted] = inUse("certificateAuthority", (id) => authoritiesIn(keyring, id));
  const bundle = (list: "clusterCas" | "etcdCas" | "frontProxyCas"): SigningFirst<KeyPair> => [
    ...signing[list],
    ...trusted.flatMap((each) => each[list]),
  ];
  return {
    clusterCas: bundle("clusterCas"),
    etcdCas: bundle("etcdCas"),
    frontProxyCas: bundle("frontProxyCas"),
    hooksClient: signing.hooksClient,
    hooksEtcdClient: signing.hooksEtcdClient,
    tokenSeed: signing.tokenSeed,
    serviceAccountKeys: inUse("serviceAccountKey", (id) =>
      id === FIRST_KEY ? keyring.serviceAccountKeys[0] : keyring.added?.serviceAccountKey[id],
    ),
    encryptionKeys: inUse("encryptionKey", (id) => encryptionKeyIn(keyring, id)),
    keyring,
  };
}

/** Two copies of a state can each have made a key for the same text. This tells those apart. */
export function fingerprintOf({ clusterCas, serviceAccountKeys, encryptionKeys }: ClusterKeys): string {
  return digest([bundleOf(clusterCas), serviceAccountKeys.map(({ publicKey }) => publicKey), encryptionKeys], 16);
}

/** It stays the same through every rotation, and tells apart clusters with the same name. */
export function keyringIdOf({ clusterCas }: FirstKeys): string {
  return digest(clusterCas[0].certificate, 12);
}

/** A snapshot may need any of them. */
export function everyEncryptionKeyIn(keyring: Keyring): EncryptionKey[] {
  return [FIRST_KEY, ...Object.keys(keyring.added?.encryptionKey ?? {})].flatMap(
    (id) => encryptionKeyIn(keyring, id) ?? [],
  );
}

export function authoritiesIn(keyring: Keyring, id: string): Authorities | undefined {
  return id === FIRST_KEY ? keyring : keyring.added?.certificateAuthority[id];
}

function encryptionKeyIn({ encryptionKeys, added }: Keyring, id: string): EncryptionKey | undefined {
  if (id === FIRST_KEY) return { name: "key1", secret: encryptionKeys[0] };
  const secret = added?.encryptionKey[id];
  return secret === undefined ? undefined : { name: `key-${id}`, secret };
}

/** One line of a cluster CA's certificate. Every namespace of that cluster holds it, and no other cluster does. */
export function lineOfCa({ clusterCas }: Authorities): string {
  // The last line before the footer may be short.
  return clusterCas[0].certificate.trim().split("\n").slice(-3)[0] ?? "";
}

/** A snapshot of this cluster holds one of these, whenever it was taken. */
export function linesOfEveryCa(keyring: Keyring): string[] {
  const held = [keyring, ...Object.values(keyring.added?.certificateAuthority ?? {})];
  return [...held.map(lineOfCa), ...(keyring.removedCas ?? [])];
}

export function kubeconfigIdOf(authorityId: string, keyId: string): string {
  return `${authorityId}/${keyId}`;
}

/** It is in no group, so all its rights come from one ClusterRoleBinding. */
export function kubeconfigUserOf(keyId: string): string {
  return `baton:kubeconfig:${keyId}`;
}
