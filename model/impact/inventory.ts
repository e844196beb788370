// What a preview reads from the cluster and from Azure beyond the observation. It holds no secret.
import type { V1LabelSelector, V1NodeSelectorTerm, V1RuleWithOperations, V1Toleration } from "@kubernetes/client-node";
import type { ExistingFacts } from "../azure/existing-resources";
import type { PodFacts } from "../cluster/facts";
import type { Labels } from "../cluster/selectors";
import type { Taint } from "../spec/cluster-spec";
import type { RequiredRole } from "../spec/required-roles";

export interface Inventory {
  readonly workloads: WorkloadInventory;
  readonly webhooks: WebhookInventory;
  readonly apiUses: Found<ApiUse>;
  readonly releases: Found<HelmRelease>;
  /** The sizes of the region that the cluster has or wants. */
  readonly sizes: readonly SizeOffer[];
  readonly quotas: readonly Quota[];
  readonly images: Found<{ readonly image: string; readonly isOffered: boolean }>;
  readonly freeAddresses: number;
  readonly peers: PeerInventory;
  readonly existing: ExistingFacts;
  readonly rights: Found<RequiredRole & { readonly isHeld: boolean }>;
  /** This computer's addresses, and the ranges of the cluster's vnet and its peers. */
  readonly runner: { readonly addresses: readonly string[]; readonly nearRanges: readonly string[] };
}

/** The items that could be read, and a description of those that could not. */
export interface Found<T> {
  readonly items: readonly T[];
  readonly gaps: readonly string[];
}

export interface WorkloadInventory {
  readonly nodes: readonly NodeDetails[];
  readonly pods: readonly PodDetails[];
  readonly budgets: readonly Budget[];
  /** The node affinity of each volume that has one, by its claim's namespace/name. */
  readonly volumeReach: ReadonlyMap<string, readonly V1NodeSelectorTerm[]>;
  /** Each as namespace/name. */
  readonly daemonSets: ReadonlySet<string>;
}

/** Cores, bytes and a count. */
export interface Resources {
  readonly cpu: number;
  readonly memory: number;
  readonly pods: number;
}

export interface NodeDetails {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
}

export interface PodDetails extends PodFacts {
  /**
   * The namespace/name of the pod's Deployment or other controller, or else of the pod. It stays the same in a rollout.
   */
  readonly workload: string;
  readonly labels: Labels;
  readonly nodeSelector: Labels;
  readonly requiredTerms: readonly V1NodeSelectorTerm[] | undefined;
  readonly tolerations: readonly V1Toleration[];
  /** Anti-affinity or a host port keeps it off nodes that run a pod of the same workload. */
  readonly keepsApart: boolean;
  readonly requests: Resources;
  readonly gracePeriod: number;
  readonly finalizers: readonly string[];
}

export interface Budget {
  readonly namespace: string;
  readonly name: string;
  readonly selector: V1LabelSelector | undefined;
  /** The budget's rule, such as "minAvailable: 2". */
  readonly demand: string;
  /** False where a pod that is not ready may always leave. */
  readonly guardsUnready: boolean;
  readonly expectedPods: number;
  readonly desiredHealthy: number;
  readonly currentHealthy: number;
}

export interface WebhookInventory {
  /** Only those that are served by pods, and whose failure refuses the request. */
  readonly webhooks: readonly Webhook[];
  readonly namespaceLabels: ReadonlyMap<string, Labels>;
}

export interface Webhook {
  /** Its configuration's name. */
  readonly name: string;
  /** As namespace/name. */
  readonly service: string;
  /** The ready pods behind it, as namespace/name. */
  readonly servedBy: readonly string[];
  readonly rules: readonly V1RuleWithOperations[];
  readonly namespaceSelector: V1LabelSelector;
  readonly objectSelector: V1LabelSelector;
  /** It has matchConditions, which only an API server can evaluate. */
  readonly hasConditions: boolean;
}

export type ApiUse =
  | { readonly by: "request"; readonly apiVersion: string; readonly resource: string; readonly removedIn: string }
  | {
      readonly by: "writer";
      readonly apiVersion: string;
      readonly kind: string;
      readonly object: string;
      readonly manager: string;
    };

export interface HelmRelease {
  /** As namespace/name. */
  readonly name: string;
  /** The chart's `kubeVersion`. */
  readonly supports: string | undefined;
  /** The objects of its stored manifest that have one of the API versions asked about. */
  readonly objects: readonly { readonly apiVersion: string; readonly kind: string }[];
}

export interface SizeOffer {
  readonly name: string;
  readonly family: string;
  readonly cores: number;
  readonly memory: number;
  /** As a Node's label has it. */
  readonly architecture: string;
  /** Azure's reason, if this subscription may not use it in the region. */
  readonly restriction: string | undefined;
  /** The zones in which this subscription may use it. */
  readonly zones: readonly string[];
}

export interface Quota {
  /** A family, or "cores" for the region. */
  readonly name: string;
  readonly free: number;
}

export interface PeerInventory extends Found<{ readonly peering: string; readonly ranges: readonly string[] }> {
  /** The remote vnet's id, by the name of each peering that exists. */
  readonly linked: Readonly<Record<string, string>>;
}
