import type * as pulumi from "@pulumi/pulumi";
import type { ExistingFacts, ExistingIds } from "../model/azure/existing-resources";
import type { ClusterSpec, Tags } from "../model/spec/cluster-spec";

/** What every Azure resource of a cluster is given. */
export interface ResourceDefaults {
  readonly resourceGroupName: pulumi.Output<string>;
  readonly location: string;
  readonly tags: Tags;
}

/** What the network and the identities are built on. */
export interface FoundationContext {
  /** An id that is another resource's output is only a placeholder here. Read the ids from `existing`. */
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
