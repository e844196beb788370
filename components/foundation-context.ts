import type * as pulumi from "@pulumi/pulumi";
import type { ExistingFacts, ExistingIds } from "../model/azure/existing-resources";
import type { ClusterSpec, Tags } from "../model/spec/cluster-spec";

export interface Names {
  /** The component's. */
  readonly name: string;
  /** For hooks, and for resources outside the component. Two components of one name may have different parents. */
  readonly outerName: string;
}

/** What every Azure resource of a cluster is given. */
export interface ResourceDefaults {
  readonly resourceGroupName: pulumi.Output<string>;
  readonly location: string;
  readonly tags: Tags;
}

/** What the network and the identities are built on. */
export interface FoundationContext {
  /** A repair keeps the ids of the last update, so read them from `existing`. */
  readonly spec: ClusterSpec;
  readonly resourceDefaults: ResourceDefaults;
  readonly resourceGroupId: pulumi.Output<string>;
  readonly existing: pulumi.Output<ExistingIds & ExistingFacts>;
}

/** Reads the id or facts of an existing resource. The caller must have checked that the spec names that resource. */
export function existingPart<Key extends keyof (ExistingIds & ExistingFacts)>(
  { existing }: Pick<FoundationContext, "existing">,
  key: Key,
): pulumi.Output<NonNullable<(ExistingIds & ExistingFacts)[Key]>> {
  return existing.apply((parts) => parts[key]) as never;
}
