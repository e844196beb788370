// The keys on a control plane node.
import type { ClusterKeys, EncryptionKey } from "../stored/keyring";
import { bundleOf } from "../stored/keys";
import { ENCRYPTION_CONFIG, SIGNING_CA_FILE } from "./kubeadm";

const PKI = "/etc/kubernetes/pki";

/** Each is the path of a certificate with `.crt`, and of the signing CA's key with `.key`. */
export const CA_FILES = {
  clusterCas: `${PKI}/ca`,
  etcdCas: `${PKI}/etcd/ca`,
  frontProxyCas: `${PKI}/front-proxy-ca`,
} as const;
export const SERVICE_ACCOUNT_KEY_FILE = `${PKI}/sa.key`;

export interface EncryptionConfiguration {
  readonly resources: readonly { readonly providers: readonly { secretbox: { keys: readonly EncryptionKey[] } }[] }[];
}

/** The content of each, by its path. `ofSnapshot` are further keys with which a snapshot's Secrets may be encrypted. */
export function keyFiles(keys: ClusterKeys, ofSnapshot: readonly EncryptionKey[] = []): Record<string, string> {
  const cas = Object.entries(CA_FILES).flatMap(([list, path]) => {
    const pairs = keys[list as keyof typeof CA_FILES];
    return [
      [`${path}.crt`, bundleOf(pairs)],
      [`${path}.key`, pairs[0].key],
    ];
  });
  // Another cluster's key may have the name of one of these. The API server then tries each provider in turn.
  const providers = [keys.encryptionKeys, ...ofSnapshot.map((key) => [key])].map((own) => ({
    secretbox: { keys: own },
  }));
  return {
    ...Object.fromEntries(cas),
    [SIGNING_CA_FILE]: keys.clusterCas[0].certificate,
    [SERVICE_ACCOUNT_KEY_FILE]: keys.serviceAccountKeys[0].key,
    [`${PKI}/sa.pub`]: keys.serviceAccountKeys.map(({ publicKey }) => publicKey).join(""),
    [ENCRYPTION_CONFIG]: JSON.stringify({
      apiVersion: "apiserver.config.k8s.io/v1",
      kind: "EncryptionConfiguration",
      resources: [{ resources: ["secrets"], providers }],
    }),
  };
}
