// Turns Kubernetes objects into the facts that the model decides on.
import type { V1DaemonSet, V1Deployment, V1Node, V1PodDisruptionBudget } from "@kubernetes/client-node";
import { CORDONED_FOR_ANNOTATION, DRAIN_MARKERS_ANNOTATION, EXCLUDE_LABEL } from "../../../model/cluster/drain-markers";
import type { NodeFacts } from "../../../model/cluster/facts";
import type { Served } from "../../../model/kubernetes/api-objects";
import { reportedVersion } from "../../../model/kubernetes/versions";
import { POOL_LABEL } from "../../../model/spec/names";
import type { AddonFacts } from "../../../model/update/observation";
import type { Budget } from "../../../model/workloads/surroundings";

export function nodeFacts({ metadata, spec, status }: Served<V1Node>): NodeFacts {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return {
    name: metadata.name,
    createdAt: Date.parse(metadata.creationTimestamp),
    kubeletVersion: reportedVersion(status?.nodeInfo?.kubeletVersion),
    address: status?.addresses?.find(({ type }) => type === "InternalIP")?.address,
    ready: ready?.status === "True" ? "yes" : ready?.status === "Unknown" ? "unknown" : "no",
    readyChangedAt: Date.parse(ready?.lastTransitionTime ?? metadata.creationTimestamp),
    notReadyReason: ready?.message ?? "it has not reported yet",
    routed: status?.conditions?.find(({ type }) => type === "NetworkUnavailable")?.status !== "True",
    cordoned: spec?.unschedulable === true,
    taintKeys: spec?.taints?.map(({ key }) => key) ?? [],
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    pool: metadata.labels?.[POOL_LABEL],
    isMaster: metadata.labels?.["node-role.kubernetes.io/control-plane"] !== undefined,
    hasDrainMarkers: metadata.annotations?.[DRAIN_MARKERS_ANNOTATION] !== undefined,
    cordonedFor: metadata.annotations?.[CORDONED_FOR_ANNOTATION],
    isExcluded: metadata.labels?.[EXCLUDE_LABEL] !== undefined,
    attachedVolumes: status?.volumesAttached?.length ?? 0,
  };
}

export const BUDGETS = "/apis/policy/v1/poddisruptionbudgets";

/** Operators that set no owner reference still sign their writes. The last name is the default of operator toolkits. */
const OPERATOR = /operator|(^|-)manager$/;

export function budgetFacts({ metadata, spec, status }: Served<V1PodDisruptionBudget>): Budget {
  const { expectedPods = 0, desiredHealthy = 0, currentHealthy = 0, disruptionsAllowed = 0 } = status ?? {};
  const key = spec.maxUnavailable === undefined ? "minAvailable" : "maxUnavailable";
  const [owner] = metadata.ownerReferences ?? [];
  const writer = metadata.managedFields?.find(
    ({ manager = "", subresource }) => !subresource && OPERATOR.test(manager),
  );
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    selector: spec.selector,
    demand: `${key}: ${spec[key] ?? "unset"}`,
    countsPods: typeof spec.minAvailable === "number",
    guardsUnready: spec.unhealthyPodEvictionPolicy !== "AlwaysAllow",
    managedBy: owner ? `${owner.kind} ${owner.name}` : writer?.manager,
    syncFailure: status?.conditions?.find(({ reason }) => reason === "SyncFailed")?.message,
    expectedPods,
    desiredHealthy,
    currentHealthy,
    disruptionsAllowed,
  };
}

export function daemonSetFacts(daemonSet: Served<V1DaemonSet>): AddonFacts {
  const { desiredNumberScheduled = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = daemonSet.status ?? {};
  return addonFacts(daemonSet, desiredNumberScheduled, Math.min(updatedNumberScheduled, numberAvailable));
}

export function deploymentFacts(deployment: Served<V1Deployment>): AddonFacts {
  const { updatedReplicas = 0, availableReplicas = 0 } = deployment.status ?? {};
  return addonFacts(deployment, deployment.spec.replicas ?? 0, Math.min(updatedReplicas, availableReplicas));
}

function addonFacts(
  { metadata, spec, status }: Served<V1DaemonSet> | Served<V1Deployment>,
  wanted: number,
  rolledOut: number,
): AddonFacts {
  return {
    image: spec.template.spec?.containers[0]?.image ?? "",
    podsBehind:
      status?.observedGeneration === metadata.generation ? Math.max(0, wanted - rolledOut) : Math.max(1, wanted),
  };
}
