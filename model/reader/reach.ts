// What a reader cannot see, and so which rules `baton check --live` leaves to the update.
import type { Inventory } from "../impact/inventory";
import { LIVE_RULES } from "../rules";
import { etcdVersion, quorum } from "../rules/control-plane";
import { etcdAlarm, etcdQuota, etcdSize } from "../rules/etcd";
import { foreignNode, keyReused } from "../rules/key-rotation";
import { controlPlaneEdited, controlPlaneEditLost, nodeEdited, nodeEditLost } from "../rules/machine-edits";
import { certificateExpiry, paused } from "../rules/operations";
import type { RuleHeading } from "../rules/rule";
import { accessRemoved, safeguardRemoved } from "../rules/safeguards";
import { unfinishedUpgrade, versionSkew } from "../rules/skew";
import type { ClusterSpec, DownloadsSpec } from "../spec/cluster-spec";
import type { Change } from "../update/machine-changes";
import { canonicalJson } from "../util/text";

export type Reasons<Key extends string> = Readonly<Partial<Record<Key, string>>>;

const NO_BLOB = "a reader cannot open the cluster's blobs";
const NO_ETCD = "a reader cannot reach etcd";

const PARTS: Reasons<keyof Inventory> = {
  admission: "a dry run is a write",
  addons: "only the program knows the addons' objects",
  releases: "Helm keeps its releases in Secrets",
  rights: "it judges the identity that runs the update",
  rightsToGrant: "it judges the identity that runs the update",
  runner: "it judges the computer that runs the update",
  checkout: "it judges the checkout that runs the update",
};

/** Why each part of the inventory is not read for this change. */
export function partsOutOfReach({ spec, record }: Change): Reasons<keyof Inventory> {
  const mirrorsOf = ({ fileMirror, registryMirrors }: DownloadsSpec = {}): string =>
    canonicalJson({ fileMirror, registryMirrors });
  // Otherwise a pull request could send requests from inside the vnet to a host of its choice.
  const hasNewMirrors = ![undefined, record?.run?.plan.spec.downloads]
    .map(mirrorsOf)
    .includes(mirrorsOf(spec.downloads));
  return {
    ...PARTS,
    ...(hasNewMirrors && { downloads: "a review asks no mirror until an update has used it" }),
    // An update that has finished leaves no baseline.
    ...(record && record.run?.stage !== "settled" && { baseline: NO_BLOB }),
  };
}

/** Why each of these rules never runs, by its name. A rule that can do without a part still judges the others. */
export const RULES_OUT_OF_REACH: Reasons<string> = {
  ...because(NO_ETCD, [quorum, etcdAlarm, etcdQuota, etcdSize]),
  ...because(NO_BLOB, [paused]),
  ...because("a reader cannot reach each control plane node", [certificateExpiry]),
  ...Object.fromEntries(
    LIVE_RULES.flatMap(({ name, needs, ifUnread }) =>
      needs.flatMap((part) => (PARTS[part] && !ifUnread?.[part] ? [[name, PARTS[part]]] : [])),
    ),
  ),
};

export function rulesOutOfReach({ record, destination }: Change): Reasons<string> {
  if (!record || record.run) return RULES_OUT_OF_REACH;
  return {
    ...RULES_OUT_OF_REACH,
    ...because("the last update's settings are not known", needingLastSpec(destination)),
  };
}

// No stages can be worked out without that spec, so a rule that a stage would satisfy could refuse wrongly.
function needingLastSpec({ upgradePath }: ClusterSpec): RuleHeading[] {
  return [
    ...[controlPlaneEdited, controlPlaneEditLost, nodeEdited, nodeEditLost, accessRemoved, safeguardRemoved],
    ...[keyReused, foreignNode, unfinishedUpgrade, etcdVersion, ...(upgradePath ? [versionSkew] : [])],
  ];
}

function because(reason: string, rules: readonly RuleHeading[]): Reasons<string> {
  return Object.fromEntries(rules.map(({ name }) => [name, reason]));
}
