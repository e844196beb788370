// Builds each pod and Node as whoever creates it would, since admission looks at the user as well as the object.
import type { V1Pod, V1PodSpec, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { StaticPod } from "../../../../model/kubernetes/static-pods";
import type { PodFacts } from "../../../../model/cluster/pod";
import type { NodeDryRun, PodDryRun } from "../../../../model/impact/admission";
import type { AsJson, Served } from "../../../../model/kubernetes/api-objects";
import { type ApiServer, unlessGone } from "../http";

type Pod = Served<V1Pod>;
type NewPod = AsJson<Required<V1PodTemplateSpec>>;

export interface Creation {
  readonly path: string;
  readonly body: object;
  /** Those that impersonate its creator. Absent for an operator's pod, whose user is not known. */
  readonly headers?: Readonly<Record<string, string>>;
}

/** Where each of Kubernetes' own controllers keeps its objects, and the service account that it acts as. */
const CONTROLLERS: Readonly<Record<string, readonly [root: string, account: string]>> = {
  "apps/v1 ReplicaSet": ["/apis/apps/v1", "replicaset-controller"],
  "apps/v1 StatefulSet": ["/apis/apps/v1", "statefulset-controller"],
  "apps/v1 DaemonSet": ["/apis/apps/v1", "daemon-set-controller"],
  "batch/v1 Job": ["/apis/batch/v1", "job-controller"],
  "v1 ReplicationController": ["/api/v1", "replication-controller"],
};

/** The labels that those controllers add to the template's. */
const ADDED_LABEL = /^(controller-revision-hash|pod-template-generation|(statefulset|apps|batch)\.kubernetes\.io\/.*)$/;

/** kubeadm sets these, and no limits. */
const KUBEADM_REQUESTS: Readonly<Record<StaticPod, Record<string, string>>> = {
  etcd: { cpu: "100m", memory: "100Mi" },
  "kube-apiserver": { cpu: "250m" },
  "kube-controller-manager": { cpu: "200m" },
  "kube-scheduler": { cpu: "100m" },
};

function asKubelet(node: string): Record<string, string> {
  return { "impersonate-user": `system:node:${node}`, "impersonate-group": "system:nodes" };
}

export function nodeCreation({ name, labels, taints, kubeletVersion }: NodeDryRun["node"]): Creation {
  const nodeInfo = { kubeletVersion, operatingSystem: "linux", architecture: labels["kubernetes.io/arch"] };
  return {
    path: "/api/v1/nodes",
    body: { apiVersion: "v1", kind: "Node", metadata: { name, labels }, spec: { taints }, status: { nodeInfo } },
    headers: asKubelet(name),
  };
}

/** Undefined if the pod or its controller has gone since it was listed. */
export async function podCreation(
  api: ApiServer,
  { namespace, name }: PodFacts,
  { image, staticPod }: PodDryRun,
): Promise<Creation | undefined> {
  const path = `/api/v1/namespaces/${namespace}/pods`;
  const live = await unlessGone(api.call<Pod>(`${path}/${name}`));
  if (!live) return undefined;
  const creation = ({ metadata, spec }: NewPod, headers?: Creation["headers"]): Creation => {
    const containers = spec.containers.map((each, index) => (image && index === 0 ? { ...each, image } : each));
    return { path, body: { apiVersion: "v1", kind: "Pod", metadata, spec: { ...spec, containers } }, headers };
  };
  // NodeRestriction wants a mirror pod's Node to exist, so it is made for a node of today, by that node's kubelet.
  if (staticPod) return creation(mirrorPodOf(live, staticPod), asKubelet(live.spec.nodeName ?? ""));
  const owner = live.metadata.ownerReferences?.find(({ controller }) => controller);
  const known = CONTROLLERS[`${owner?.apiVersion} ${owner?.kind}`];
  if (!owner || !known) return creation(copyOf(live));
  const [root, account] = known;
  const controller = await unlessGone(
    api.call<{ spec: { template: NewPod } }>(
      `${root}/namespaces/${namespace}/${owner.kind.toLowerCase()}s/${owner.name}`,
    ),
  );
  const headers = { "impersonate-user": `system:serviceaccount:kube-system:${account}` };
  return controller && creation(fromTemplate(controller.spec.template, live, owner.kind), headers);
}

/** The name may be taken. The API server says so only after it has admitted the pod. */
function identityOf({ metadata: { name, generateName, namespace, ownerReferences } }: Pod): NewPod["metadata"] {
  return { name, generateName, namespace, ownerReferences };
}

/** A stored pod has what admission once added to it, such as sidecars and default limits. Its template has not. */
function fromTemplate({ metadata, spec }: NewPod, live: Pod, kind: string): NewPod {
  const added = Object.entries(live.metadata.labels ?? {}).filter(([key]) => ADDED_LABEL.test(key));
  const { affinity, tolerations, hostname, subdomain, volumes = [] } = live.spec;
  const claims = volumes.filter(({ persistentVolumeClaim }) =>
    persistentVolumeClaim?.claimName.endsWith(`-${live.metadata.name}`),
  );
  const others = (spec.volumes ?? []).filter(({ name }) => !claims.some((claim) => claim.name === name));
  const byController: Record<string, Partial<AsJson<V1PodSpec>>> = {
    DaemonSet: { affinity, tolerations },
    StatefulSet: { hostname, subdomain, volumes: [...claims, ...others] },
  };
  const labels = { ...metadata.labels, ...Object.fromEntries(added) };
  return {
    metadata: { ...identityOf(live), labels, annotations: metadata.annotations },
    spec: { ...spec, ...byController[kind] },
  };
}

/** The API server refuses a new pod with ephemeral containers, and works out the priority and overhead itself. */
function copyOf(live: Pod): NewPod {
  const { labels, annotations } = live.metadata;
  const unset = { priority: undefined, preemptionPolicy: undefined, overhead: undefined };
  return {
    metadata: { ...identityOf(live), labels, annotations },
    spec: { ...live.spec, ...unset, nodeName: undefined, ephemeralContainers: undefined },
  };
}

/** Labels and limits that were added to today's manifest or pod will not be in the one that kubeadm writes. */
function mirrorPodOf(live: Pod, component: StaticPod): NewPod {
  const containers = live.spec.containers
    .filter(({ name }) => name === component)
    .map((container) => ({ ...container, resources: { requests: KUBEADM_REQUESTS[component] } }));
  const labels = { component, tier: "control-plane" };
  return {
    metadata: { ...identityOf(live), labels, annotations: live.metadata.annotations },
    spec: { ...live.spec, containers },
  };
}
