// A pod, cut down to what the preview and the drain decide on, and the workload that it belongs to.
import type { V1NodeSelectorTerm, V1Toleration } from "@kubernetes/client-node";
import type { Labels } from "./selectors";

export const HOSTNAME_LABEL = "kubernetes.io/hostname";

export interface Controller {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
}

/** Cores, bytes and a count. */
export interface Resources {
  readonly cpu: number;
  readonly memory: number;
  readonly pods: number;
}

/** Amounts are fractions of a core, whose sums are not exact. */
export const ROUNDING = 1e-9;

/** A topology spread constraint that the scheduler enforces. */
export interface Spread {
  readonly topologyKey: string;
  readonly maxSkew: number;
  /** False with `nodeTaintsPolicy: Honor`. */
  readonly countsTaintedNodes: boolean;
}

export interface PodFacts {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  readonly nodeName: string | undefined;
  /** A Deployment stands for its ReplicaSets, so that this stays the same in a rollout. */
  readonly controller: Controller | undefined;
  /** Baton has taken it out of its ReplicaSet, which therefore starts another pod while this one still serves. */
  readonly isDetached: boolean;
  readonly isMirror: boolean;
  readonly image: string;
  readonly createdAt: number;
  /** Of the longest-lived service account token that it mounts. It is 0 if it mounts none. */
  readonly tokenLifetime: number;

  readonly phase: string;
  readonly finished: boolean;
  readonly ready: boolean;
  readonly readyChangedAt: number;
  readonly restarts: number;
  /** Its phase, or why it waits: "CrashLoopBackOff", "Unschedulable". */
  readonly state: string;
  /** What the scheduler or the kubelet says of that state. */
  readonly detail: string | undefined;
  /** When its grace period ends, once it is being deleted. */
  readonly deletionDeadline: number | undefined;
  readonly gracePeriod: number;
  readonly finalizers: readonly string[];

  readonly drainLabel: string | undefined;
  /** It does a piece of work and then ends, as a Job's pod does. */
  readonly runsToCompletion: boolean;
  /** It has the cluster autoscaler's annotation that says so. */
  readonly isSafeToEvict: boolean;
  readonly priority: number;
  /** It is a part of a CSI driver, or mounts volumes for other pods. */
  readonly isStorageDriver: boolean;

  readonly hasEmptyDir: boolean;
  readonly claims: readonly string[];
  /** The claims that outlive it. */
  readonly persistentClaims: readonly string[];
  /** It names a disk itself, with no claim. */
  readonly hasInlineDisk: boolean;
  /** The folders and files of its node that it may write to. */
  readonly hostPaths: readonly string[];

  readonly nodeSelector: Labels;
  readonly requiredTerms: readonly V1NodeSelectorTerm[] | undefined;
  readonly tolerations: readonly V1Toleration[];
  /** The topology keys in which anti-affinity, or a host port, keeps it apart from the pods of its own workload. */
  readonly keepsApartBy: readonly string[];
  /** It may run only beside the pods of another workload. */
  readonly needsOtherPods: boolean;
  readonly spreads: readonly Spread[];
  readonly requests: Resources;
  readonly limits: Omit<Resources, "pods">;
}

export function podName(pod: Pick<PodFacts, "namespace" | "name">): string {
  return `${pod.namespace}/${pod.name}`;
}

/** The pods of one controller are one workload. A pod with none is a workload by itself. Waivers use this name. */
export function workloadOf({ namespace, controller, name }: PodFacts): string {
  // A CronJob names each Job after the minute for which it was scheduled.
  const own = controller?.kind === "Job" ? controller.name.replace(/-\d{8}$/, "") : controller?.name;
  return `${namespace}/${own ?? name}`;
}

/** Unlike a workload's name, this tells a Deployment from a StatefulSet of the same name. */
export function workloadKeyOf({ namespace, controller }: Pick<PodFacts, "namespace" | "controller">): string {
  return controller ? `${controller.kind} ${namespace}/${controller.name}` : "";
}

export function isLive({ finished, deletionDeadline }: PodFacts): boolean {
  return !finished && deletionDeadline === undefined;
}

/** Whether a new node gets a pod like it, whatever moves there. */
export function isPerNode({ isMirror, controller }: PodFacts): boolean {
  return isMirror || controller?.kind === "DaemonSet";
}

/** Whether its controller keeps a number of such pods running, on whichever nodes. */
export function isReplica({ controller, isMirror, runsToCompletion }: PodFacts): boolean {
  return controller !== undefined && !isMirror && !runsToCompletion && !["DaemonSet", "Job"].includes(controller.kind);
}

/** Why a pod is not ready: "ImagePullBackOff, web:41 not found". */
export function problemOf({ state, detail }: PodFacts): string {
  if (detail) return `${state}, ${detail.replace(/\.$/, "")}`;
  return state === "Running" ? "Running, but not ready" : state;
}
