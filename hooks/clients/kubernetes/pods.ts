// Turns a pod into the facts that the model decides on.
import type { V1Container, V1Pod, V1PodSpec } from "@kubernetes/client-node";
import { type Controller, HOSTNAME_LABEL, type PodFacts } from "../../../model/cluster/pod";
import { selects } from "../../../model/cluster/selectors";
import type { AsJson, Served } from "../../../model/kubernetes/api-objects";
import { amountOf } from "../../../model/kubernetes/quantity";
import { sum } from "../../../model/util/text";
import { SECOND } from "../../../model/util/time";
import { DETACHED_ANNOTATION, TEMPLATE_HASH_LABEL } from "../../../model/workloads/lone-replica";
import { DRAIN_LABEL } from "../../../model/workloads/treatment";

type Pod = Served<V1Pod>;

const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
const DISKS = ["azureDisk", "fc", "iscsi", "rbd"];

export function podFacts(pod: Pod): PodFacts {
  const { metadata, spec } = pod;
  const { labels = {}, annotations = {} } = metadata;
  const controller = controllerOf(pod);
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    uid: metadata.uid,
    labels,
    nodeName: spec.nodeName,
    controller,
    isDetached: DETACHED_ANNOTATION in annotations,
    isMirror: "kubernetes.io/config.mirror" in annotations,
    image: spec.containers[0]?.image ?? "",
    createdAt: Date.parse(metadata.creationTimestamp),
    tokenLifetime: tokenLifetimeOf(pod),
    ...statusOf(pod),
    gracePeriod: (spec.terminationGracePeriodSeconds ?? 0) * SECOND,
    finalizers: metadata.finalizers ?? [],
    drainLabel: labels[DRAIN_LABEL],
    runsToCompletion: runsToCompletion(pod, controller),
    isSafeToEvict: annotations[SAFE_TO_EVICT] === "true",
    priority: spec.priority ?? 0,
    isStorageDriver: spec.containers.some(
      ({ image = "", volumeMounts }) =>
        /\bcsi-/.test(image) || volumeMounts?.some(({ mountPropagation }) => mountPropagation === "Bidirectional"),
    ),
    ...storageOf(pod),
    ...placementOf(pod),
  };
}

function controllerOf({ metadata: { ownerReferences = [], labels, annotations = {} } }: Pod): Controller | undefined {
  const isDetached = DETACHED_ANNOTATION in annotations;
  const owner = ownerReferences.find(({ controller, kind }) => (isDetached ? kind === "Deployment" : controller));
  if (!owner) return undefined;
  const [{ apiVersion, kind, name }, suffix] = [owner, `-${labels?.[TEMPLATE_HASH_LABEL]}`];
  return kind === "ReplicaSet" && name.endsWith(suffix)
    ? { apiVersion, kind: "Deployment", name: name.slice(0, -suffix.length) }
    : { apiVersion, kind, name };
}

function tokenLifetimeOf({ spec: { volumes = [] } }: Pod): number {
  const sources = volumes.flatMap(({ projected }) => projected?.sources ?? []);
  return Math.max(0, ...sources.map(({ serviceAccountToken }) => serviceAccountToken?.expirationSeconds ?? 0)) * SECOND;
}

// Some operators run servers that are never restarted in place. Those say when they are ready, and batch pods do not.
function runsToCompletion({ metadata: { annotations = {} }, spec }: Pod, controller: Controller | undefined): boolean {
  const isServer = spec.readinessGates !== undefined || spec.containers.some(({ readinessProbe }) => readinessProbe);
  const asksToFinish = annotations[SAFE_TO_EVICT] === "false" || annotations[DO_NOT_DISRUPT] === "true";
  return (spec.restartPolicy ?? "Always") !== "Always" && (controller?.kind === "Job" || asksToFinish || !isServer);
}

type Status = "phase" | "finished" | "ready" | "readyChangedAt" | "restarts" | "state" | "detail" | "deletionDeadline";

function statusOf({ metadata, status }: Pod): Pick<PodFacts, Status> {
  const { phase = "Pending", conditions = [], initContainerStatuses = [], containerStatuses = [] } = status ?? {};
  const ready = conditions.find(({ type }) => type === "Ready");
  const unscheduled = conditions.find(({ type, status: value }) => type === "PodScheduled" && value === "False");
  const containers = [...initContainerStatuses, ...containerStatuses];
  const stuck = containers.find(({ state }) => state?.waiting ?? state?.terminated?.exitCode);
  const waiting = stuck?.state?.waiting;
  const exit = stuck?.state?.terminated ?? stuck?.lastState?.terminated;
  return {
    phase,
    finished: phase === "Succeeded" || phase === "Failed",
    ready: ready?.status === "True" && !metadata.deletionTimestamp,
    readyChangedAt: Date.parse(ready?.lastTransitionTime ?? metadata.creationTimestamp),
    restarts: sum(containers, ({ restartCount }) => restartCount),
    // A crashing container is shown as ended for a while before it is shown as waiting.
    state: unscheduled?.reason ?? waiting?.reason ?? (stuck?.restartCount ? "CrashLoopBackOff" : phase),
    detail: exit
      ? `container ${stuck?.name} ended with status ${exit.exitCode} (${exit.reason})`
      : (waiting?.message ?? unscheduled?.message?.replace(/ preemption: [^]*/, "")),
    deletionDeadline: metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : undefined,
  };
}

type Storage = "hasEmptyDir" | "claims" | "persistentClaims" | "hasInlineDisk" | "hostPaths";

function storageOf({ metadata, spec }: Pod): Pick<PodFacts, Storage> {
  const { volumes = [], containers, initContainers = [] } = spec;
  const mounts = [...initContainers, ...containers].flatMap(({ volumeMounts = [] }) => volumeMounts);
  const isWritten = (volume: string): boolean => mounts.some(({ name, readOnly }) => name === volume && !readOnly);
  const persistentClaims = volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
  return {
    hasEmptyDir: volumes.some(({ emptyDir }) => emptyDir),
    claims: [
      ...persistentClaims,
      ...volumes.flatMap(({ ephemeral, name }) => (ephemeral ? `${metadata.name}-${name}` : [])),
    ],
    persistentClaims,
    hasInlineDisk: volumes.some((volume) => DISKS.some((kind) => kind in volume)),
    hostPaths: volumes.flatMap(({ name, hostPath }) =>
      hostPath && isWritten(name) && !/Socket|Device/.test(hostPath.type ?? "") ? hostPath.path : [],
    ),
  };
}

type Placement = "nodeSelector" | "requiredTerms" | "tolerations" | "keepsApartBy" | "needsOtherPods" | "spreads";

function placementOf({ metadata: { labels = {} }, spec }: Pod): Pick<PodFacts, Placement | "requests" | "limits"> {
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const repelled = podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const attracted = podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const hasHostPort = spec.containers.some(({ ports }) => ports?.some(({ hostPort }) => hostPort));
  return {
    nodeSelector: spec.nodeSelector ?? {},
    requiredTerms: nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    tolerations: spec.tolerations ?? [],
    keepsApartBy: [
      ...repelled.filter(({ labelSelector }) => selects(labelSelector, labels)).map(({ topologyKey }) => topologyKey),
      ...(hasHostPort ? [HOSTNAME_LABEL] : []),
    ],
    needsOtherPods: attracted.length > 0,
    spreads: (spec.topologySpreadConstraints ?? [])
      .filter(
        ({ whenUnsatisfiable, labelSelector }) =>
          whenUnsatisfiable === "DoNotSchedule" && selects(labelSelector, labels),
      )
      .map(({ topologyKey, maxSkew, nodeTaintsPolicy }) => ({
        topologyKey,
        maxSkew,
        countsTaintedNodes: nodeTaintsPolicy !== "Honor",
      })),
    requests: { cpu: amountIn(spec, "requests", "cpu"), memory: amountIn(spec, "requests", "memory"), pods: 1 },
    limits: { cpu: amountIn(spec, "limits", "cpu"), memory: amountIn(spec, "limits", "memory") },
  };
}

// Init containers run one by one before the rest, except sidecars, which run beside them.
function amountIn(spec: AsJson<V1PodSpec>, part: "requests" | "limits", kind: string): number {
  const { containers, initContainers = [], resources, overhead } = spec;
  const askedBy = (container: AsJson<V1Container>): number => amountOf(container.resources?.[part]?.[kind]);
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === "Always");
  const ofContainers = Math.max(sum([...containers, ...sidecars], askedBy), ...initContainers.map(askedBy));
  return (amountOf(resources?.[part]?.[kind]) || ofContainers) + amountOf(overhead?.[kind]);
}
