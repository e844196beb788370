// Turns Kubernetes objects into the facts that the model decides on.
import type { V1DaemonSet, V1Deployment, V1Node, V1Pod } from "@kubernetes/client-node";
import { DRAIN_LABEL } from "../../../model/cluster/drain-filter";
import { DRAIN_MARKERS_ANNOTATION } from "../../../model/cluster/drain-markers";
import type { NodeFacts, PodFacts } from "../../../model/cluster/facts";
import type { Served } from "../../../model/kubernetes/api-objects";
import { reportedVersion } from "../../../model/kubernetes/versions";
import { POOL_LABEL } from "../../../model/spec/names";
import type { AddonFacts } from "../../../model/update/observation";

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
    pool: metadata.labels?.[POOL_LABEL],
    isMaster: metadata.labels?.["node-role.kubernetes.io/control-plane"] !== undefined,
    hasDrainMarkers: metadata.annotations?.[DRAIN_MARKERS_ANNOTATION] !== undefined,
    attachedVolumes: status?.volumesAttached?.length ?? 0,
  };
}

export function podFacts({ metadata, spec, status }: Served<V1Pod>): PodFacts {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const waiting = status?.containerStatuses?.find(({ state }) => state?.waiting)?.state?.waiting?.reason;
  const volumes = spec.volumes ?? [];
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    uid: metadata.uid,
    nodeName: spec.nodeName,
    controller: owner && { kind: owner.kind, name: owner.name },
    isMirror: metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined,
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    ready: ready?.status === "True" && !metadata.deletionTimestamp,
    readyChangedAt: Date.parse(ready?.lastTransitionTime ?? metadata.creationTimestamp),
    deletionDeadline: metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : undefined,
    image: spec.containers[0]?.image ?? "",
    state: waiting ?? status?.phase ?? "Pending",
    drainLabel: metadata.labels?.[DRAIN_LABEL],
    hasEmptyDir: volumes.some(({ emptyDir }) => emptyDir),
    claims: volumes.flatMap(
      (volume) =>
        volume.persistentVolumeClaim?.claimName ?? (volume.ephemeral ? `${metadata.name}-${volume.name}` : []),
    ),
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
