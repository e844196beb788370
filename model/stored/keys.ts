import { createHash, createHmac, createPublicKey } from "node:crypto";
import { type CloudName, CLOUDS } from "../azure/clouds";
import type { EntraIdSpec } from "../spec/cluster-spec";
import { endpointOf } from "../spec/names";

export const KEYS_FORMAT = 1;

export interface KeyPair {
  readonly certificate: string;
  readonly key: string;
}

/** The first signs, and all are trusted. */
export type SigningFirst<T> = readonly [T, ...T[]];

export interface ServiceAccountKey {
  readonly key: string;
  readonly publicKey: string;
}

/** What `certificateAuthority` rotates: the three CAs, and all else with which a hook or a machine signs in. */
export interface Authorities {
  readonly clusterCas: SigningFirst<KeyPair>;
  readonly etcdCas: SigningFirst<KeyPair>;
  readonly frontProxyCas: SigningFirst<KeyPair>;
  readonly hooksClient: KeyPair;
  readonly hooksEtcdClient: KeyPair;
  readonly tokenSeed: string;
}

/** The keys that a cluster is made with. The pki Command prints them, once, with one entry in each list. */
export interface FirstKeys extends Authorities {
  readonly formatVersion: number;
  readonly serviceAccountKeys: SigningFirst<ServiceAccountKey>;
  /** Base64, for Secrets at rest. */
  readonly encryptionKeys: SigningFirst<string>;
  /** Azure requires an SSH key. The private half of this one was discarded. */
  readonly sshPublicKey: string;
}

export function bundleOf(cas: readonly KeyPair[]): string {
  return cas.map((ca) => `${ca.certificate.trim()}\n`).join("");
}

/** The `kid` of the tokens that this key signs. */
export function kidOf({ publicKey }: Pick<ServiceAccountKey, "publicKey">): string {
  const der = createPublicKey(publicKey).export({ type: "spki", format: "der" });
  return createHash("sha256").update(der).digest("base64url");
}

/** A bootstrap token in Kubernetes' form, the same each time for one seed and machine or scale set. */
export function bootstrapToken(keys: Pick<Authorities, "tokenSeed">, holder: string): string {
  const bytes = createHmac("sha256", keys.tokenSeed).update(holder).digest("hex");
  const characters = BigInt(`0x${bytes}`).toString(36).padStart(22, "0").slice(-22);
  return `${characters.slice(0, 6)}.${characters.slice(6)}`;
}

export type KubeconfigUser = KeyPair | { token: string } | { exec: object };

export interface KubeconfigEntries {
  readonly cluster: { readonly server: string; readonly "certificate-authority-data": string };
  readonly user: object;
}

export function kubeconfigEntriesOf(apiAddress: string, caBundle: string, user: KubeconfigUser): KubeconfigEntries {
  const base64 = (pem: string): string => Buffer.from(pem).toString("base64");
  return {
    cluster: { server: endpointOf(apiAddress), "certificate-authority-data": base64(caBundle) },
    user:
      "certificate" in user
        ? { "client-certificate-data": base64(user.certificate), "client-key-data": base64(user.key) }
        : user,
  };
}

export function kubeconfigOf(clusterName: string, apiAddress: string, caBundle: string, user: KubeconfigUser): string {
  const { cluster, user: credentials } = kubeconfigEntriesOf(apiAddress, caBundle, user);
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: clusterName, cluster }],
    users: [{ name: clusterName, user: credentials }],
    contexts: [{ name: clusterName, context: { cluster: clusterName, user: clusterName } }],
    "current-context": clusterName,
  });
}

/** A kubeconfig's user who signs in to Entra ID. */
export function kubeloginUser({ tenantId, clientId }: EntraIdSpec, cloud: CloudName): { exec: object } {
  const flags = {
    environment: CLOUDS[cloud].name,
    "tenant-id": tenantId,
    "server-id": clientId,
    "client-id": clientId,
  };
  const args = ["get-token", ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value])];
  const installHint = "Install kubelogin, from https://azure.github.io/kubelogin/";
  return { exec: { apiVersion: "client.authentication.k8s.io/v1beta1", command: "kubelogin", args, installHint } };
}
