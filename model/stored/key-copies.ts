// The two copies of keys that outlive the stack's state: one beside the cluster state blob, and one in the user's vault.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import type { ClusterSpec } from "../spec/cluster-spec";
import { type ClusterKeys, type EncryptionKey, everyEncryptionKeyIn, type Keyring, linesOfEveryCa } from "./keyring";

const CIPHER = "aes-256-gcm";
const TAG_BYTES = 16;

/** The keyring, encrypted once with each encryption key in use. Every control plane node has one of those. */
export interface SealedKeyring {
  readonly formatVersion: 1;
  /** By the encryption key's name. The values are base64, and the ciphertext ends with its tag. */
  readonly copies: Readonly<Record<string, { readonly nonce: string; readonly ciphertext: string }>>;
}

export function seal({ keyring, encryptionKeys }: ClusterKeys): SealedKeyring {
  const copies = encryptionKeys.map((key) => {
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, derivedFrom(key), nonce, { authTagLength: TAG_BYTES });
    const ciphertext = Buffer.concat([cipher.update(JSON.stringify(keyring)), cipher.final(), cipher.getAuthTag()]);
    return [key.name, { nonce: nonce.toString("base64"), ciphertext: ciphertext.toString("base64") }];
  });
  return { formatVersion: 1, copies: Object.fromEntries(copies) };
}

/** Undefined if it was not sealed with this key, or has been changed since. */
export function unseal({ copies }: SealedKeyring, key: EncryptionKey): Keyring | undefined {
  const copy = copies[key.name];
  if (!copy) return undefined;
  const [nonce, bytes] = [Buffer.from(copy.nonce, "base64"), Buffer.from(copy.ciphertext, "base64")];
  try {
    const decipher = createDecipheriv(CIPHER, derivedFrom(key), nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    const text = Buffer.concat([decipher.update(bytes.subarray(0, -TAG_BYTES)), decipher.final()]);
    return JSON.parse(text.toString()) as Keyring;
  } catch {
    return undefined;
  }
}

// The API server uses the key itself with another cipher.
function derivedFrom({ secret }: EncryptionKey): Buffer {
  return Buffer.from(hkdfSync("sha256", Buffer.from(secret, "base64"), "", "baton keyring", 32));
}

/** All that another cluster needs in order to restore this one's snapshots. None of it signs in to a cluster. */
export interface SnapshotKeys {
  readonly formatVersion: 1;
  readonly encryptionKeys: readonly EncryptionKey[];
  /** From `linesOfEveryCa`. */
  readonly linesOfCas: readonly string[];
  /** The snapshots' Services have their addresses in it. */
  readonly serviceCidr: string;
}

export function snapshotKeysOf(keyring: Keyring, { network }: ClusterSpec): SnapshotKeys {
  return {
    formatVersion: 1,
    encryptionKeys: everyEncryptionKeyIn(keyring),
    linesOfCas: linesOfEveryCa(keyring),
    serviceCidr: network.serviceCidr,
  };
}

export function vaultSecretNameOf(clusterName: string, keyringId: string): string {
  return `baton-${clusterName}-${keyringId}`;
}

/** The ids of the keyrings that these secrets of a vault hold for clusters with this name. */
export function keyringIdsAmong(secretNames: readonly string[], clusterName: string): string[] {
  return secretNames.flatMap((name) => {
    const id = /-([0-9a-f]{12})$/.exec(name)?.[1];
    return id && name === vaultSecretNameOf(clusterName, id) ? id : [];
  });
}
