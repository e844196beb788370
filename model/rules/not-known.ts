// The rules that a preview leaves out, because it does not know a value that they need. The update applies them all.
import type { ClusterSpec } from "../spec/cluster-spec";
import { someOf, words } from "../util/text";

const OF_ROLES = "missing-role control-plane-role broad-role";
const OF_ADDRESSES = "subnet-setup pool-subnet subnet-addresses endpoint-route pinned-address";
const OF_RELEASES = "etcd-version containerd-version cloud-provider-version download-unavailable";
const OF_OFFERS = "quota size-unavailable image-unavailable nowhere-to-go no-longer-fits";

/** The rules that need each key, by the name of the key or of one around it. */
export const RULES_NEEDING: Readonly<Record<string, string>> = {
  "kubernetesVersion emulatedVersion upgradePath": `${OF_RELEASES} version-skew unfinished-upgrade unknown-minor
    removed-setting addon-support master-count restore-version end-of-life removed-api addon-version
    allowed-versions patch-bumps-only`,
  "componentVersions nodeProfile": `${OF_RELEASES} node-profile`,
  location: OF_OFFERS,
  vmSize: `${OF_OFFERS} image-architecture download-unavailable`,
  nodeImage: "floating-image image-unavailable image-architecture",
  availabilityZones: "size-unavailable nowhere-to-go zone-quorum",
  "count minCount maxCount maxSurge": "address-capacity quota subnet-addresses nowhere-to-go largest-surge",
  "nodeLabels nodeTaints":
    "nowhere-to-go no-longer-fits node-edited node-edit-lost admission-policy workload-admission",
  subnetId: `${OF_ADDRESSES} ${OF_ROLES}`,
  resourceGroupId: `${OF_ROLES} peer-overlap pool-subnet endpoint-route`,
  identity: OF_ROLES,
  containerId: "missing-role",
  authorizedIpRanges: "open-endpoint locked-out",
  privateIpAddress: "private-address subnet-setup endpoint-route pinned-address",
  "addressPrefix podCidr serviceCidr": `${OF_ADDRESSES} address-overlap address-capacity private-address peer-overlap`,
  entraId: "access-removed control-plane-edited control-plane-edit-lost",
  "apiServerArgs controllerManagerArgs schedulerArgs etcdArgs": `removed-setting missing-file unusable-setting
    control-plane-edited control-plane-edit-lost`,
  etcdArgs: "etcd-quota etcd-size",
  kubeletConfig: "removed-setting size-unavailable",
  "fileMirror registryMirrors": "download-unavailable",
  noProxy: "pool-subnet",
  "intervalInMinutes retentionInDays": "safeguard-removed",
  keyRotation: "key-reused foreign-node",
  kubernetesVersions: "addon-support",
};

/** The names in these are the user's own, and may be any of those above. */
const FREE_NAMES =
  /(?<=\b(tags|nodeLabels|nodeAnnotations|files|sysctls|azureOverrides|\w+Args))[.[].*|(?<=:(nodePools|addons))\.[^.]+/g;

/** Undefined if the rule can run. */
export function whyLeftOut(rule: string, { unknownKeys = [] }: ClusterSpec): string | undefined {
  if (unknownKeys.length === 0) return undefined;
  const needed = Object.entries(RULES_NEEDING).flatMap(([names, rules]) =>
    words(rules).includes(rule) ? words(names) : [],
  );
  const keys = unknownKeys.filter((key) =>
    key
      .replace(FREE_NAMES, "")
      .split(/[:.[]/)
      .some((name) => needed.includes(name)),
  );
  return keys.length > 0 ? `it needs ${someOf(keys)}, which only the update will know` : undefined;
}
