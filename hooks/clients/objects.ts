// Kubernetes objects as the API sends them (the fields in use), and the facts drawn from each.
import { DRAIN_LABEL } from "../../model/drain";
import type { NodeFacts, PodFacts } from "../../model/facts";
import { MARKS_ANNOTATION } from "../../model/marks";
import { POOL_LABEL } from "../../model/names";
import type { AddonFacts } from "../../model/observation";
import { reportedVersion } from "../../model/versions";

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation?: number;
  readonly creationTimestamp: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly managedFields?: readonly { manager: string; apiVersion: string }[];
  readonly ownerReferences?: readonly { kind: string; name: string; controller?: boolean }[];
}

interface Condition {
  readonly type: string;
  readonly status: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

export interface NodeObject {
  readonly metadata: Metadata;
  readonly spec?: { unschedulable?: boolean; taints?: { key: string }[] };
  readonly status?: {
    conditions?: Condition[];
    addresses?: { type: string; address: string }[];
    nodeInfo?: { kubeletVersion: string };
    volumesAttached?: unknown[];
  };
}

interface PodSpec {
  readonly nodeName?: string;
  readonly containers: readonly { image: string }[];
  readonly volumes?: readonly {
    name: string;
    emptyDir?: object;
    ephemeral?: object;
    persistentVolumeClaim?: { claimName: string };
  }[];
}

export interface PodObject {
  readonly metadata: Metadata;
  readonly spec: PodSpec;
  readonly status?: {
    phase?: string;
    conditions?: Condition[];
    containerStatuses?: { state?: { waiting?: { reason?: string } } }[];
  };
}

/** A DaemonSet or a Deployment. */
export interface WorkloadObject {
  readonly metadata: Metadata;
  readonly spec: { replicas?: number; template: { spec: PodSpec } };
  readonly status?: Readonly<Record<string, number | undefined>>;
}

export function nodeFacts({ metadata, spec, status }: NodeObject): NodeFacts {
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
    marked: metadata.annotations?.[MARKS_ANNOTATION] !== undefined,
    attachedVolumes: status?.volumesAttached?.length ?? 0,
  };
}

export function podFacts({ metadata, spec, status }: PodObject): PodFacts {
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

export function addonFacts({ metadata, spec, status = {} }: WorkloadObject): AddonFacts {
  const wanted = spec.replicas ?? status.desiredNumberScheduled ?? 0;
  const updated = status.updatedReplicas ?? status.updatedNumberScheduled ?? 0;
  const available = status.availableReplicas ?? status.numberAvailable ?? 0;
  return {
    image: spec.template.spec.containers[0]?.image ?? "",
    podsBehind:
      status.observedGeneration === metadata.generation
        ? Math.max(0, wanted - Math.min(updated, available))
        : Math.max(1, wanted),
  };
}
