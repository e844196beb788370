// A dry run of creating a pod or a Node, and what it can find.
import type { StaticPod } from "../kubernetes/static-pods";
import type { PodFacts } from "../cluster/pod";
import type { Labels } from "../cluster/selectors";
import type { Taint } from "../spec/cluster-spec";

export type DryRun = PodDryRun | NodeDryRun;

interface Purpose {
  readonly what: string;
  /** Without it a new node is of no use, or the cluster has no DNS. */
  readonly isEssential: boolean;
}

export interface PodDryRun extends Purpose {
  /** A pod like the one that will be created. Absent if there is none to go by. */
  readonly pod: PodFacts | undefined;
  /** That of its first container, where the update changes it. */
  readonly image?: string;
  readonly staticPod?: StaticPod;
  /** The group whose new machine needs it while the old pod still counts against a quota. */
  readonly surgesIn?: string;
  /** It is for a machine that is only added or repaired, so that a refusal takes away nothing that runs. */
  readonly isAddition?: boolean;
}

export interface NodeDryRun extends Purpose {
  readonly node: {
    readonly name: string;
    readonly labels: Labels;
    readonly taints: readonly Taint[];
    readonly kubeletVersion: string;
  };
}

export interface Refusal {
  readonly kind: "policy" | "mutating-policy" | "webhook" | "pod-security" | "quota" | "limit-range";
  /** Of the policy, the webhook's configuration or the namespace, or else namespace/name. */
  readonly name: string;
  /** The policy's binding, the webhook in its configuration, or the Pod Security level. */
  readonly part?: string;
  readonly message: string;
}

/** With neither a refusal nor a failure, it was admitted. */
export interface Answer {
  readonly refusal?: Refusal;
  /** Why the dry run shows nothing. */
  readonly failure?: string;
  /** The configuration of the webhook that could not be called. */
  readonly silentWebhook?: string;
}

export type Answered = DryRun & Answer;
