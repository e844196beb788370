import type * as pulumi from "@pulumi/pulumi";
import type { Tags } from "../model/spec";

/** What every Azure resource of a cluster is given. */
export interface Placement {
  readonly resourceGroupName: pulumi.Output<string>;
  readonly location: string;
  readonly tags: Tags;
}
