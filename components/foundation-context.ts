import type * as pulumi from "@pulumi/pulumi";
import type { LentFacts, LentIds } from "../model/azure/existing-resources";
import type { ClusterSpec, Tags } from "../model/spec/cluster-spec";

/** What every Azure resource of a cluster is given. */
export interface Placement {
  readonly resourceGroupName: pulumi.Output<string>;
  readonly location: string;
  readonly tags: Tags;
}

/** What the network and the identities are built on. */
export interface Site {
  /** Its ids say only what is lent: another resource's output is not in it. */
  readonly spec: ClusterSpec;
  readonly placement: Placement;
  readonly resourceGroupId: pulumi.Output<string>;
  readonly lent: pulumi.Output<LentIds & LentFacts>;
}

/** One of the things that `spec.lent` says are there. */
export function lentPart<Key extends keyof (LentIds & LentFacts)>(
  { lent }: Pick<Site, "lent">,
  key: Key,
): pulumi.Output<NonNullable<(LentIds & LentFacts)[Key]>> {
  return lent.apply((parts) => parts[key]) as never;
}
