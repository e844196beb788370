import type { ClusterSpec } from "../spec/cluster-spec";
import { applyWaivers } from "../spec/waivers";
import { error, type Finding, quote } from "../util/finding";
import { peeringReplaced } from "./peerings";

const REMEDY =
  "Leave out --replace, undo the transform, or give a renamed component its old name as an alias. " +
  "If it was deleted outside Pulumi, run pulumi refresh first.";

/**
 * The name in messages of each type in the foundation. Security rules and role assignments are left out, because they
 * can safely be created again.
 */
const PARTS: Readonly<Record<string, string>> = {
  "azure-native:resources:ResourceGroup": "resource group",
  "azure-native:network:VirtualNetwork": "vnet",
  "azure-native:network:Subnet": "subnet",
  "azure-native:network:NetworkSecurityGroup": "network security group",
  "azure-native:network:RouteTable": "route table",
  "azure-native:network:NatGateway": "NAT gateway",
  "azure-native:network:PublicIPAddress": "public IP address",
  "azure-native:network:LoadBalancer": "load balancer",
  "azure-native:managedidentity:UserAssignedIdentity": "identity",
  "azure-native:storage:StorageAccount": "storage account",
  "azure-native:storage:BlobContainer": "blob container",
};

/** The refusal for a part of the foundation that the engine plans to create again. */
export function replacementOf(part: string): Finding {
  return error(
    "foundation-replaced",
    "",
    `This update would replace the cluster's ${part}, and the cluster would be lost. ${REMEDY}`,
  );
}

/**
 * For a stack that does not hold the cluster that its name leads to. `owner` is the stack that last updated that
 * cluster. Two backends can each have a stack of one full name, so only a difference proves anything.
 */
export function clusterOfAnotherState(
  clusterName: string,
  stack: string | undefined,
  owner: string | undefined,
): { cause: string; remedy: string } {
  const taken = `baton:clusterName is ${quote(clusterName)} (by default, the stack's name), but that cluster exists already`;
  const rename = "baton:clusterName to a name of this stack's own";
  if (stack && owner && stack !== owner)
    return { cause: `${taken}, and belongs to the stack ${owner}. This is ${stack}.`, remedy: `Set ${rename}` };
  return {
    cause: `${taken}, and this stack's state does not hold its keys.`,
    remedy:
      `If another project or backend has a stack that manages it, set ${rename}, and never import that stack's ` +
      "state. Only if this stack built it and has lost its state, run baton adopt",
  };
}

export function replacementOfType(type: string): Finding | undefined {
  const part = PARTS[type];
  return part === undefined ? undefined : replacementOf(part);
}

export const REPLACEMENT_OF_ISSUER = error(
  "foundation-replaced",
  "baton:workloadIdentity.enabled",
  `This update would replace the storage of the issuer's documents, and pods could not sign in to Azure. ${REMEDY}`,
);

/** Undefined if a waiver allows it. */
export function replacementOfPeering(name: string, spec: ClusterSpec, now: number): Finding | undefined {
  const message = `This update would replace the peering ${name}, which would interrupt its traffic. ${REMEDY}`;
  const finding = { ...error(peeringReplaced.name, `baton:network.peerings.${name}`, message), target: name };
  return applyWaivers([finding], spec, now).findings[0];
}
