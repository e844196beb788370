import { RoleAssignment } from "@pulumi/azure-native/authorization";
import { UserAssignedIdentity } from "@pulumi/azure-native/managedidentity";
import * as pulumi from "@pulumi/pulumi";
import type { Placement } from "./placement";

const CONTRIBUTOR = "b24988ac-6180-42a0-ab88-20f7382dd24c";

export interface IdentitiesArgs {
  readonly placement: Placement;
  readonly resourceGroupId: pulumi.Output<string>;
  readonly subscriptionId: pulumi.Output<string>;
}

/** The masters' identity, with which the cloud provider signs in. Workers have none. */
export class Identities extends pulumi.ComponentResource {
  readonly controlPlane: UserAssignedIdentity;

  constructor(
    name: string,
    { placement, resourceGroupId, subscriptionId }: IdentitiesArgs,
    opts: pulumi.ComponentResourceOptions,
  ) {
    super("baton:index:Identities", name, {}, opts);
    this.controlPlane = new UserAssignedIdentity(
      `${name}-masters`,
      { ...placement, resourceName: "masters" },
      { parent: this },
    );
    new RoleAssignment(
      `${name}-masters`,
      {
        scope: resourceGroupId,
        roleDefinitionId: pulumi.interpolate`/subscriptions/${subscriptionId}/providers/Microsoft.Authorization/roleDefinitions/${CONTRIBUTOR}`,
        principalId: this.controlPlane.principalId,
        // Spares Azure a look-up that fails for an identity made seconds ago.
        principalType: "ServicePrincipal",
      },
      { parent: this },
    );
    this.registerOutputs();
  }
}
