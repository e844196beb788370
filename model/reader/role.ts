// The rights of `baton kubeconfig --reader`: each read that `baton check --live` makes, and no other.
import type { ClusterObject } from "../boot/cluster-objects";
import { KUBEADM_CONFIG_MAPS } from "../impact/edits/config-maps";
import { RELEASES } from "../kubernetes/releases";
import { apisRemoved } from "../kubernetes/removed-apis";
import { addonsVersionOf } from "../spec/built-in-addons";
import type { ClusterSpec } from "../spec/cluster-spec";
import { useOf } from "../spec/key-rotation";
import { words } from "../util/text";
import { DAY } from "../util/time";
import { PUBLISHED_NAME } from "./published-record";

/** It is kept in a pipeline's secrets, where someone must replace it by hand. It can be revoked at any time. */
export const READER_LIFETIME = 365 * DAY;

const NAME = "baton:reader";
const RBAC = "rbac.authorization.k8s.io";

/** By API group. */
const LISTED = {
  "": "namespaces nodes persistentvolumes pods resourcequotas services",
  apps: "daemonsets deployments",
  policy: "poddisruptionbudgets",
  "admissionregistration.k8s.io": "mutatingwebhookconfigurations validatingwebhookconfigurations",
  "discovery.k8s.io": "endpointslices",
  "networking.k8s.io": "networkpolicies",
  "crd.projectcalico.org": "globalnetworkpolicies networkpolicies",
  "cilium.io": "ciliumclusterwidenetworkpolicies ciliumnetworkpolicies",
};

/** It is in no group, and has the id of the output `kubeconfig`, so one new text revokes both. */
export function readerUserOf(keys: ClusterSpec["keys"]): string {
  return `${NAME}:${useOf(keys, "kubeconfig").ids[0]}`;
}

/** Each binding names one user, so it also takes the role from each earlier one. */
export function readerObjects(spec: ClusterSpec): ClusterObject[] {
  const removed = apisRemoved(addonsVersionOf(spec), `${RELEASES.at(-1)?.minor}.0`);
  const everywhere = [
    ...Object.entries(LISTED).map(([group, resources]) => allow("list", group, words(resources))),
    ...removed.map(({ apiVersion, kinds }) => allow("list", apiVersion.replace(/\/.*/, ""), kinds.map(resourceOf))),
    allow("get", "", ["services"]),
    // The metrics count the requests for deprecated APIs.
    { verbs: ["get"], nonResourceURLs: ["/metrics"] },
  ];
  const resourceNames = [...Object.keys(KUBEADM_CONFIG_MAPS), PUBLISHED_NAME];
  const subjects = [{ apiGroup: RBAC, kind: "User", name: readerUserOf(spec.keys) }];
  const bound = (kind: string, rules: object[], namespace?: string): ClusterObject[] => [
    rbacObject(kind, namespace, { rules }),
    rbacObject(`${kind}Binding`, namespace, { roleRef: { apiGroup: RBAC, kind, name: NAME }, subjects }),
  ];
  return [
    ...bound("ClusterRole", everywhere),
    ...bound("Role", [{ ...allow("get", "", ["configmaps"]), resourceNames }], "kube-system"),
  ];
}

function allow(verb: "get" | "list", group: string, resources: readonly string[]): object {
  return { verbs: [verb], apiGroups: [group], resources };
}

function rbacObject(kind: string, namespace: string | undefined, content: object): ClusterObject {
  return {
    path: `/apis/${RBAC}/v1${namespace ? `/namespaces/${namespace}` : ""}/${resourceOf(kind)}/${NAME}`,
    body: { apiVersion: `${RBAC}/v1`, kind, metadata: { name: NAME, namespace }, ...content },
  };
}

function resourceOf(kind: string): string {
  return `${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;
}
