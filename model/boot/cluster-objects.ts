// The cluster-wide work of `kubeadm upgrade`, none of which `kubeadm join` does, and what workers need to join.
import { Document, Scalar, visit } from "yaml";
import type { ClusterSpec } from "../spec/cluster-spec";
import { useOf } from "../spec/key-rotation";
import { endpointOf } from "../spec/names";
import { kubeconfigUserOf } from "../stored/keyring";
import { type Authorities, bundleOf } from "../stored/keys";
import { clusterConfiguration, type ControlPlaneSetting } from "./kubeadm";
import { kubeletConfiguration } from "./kubelet";

export const MASTER_TOKEN_GROUP = "system:bootstrappers:kubeadm:default-node-token";
export const WORKER_TOKEN_GROUP = "system:bootstrappers:baton:workers";

export interface ClusterObject {
  readonly path: string;
  readonly body: Record<string, unknown>;
}

/** Must be in place before a control plane node of this spec joins, on a patch bump too. */
export function joinObjects(setting: ControlPlaneSetting & { readonly keys: Authorities }): ClusterObject[] {
  return [
    ...kubeadmConfigMaps(setting),
    clusterInfo(setting.apiAddress, setting.keys),
    // From 1.33.12, 1.34.8, 1.35.5 and 1.36.1, kubelets refuse an API server without this binding.
    binding("kubeadm:apiserver-kubelet-client", "system:kubelet-api-admin", "User", "kube-apiserver-kubelet-client"),
  ];
}

export function kubeadmConfigMaps(setting: ControlPlaneSetting): ClusterObject[] {
  const { spec } = setting;
  return [
    configMap("kubeadm-config", { ClusterConfiguration: blockYaml(clusterConfiguration(setting)) }),
    configMap("kubelet-config", { kubelet: blockYaml(kubeletConfiguration(spec.network, spec.controlPlane)) }),
  ];
}

/** `kubeadm join` trusts the CAs that it finds here, in place of those that it was given. */
export function clusterInfo(apiAddress: string, { clusterCas }: Authorities): ClusterObject {
  const cluster = { server: endpointOf(apiAddress), "certificate-authority-data": btoa(bundleOf(clusterCas)) };
  const kubeconfig = blockYaml({ apiVersion: "v1", kind: "Config", clusters: [{ name: "", cluster }] });
  return configMap("cluster-info", { kubeconfig }, "kube-public");
}

/** The CAs that aggregated API servers trust. The API servers add theirs, and remove none that is still valid. */
export function extensionAuthentication({ clusterCas, frontProxyCas }: Authorities): ClusterObject {
  return configMap("extension-apiserver-authentication", {
    "client-ca-file": bundleOf(clusterCas),
    "requestheader-client-ca-file": bundleOf(frontProxyCas),
  });
}

// A name, a path, an address or a range. Go reads more forms as numbers than YAML does, such as 0X1F.
const PLAIN = /^([A-Za-z/]|\d+(\.\d+){3})[\w./:-]*$/;

/**
 * The form that kubeadm itself writes. Other tools search it line by line: Calico's operator sets up no network unless
 * it finds `podSubnet: RANGE`, unquoted.
 */
function blockYaml(value: unknown): string {
  const document = new Document(value, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === "string" && !PLAIN.test(scalar.value)) scalar.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ doubleQuotedAsJSON: true, lineWidth: 0 });
}

export const WORKER_BINDINGS: readonly ClusterObject[] = [
  binding("baton:worker-bootstrap", "system:node-bootstrapper", "Group", WORKER_TOKEN_GROUP),
  binding(
    "baton:worker-approval",
    "system:certificates.k8s.io:certificatesigningrequests:nodeclient",
    "Group",
    WORKER_TOKEN_GROUP,
  ),
];

/** It names one user, so it also takes the role from each earlier one. */
export function kubeconfigBinding({ keys }: ClusterSpec): ClusterObject {
  return binding("baton:kubeconfig", "cluster-admin", "User", kubeconfigUserOf(useOf(keys, "kubeconfig").ids[0]));
}

export function tokenPath(token: string): string {
  return `/api/v1/namespaces/kube-system/secrets/${tokenSecretName(token)}`;
}

/** The machine or scale set that a token's Secret was made for, if Baton made it. */
export function holderIn(description: string): string | undefined {
  return /^Lets (\S+) join\. Baton removes it\.$/.exec(description)?.[1];
}

export function tokenSecret(token: string, holder: string, group: string, expiresAt?: number): ClusterObject {
  const [id, secret] = token.split(".");
  const stringData = {
    description: `Lets ${holder} join. Baton removes it.`,
    "token-id": id,
    "token-secret": secret,
    "usage-bootstrap-authentication": "true",
    "auth-extra-groups": group,
    ...(expiresAt !== undefined && { expiration: new Date(expiresAt).toISOString() }),
  };
  const metadata = { name: tokenSecretName(token), namespace: "kube-system" };
  return {
    path: tokenPath(token),
    body: { apiVersion: "v1", kind: "Secret", type: "bootstrap.kubernetes.io/token", metadata, stringData },
  };
}

function tokenSecretName(token: string): string {
  return `bootstrap-token-${token.split(".")[0]}`;
}

function configMap(name: string, data: Record<string, string>, namespace = "kube-system"): ClusterObject {
  return {
    path: `/api/v1/namespaces/${namespace}/configmaps/${name}`,
    body: { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace }, data },
  };
}

function binding(name: string, role: string, kind: "User" | "Group", subject: string): ClusterObject {
  const apiGroup = "rbac.authorization.k8s.io";
  return {
    path: `/apis/${apiGroup}/v1/clusterrolebindings/${name}`,
    body: {
      apiVersion: `${apiGroup}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup, kind: "ClusterRole", name: role },
      subjects: [{ apiGroup, kind, name: subject }],
    },
  };
}
