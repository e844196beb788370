// What the clients read from Azure, Kubernetes and etcd, cut down to what decisions need. Times are epoch milliseconds.
import type { PodFacts } from "./pod";
import type { Labels } from "./selectors";

/** A control plane node's VM, or one instance of a scale set. Its name is also its Node's. */
export interface MachineFacts {
  readonly name: string;
  readonly slot: string;
  readonly size: string;
  readonly provisioning: "succeeded" | "pending" | "failed" | "deleting";
  readonly stopped: boolean;
  readonly createdAt: number;
}

export interface InstanceFacts extends MachineFacts {
  readonly scaleSet: string;
  readonly instanceId: string;
  readonly zone?: string;
}

export interface VmFacts extends MachineFacts {
  readonly tags: Readonly<Record<string, string>>;
}

export interface ScaleSetFacts {
  readonly name: string;
  readonly slot: string;
  readonly tags: Readonly<Record<string, string>>;
  /** It counts an instance from the moment that it is ordered, which may be before any list shows it. */
  readonly capacity: number;
}

/** Any VM or scale set in the cluster's resource group. */
export interface ComputeResource {
  readonly kind: "virtualMachines" | "virtualMachineScaleSets";
  readonly name: string;
  readonly hasOwnerTag: boolean;
  /** It has no cluster's tag, in a resource group that Baton made. */
  readonly isUnclaimed?: boolean;
  readonly slotTag: string | undefined;
}

export interface NodeFacts {
  readonly name: string;
  readonly createdAt: number;
  readonly kubeletVersion: string | undefined;
  readonly address: string | undefined;
  /** "unknown" means that the kubelet has stopped reporting. */
  readonly ready: "yes" | "no" | "unknown";
  readonly readyChangedAt: number;
  readonly notReadyReason: string;
  /** False while the cloud provider, or the CNI, says that its network is not set up. */
  readonly routed: boolean;
  readonly cordoned: boolean;
  readonly taintKeys: readonly string[];
  readonly labels: Labels;
  readonly annotations: Labels;
  /** The pool in its label; control plane nodes and nodes that Baton did not make have none. */
  readonly pool: string | undefined;
  readonly isMaster: boolean;
  /** Whether it has a cordon, taint or label that Baton added for a drain. */
  readonly hasDrainMarkers: boolean;
  /** The workload that could not run on new nodes, if Baton has cordoned this one for that reason. */
  readonly cordonedFor: string | undefined;
  /** It has the label that keeps it out of the load balancers of Services. */
  readonly isExcluded: boolean;
  readonly attachedVolumes: number;
}

export interface Workloads {
  readonly nodes: ReadonlyMap<string, NodeFacts>;
  allPods(): Iterable<PodFacts>;
  podsOn(node: string): readonly PodFacts[];
}

export interface EtcdMember {
  readonly id: string;
  /** Empty for a member that was added but never started. */
  readonly name: string;
  readonly isLearner: boolean;
  /** Absent if it does not answer. */
  readonly status?: EtcdStatus;
}

export interface EtcdStatus {
  readonly version: string;
  readonly leaderId: string;
  /** Alarms, and "no leader". */
  readonly errors: readonly string[];
  /** The size of its database file, in bytes. */
  readonly size: number;
}

export interface ApiServerFacts {
  readonly version: string;
  /** The minor version that it behaves as, such as "1.35". Before 1.33 it does not say. */
  readonly emulatedMinor?: string;
  readonly ready: boolean;
  /** kubeadm creates all of a node's certificates together, so the others expire at the same time. */
  readonly certificateExpiresAt: number;
}

/** Preflight removes only the cordons that a killed run left. */
export function isCordonedByOthers(node: NodeFacts | undefined): boolean {
  return node !== undefined && node.cordoned && !node.hasDrainMarkers;
}

/** Whether nothing can be running on it, so that there is nothing to drain. */
export function isDead(machine: MachineFacts & { readonly node: NodeFacts | undefined }): boolean {
  return machine.stopped || machine.provisioning === "deleting" || (machine.provisioning === "failed" && !machine.node);
}
