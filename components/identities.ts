import { RoleAssignment, RoleDefinition } from "@pulumi/azure-native/authorization";
import { UserAssignedIdentity } from "@pulumi/azure-native/managedidentity";
import * as pulumi from "@pulumi/pulumi";
import { nameOf, parentResourceOf } from "../model/azure/existing-resources";
import { roleIdAt, subscriptionScopeOf } from "../model/azure/roles";
import { type ClusterSpec, existingIdsOf, ownName } from "../model/spec/cluster-spec";
import { roleActionsOf } from "../model/spec/control-plane-role";
import { existingPart, type FoundationContext } from "./foundation-context";

/**
 * The old role goes at the end of an update that succeeds, so the identity is never without one. The cluster's `protect`
 * would forbid that replacement.
 */
const REPLACEABLE = { deleteBeforeReplace: false, protect: false };

export interface Identity {
  readonly id: pulumi.Output<string>;
  readonly tenantId: pulumi.Output<string>;
  readonly clientId: pulumi.Output<string>;
  readonly principalId: pulumi.Output<string>;
}

export interface Identities {
  /** The Azure addons sign in with this identity. */
  readonly controlPlane: Identity;
  /** Workers have no identity, unless the user brings one for image pulls. */
  readonly kubelet: Identity | undefined;
  readonly resources: readonly pulumi.Resource[];
}

/**
 * Existing identities get no component. Nothing can depend on an empty component, so a refused destroy would drop it
 * from the state.
 */
export function declareIdentities(
  name: string,
  context: FoundationContext,
  opts: pulumi.ComponentResourceOptions,
): Identities {
  const existing = (key: "controlPlaneIdentity" | "kubeletIdentity"): Identity | undefined => {
    if (!existingIdsOf(context.spec)[`${key}Id`]) return undefined;
    const { tenantId, clientId, principalId } = existingPart(context, key);
    return { id: existingPart(context, `${key}Id`), tenantId, clientId, principalId };
  };
  const [controlPlane, kubelet] = [existing("controlPlaneIdentity"), existing("kubeletIdentity")];
  if (controlPlane) return { controlPlane, kubelet, resources: [] };
  const own = new OwnIdentity(name, context, opts);
  return { controlPlane: own.identity, kubelet, resources: [own] };
}

class OwnIdentity extends pulumi.ComponentResource {
  readonly identity: Identity;

  constructor(name: string, context: FoundationContext, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Identities", name, {}, opts);
    this.identity = this.declare(`${name}-masters`, context);
    this.registerOutputs();
  }

  private declare(name: string, context: FoundationContext): Identity {
    const { spec, resourceDefaults, resourceGroupId } = context;
    const identity = new UserAssignedIdentity(
      name,
      { ...resourceDefaults, resourceName: ownName(spec, "identity") },
      { parent: this },
    );
    const subscription = resourceGroupId.apply(subscriptionScopeOf);
    const guid = existingIdsOf(spec).controlPlaneRoleId
      ? existingPart(context, "controlPlaneRoleId").apply((id = "") => nameOf(id))
      : this.defineRole(name, spec, subscription, identity).name;
    const grant = (suffix: string, scope: pulumi.Output<string>): RoleAssignment =>
      new RoleAssignment(
        name + suffix,
        {
          scope,
          roleDefinitionId: pulumi.all([subscription, guid]).apply((parts) => roleIdAt(...parts)),
          principalId: identity.principalId,
          // This skips a lookup in Azure that fails for an identity created seconds ago.
          principalType: "ServicePrincipal",
        },
        { parent: this, ...REPLACEABLE, replaceOnChanges: ["roleDefinitionId"] },
      );
    grant("", resourceGroupId);
    if (existingIdsOf(spec).subnetId) {
      // The subnet is not enough: a Service's backend pool lists addresses, and so has to join the vnet.
      grant("-vnet", existingPart(context, "subnetId").apply(parentResourceOf));
      if (spec.networkPlugin === "kubenet")
        grant(
          "-routes",
          existingPart(context, "subnet").apply(({ routeTableId = "" }) => routeTableId),
        );
    }
    return identity;
  }

  /**
   * It is defined at the subscription, because the provider reads and deletes a role there wherever it was defined. It
   * outlives a resource group that is deleted by hand, so it is named after the principal, which no later cluster has.
   */
  private defineRole(
    name: string,
    spec: ClusterSpec,
    subscription: pulumi.Output<string>,
    { principalId }: UserAssignedIdentity,
  ): RoleDefinition {
    const args = {
      scope: subscription,
      roleDefinitionId: principalId,
      roleName: pulumi.interpolate`Baton control plane ${spec.clusterName} ${principalId}`,
      roleType: "CustomRole",
      description: "What the cloud controller manager, the disk driver and the autoscaler of one cluster call.",
      permissions: [{ actions: roleActionsOf(spec), notActions: [], dataActions: [], notDataActions: [] }],
      assignableScopes: [subscription],
    };
    return new RoleDefinition(name, args, { parent: this, ...REPLACEABLE });
  }
}
