import { getClientConfigOutput } from "@pulumi/azure-native/authorization";
import * as pulumi from "@pulumi/pulumi";
import { groupOf } from "../model/azure/existing-resources";
import { type ClusterSpec, existingIdsOf } from "../model/spec/cluster-spec";
import { resourceGroupNameOf } from "../model/spec/names";
import { isNotKnown, NOT_KNOWN } from "../model/util/not-known";
import { type HookTarget, SIGN_IN_KEYS, type SignInSettings, stackNameOf } from "../model/stored/hook-protocol";
import { providerAmong, valueOf } from "./outputs";
import { providersCloud, providersSettings } from "./sign-in";
import { fullStackName } from "./stored";

export function subscriptionOf(opts: pulumi.ComponentResourceOptions): pulumi.Output<string> {
  return getClientConfigOutput({ provider: providerAmong(opts, "azure-native") }).subscriptionId;
}

/** How hooks find the cluster, and sign in. `opts` are the cluster's own, or name it as the parent. */
export function targetOf(
  spec: ClusterSpec,
  subscription: pulumi.Output<string>,
  opts: pulumi.ComponentResourceOptions,
): pulumi.Output<HookTarget> {
  const provider = providerAmong(opts, "azure-native");
  const { resourceGroupId: groupId, containerId } = existingIdsOf(spec);
  const lentGroup = groupId && (isNotKnown(groupId) ? NOT_KNOWN : groupOf(groupId));
  return pulumi
    .all([subscription, signInWith(provider), providersCloud(provider)])
    .apply(([subscriptionId, signIn, cloud]) => ({
      subscriptionId,
      resourceGroupName: lentGroup ?? resourceGroupNameOf(spec.clusterName),
      clusterName: spec.clusterName,
      stack: stackNameOf(fullStackName()),
      signIn,
      cloud,
      ...(lentGroup && { isGroupLent: true as const }),
      ...(containerId && { containerId }),
    }));
}

async function signInWith(provider: pulumi.ProviderResource | undefined): Promise<SignInSettings> {
  const settings = await providersSettings(provider);
  const { tenantId, clientId } = settings;
  const hasSignInKeys = SIGN_IN_KEYS.some((key) => settings[key] !== undefined);
  if (!provider) return { tenantId, clientId, ...(hasSignInKeys && { configOf: fullStackName() }) };
  // A provider of the program's own keeps even its client id secret.
  return hasSignInKeys || tenantId || clientId
    ? { configOf: fullStackName(), provider: await valueOf(provider.urn) }
    : {};
}
