import { error, type Finding, quote } from "../finding";
import type { ClusterSpec } from "../spec";

export type FixedValues = Readonly<Record<string, string>>;

/** The keys that no later update may change, because the network or the whole cluster would be replaced. */
export function fixedValuesOf(spec: ClusterSpec, subscriptionId: string): FixedValues {
  return {
    "azure-native:subscriptionId": subscriptionId.toLowerCase(),
    "azure-native:location": spec.location,
    "baton:clusterName": spec.clusterName,
    "baton:network.addressPrefix": spec.network.addressPrefix,
    "baton:network.podCidr": spec.network.podCidr,
    "baton:network.serviceCidr": spec.network.serviceCidr,
    "baton:apiServer.access": spec.privateIpAddress ? "private" : "public",
    ...(spec.privateIpAddress && { "baton:apiServer.privateIpAddress": spec.privateIpAddress }),
  };
}

const BEFORE_THE_KEY_EXISTED: FixedValues = { "baton:apiServer.access": "public" };

export function changesToFixedKeys(first: FixedValues, now: FixedValues): Finding[] {
  return Object.entries({ ...BEFORE_THE_KEY_EXISTED, ...first })
    .filter(([path, value]) => path in now && now[path] !== value)
    .map(([path, value]) =>
      error(
        "fixed-key",
        path,
        `${path} is ${quote(now[path])}, but the cluster was made with ${quote(value)}, and that cannot change. ` +
          "Set it back, or build the new cluster in a stack of its own.",
      ),
    );
}
