import { getClientConfigOutput } from "@pulumi/azure-native/authorization";
import * as pulumi from "@pulumi/pulumi";
import { type CloudName, cloudNamed, CLOUDS } from "../model/azure/clouds";
import {
  groupOf,
  isIdOfKind,
  keyOfExisting,
  existingIdRule,
  type ExistingKind,
} from "../model/azure/existing-resources";
import type { Declaration } from "../model/config/parse";
import type { ClusterSpec } from "../model/spec/cluster-spec";
import { resourceGroupNameOf } from "../model/spec/names";
import { type HookTarget, SIGN_IN_KEYS } from "../model/stored/hook-protocol";
import { quote } from "../model/util/finding";
import { refuse } from "./refuse";
import { fullStackName } from "./stored";

/** The spec, once each id that is another resource's output is known. */
export function withKnownIds({ spec, ids }: Declaration): pulumi.Output<ClusterSpec> {
  return pulumi.output(ids as Record<string, pulumi.Input<string>>).apply(async (known) => {
    const entries = Object.entries(known) as [ExistingKind, string][];
    for (const [kind, id] of entries)
      if (!isIdOfKind(kind, id))
        return refuse(`invalid-value: ${keyOfExisting(kind)} is ${quote(id)}, but ${existingIdRule(kind)}`);
    return spec.lent
      ? { ...spec, lent: Object.fromEntries(entries.map(([kind, id]) => [kind, id.toLowerCase()])) }
      : spec;
  }) as pulumi.Output<ClusterSpec>;
}

export function configuredCloud(): CloudName {
  const config = new pulumi.Config("azure-native");
  const { ARM_ENVIRONMENT, AZURE_ENVIRONMENT, ARM_METADATA_HOSTNAME } = process.env;
  const typed =
    config.get("metadataHost") ||
    ARM_METADATA_HOSTNAME ||
    config.get("environment") ||
    ARM_ENVIRONMENT ||
    AZURE_ENVIRONMENT ||
    "public";
  const byHost = Object.entries(CLOUDS).find(([, { resourceManager }]) =>
    resourceManager.endsWith(`/${typed.replace(/^.*\/\/|\/$/g, "")}`),
  );
  const cloud = cloudNamed(byHost?.[0] ?? typed);
  if (cloud) return cloud;
  throw new pulumi.RunError(
    `invalid-value: The provider's cloud is ${quote(typed)}, but Baton knows ` +
      `${Object.keys(CLOUDS).join(", ")}. Set azure-native:environment to one of those.`,
  );
}

/** How hooks find the cluster, and sign in. */
export function targetOf(spec: pulumi.Output<ClusterSpec>, parent: pulumi.Resource): pulumi.Output<HookTarget> {
  const config = new pulumi.Config("azure-native");
  const hasSignInKeys = SIGN_IN_KEYS.some((key) => `azure-native:${key}` in pulumi.runtime.allConfig());
  const signIn = {
    tenantId: config.get("tenantId"),
    clientId: config.get("clientId"),
    ...(hasSignInKeys && { configOf: fullStackName() }),
  };
  const cloud = configuredCloud();
  return pulumi
    .all([getClientConfigOutput({ parent }).subscriptionId, spec])
    .apply(([subscriptionId, { clusterName, lent: existing }]) => ({
      subscriptionId,
      resourceGroupName: existing?.resourceGroupId
        ? groupOf(existing.resourceGroupId)
        : resourceGroupNameOf(clusterName),
      clusterName,
      stack: pulumi.getStack(),
      signIn,
      cloud,
      ...(existing?.resourceGroupId && { isGroupLent: true as const }),
      ...(existing?.containerId && { containerId: existing.containerId }),
    }));
}
