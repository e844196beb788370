// What a preview reads from the cluster and from Azure beyond the observation. It holds no secret.
import type { V1LabelSelector, V1RuleWithOperations } from "@kubernetes/client-node";
import type { ExistingFacts } from "../azure/existing-resources";
import type { PodFacts, Resources } from "../cluster/pod";
import type { Labels } from "../cluster/selectors";
import type { Taint } from "../spec/cluster-spec";
import type { ControlPlaneRoles, RequiredRole } from "../spec/required-roles";
import type { Standing } from "../stored/workload-baseline";
import type { Checkout } from "../update/applied-commit";
import type { Budget, ControllerFacts, Surroundings } from "../workloads/surroundings";
import type { Answered } from "./admission";
import type { AddonInventory } from "./addon-edits";
import type { CheckedDownload } from "./downloads";
import type { ConfigMapDocument } from "./edits/config-maps";
import type { NodeWriters } from "./edits/nodes";
import type { MirrorPod } from "./edits/static-pods";
import type { AddressRule } from "./network-policies";

export interface Inventory {
  readonly workloads: WorkloadInventory;
  /** How the workloads stood before an unfinished roll. Empty if there is none. */
  readonly baseline: readonly Standing[];
  readonly webhooks: WebhookInventory;
  /** The dry runs that some policy could have refused. */
  readonly admission: readonly Answered[];
  readonly addressRules: readonly AddressRule[];
  /** The network policies. Empty once the Service of CoreDNS has left its former port. */
  readonly policiesBeforeDnsMove: readonly PolicyPorts[];
  readonly controlPlane: ControlPlaneInventory;
  readonly addons: AddonInventory;
  readonly apiUses: Found<ApiUse>;
  readonly releases: Found<HelmRelease>;
  /** The sizes of the region that the cluster has or wants. */
  readonly sizes: readonly SizeOffer[];
  readonly quotas: readonly Quota[];
  readonly images: Found<ImageOffer>;
  readonly downloads: Found<CheckedDownload>;
  /** By the id of a pool's own subnet. The cluster's subnet has the empty name. */
  readonly freeAddresses: Readonly<Record<string, number>>;
  readonly peers: PeerInventory;
  readonly existing: ExistingFacts;
  readonly rights: Found<RequiredRole & { readonly isHeld: boolean }>;
  readonly roles: ControlPlaneRoles;
  /** What the runner needs to change those roles as this update does. */
  readonly rightsToGrant: Inventory["rights"];
  readonly checkout: Checkout;
  /** This computer's addresses, and the ranges of the cluster's vnet and its peers. */
  readonly runner: { readonly addresses: readonly string[]; readonly nearRanges: readonly string[] };
}

/** The items that could be read, and a description of those that could not. */
export interface Found<T> {
  readonly items: readonly T[];
  readonly gaps: readonly string[];
}

export interface WorkloadInventory extends Surroundings {
  readonly nodes: readonly NodeDetails[];
  readonly pods: readonly PodFacts[];
  readonly budgets: readonly Budget[];
  /** By namespace/name. */
  readonly deployments: ReadonlyMap<string, ControllerFacts>;
}

export interface NodeDetails {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
  readonly writers: NodeWriters;
}

/** A flag in it may be secret. It stays in the hook's process, and findings leave such a value out. */
export interface ControlPlaneInventory {
  readonly mirrorPods: readonly MirrorPod[];
  readonly configMaps: readonly ConfigMapDocument[];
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

export interface PolicyPorts {
  readonly kind: string;
  /** As namespace/name, or as name. */
  readonly name: string;
  /** Those that it gives by number. */
  readonly ports: readonly number[];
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

export interface ImageOffer {
  readonly image: string;
  readonly isOffered: boolean;
  /** Azure is asked only if the image's name does not say. */
  readonly architecture?: string;
  /** For a marketplace image that is not offered, the versions that are. */
  readonly versions?: readonly string[];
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
