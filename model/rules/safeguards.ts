// Rules on edits that replace no machine, or seem harmless, and yet take away a way in or a way back.
import { holdsPublicAddress, liesWithin } from "../azure/ranges";
import type { ClusterSpec, MachineSpec } from "../spec/cluster-spec";
import { auditPolicyOf, machineGroupsOf, poolPath } from "../spec/cluster-spec";
import { finalizedSpecOf } from "../stored/record";
import type { Change } from "../update/machine-changes";
import { counted } from "../util/text";
import { type LiveRule, type Verdict, violationBy } from "./rule";

const RANGES = "baton:apiServer.authorizedIpRanges";
const EVERYONE = "0.0.0.0/0";

/** Each key that loses something, with the rest of a sentence that starts with that key. */
type Losses = [key: string, words: string | false | undefined][];

function admittedBy({ authorizedIpRanges }: ClusterSpec): readonly string[] {
  return authorizedIpRanges.length > 0 ? authorizedIpRanges : [EVERYONE];
}

function rangesLost(before: ClusterSpec | undefined, after: ClusterSpec): string[] {
  return before ? admittedBy(before).filter((range) => !liesWithin(range, admittedBy(after))) : [];
}

export const lockedOut: LiveRule<"runner"> = {
  name: "locked-out",
  description: "The API server endpoint still admits the computer that runs the update.",
  severity: "error",
  needs: ["runner"],
  // An unfinished update has already applied its ranges.
  applies: ({ spec, record }) => rangesLost(record?.run?.plan.spec, spec).length > 0,
  check: ({ spec }, { runner: { addresses, nearRanges } }) => {
    const isIn = (ranges: readonly string[]) => (address: string) => liesWithin(`${address}/32`, ranges);
    const own = addresses.filter((address) => holdsPublicAddress(`${address}/32`));
    const admitted = own.find(isIn(spec.authorizedIpRanges));
    if (admitted) return { summary: `from ${admitted}`, violations: [] };
    const hasPublicRange = spec.authorizedIpRanges.some(holdsPublicAddress);
    // In the cluster's vnet it may go out through the NAT gateway, whose address is always admitted.
    const isNear = addresses.some(isIn(nearRanges));
    if (isNear || (own.length === 0 && hasPublicRange))
      return { summary: "", violations: [], gaps: ["this computer is behind NAT, so its public address is not known"] };
    const because = hasPublicRange
      ? `that leaves out this computer, ${own.join(", ")}`
      : "those are private ranges, and a public endpoint sees only public addresses";
    const message =
      `${RANGES} is ${JSON.stringify(spec.authorizedIpRanges)}, but ${because}. The update would be locked out ` +
      "of the API server, and so would the one that undoes it. Add this computer's public address.";
    return { summary: "", violations: [violationBy("runner", message, RANGES)] };
  },
};

function accessLost(before: ClusterSpec, after: ClusterSpec): Losses {
  const gone = (old: readonly string[] = [], now: readonly string[] = []): string =>
    old.filter((item) => !now.includes(item)).join(", ");
  const ranges = rangesLost(before, after).join(", ");
  const names = gone(before.controlPlane.extraNames, after.controlPlane.extraNames);
  const admins = gone(before.entraId?.adminGroupObjectIds, after.entraId?.adminGroupObjectIds);
  const signInOf = ({ entraId }: ClusterSpec): string => `${entraId?.tenantId} ${entraId?.clientId}`;
  return [
    [
      RANGES,
      ranges &&
        `no longer admits ${ranges === EVERYONE ? "everyone" : `all of ${ranges}`}. If this computer or your ` +
          "pipeline is outside the new ranges, it is locked out of the API server, and cannot undo this. Check that " +
          "their public addresses are listed.",
    ],
    [
      "baton:apiServer.extraNames",
      names && `loses ${names}, so clients that use such a name will reject the certificate. Move them first.`,
    ],
    [
      "baton:entraId",
      before.entraId &&
        signInOf(before) !== signInOf(after) &&
        `${after.entraId ? "names another tenant or app" : "is removed"}, so the kubeconfigs that people sign in with stop working. Give them new ones.`,
    ],
    [
      "baton:entraId.adminGroupObjectIds",
      admins && `loses ${admins}, whose members are then no longer cluster admins. Check that someone still is.`,
    ],
    [
      "baton:workloadIdentity.enabled",
      before.workloadIdentity &&
        !after.workloadIdentity &&
        "is turned off, so pods can no longer sign in to Azure, and anyone may take the issuer's address. Delete the " +
          "federated credentials that name it first.",
    ],
    [
      "baton:identity.kubeletIdentityId",
      before.lent?.kubeletIdentityId &&
        !after.lent?.kubeletIdentityId &&
        "is removed, so new workers cannot pull from the registries that admit it. Give pods another way to pull first.",
    ],
  ];
}

function safeguardsLost(before: ClusterSpec, after: ClusterSpec): Losses {
  const [old, now] = [before.etcdBackup, after.etcdBackup];
  const [was, is] = [before.controlPlane, after.controlPlane];
  return [
    [
      "baton:etcdBackup.intervalInMinutes",
      old.intervalInMinutes > 0 &&
        (now.intervalInMinutes === 0
          ? "becomes 0, which turns scheduled snapshots off. A restore then loses all that was written since the last snapshot. Set an interval, unless you back etcd up in another way."
          : now.intervalInMinutes > old.intervalInMinutes &&
            `rises, so a restore may lose ${counted(now.intervalInMinutes, "minute")} of writes. Check that you can bear that.`),
    ],
    [
      "baton:etcdBackup.retentionInDays",
      now.retentionInDays < old.retentionInDays &&
        `falls, so snapshots older than ${counted(now.retentionInDays, "day")} will be deleted. Copy any that you need first.`,
    ],
    [
      "baton:controlPlane.count",
      is.count < was.count &&
        `falls, so etcd will survive the loss of ${is.count === 1 ? "no node" : "only one node"}. Check that you can bear that.`,
    ],
    [
      "baton:controlPlane.auditPolicyFile",
      was.auditPolicy &&
        !is.auditPolicy &&
        `is removed, which ${auditPolicyOf(is) ? "leaves only metadata in the audit log" : "turns the audit log off"}. Keep it if anyone relies on that log.`,
    ],
    [
      "baton:nodeProfile",
      was.defaultsFrom &&
        !is.defaultsFrom &&
        "goes back to machines without the hardened settings. Keep it if anyone relies on those, or on the audit log.",
    ],
    ...Object.entries(after.nodePools).flatMap(([name, pool]): Losses => {
      const former = Object.hasOwn(before.nodePools, name) ? before.nodePools[name] : pool;
      return [
        [
          `${poolPath(name)}.enableEncryptionAtHost`,
          former?.enableEncryptionAtHost &&
            !pool.enableEncryptionAtHost &&
            "becomes false, so the host no longer encrypts temporary disks and caches. Keep it if a policy asks for that.",
        ],
        [
          `${poolPath(name)}.scaleSetPriority`,
          !former?.scaleSetPriority &&
            pool.scaleSetPriority &&
            "becomes Spot, so Azure may delete all of the pool's machines at once. Check that its pods can bear that.",
        ],
      ];
    }),
    ...machineGroupsOf(after).flatMap(({ path, machine }) => {
      const former = machineGroupsOf(before).find((group) => group.path === path)?.machine ?? machine;
      return lostByGroup(
        former,
        machine,
        (setting) =>
          // A setting that the group inherited is named where it was written.
          former.upgradeSettings[setting] === before.upgradeSettings[setting] ? "baton:" : `${path}.`,
        path,
      );
    }),
  ];
}

type Setting = "healthCheckCommand" | "beforeDrainCommand" | "canarySoakInMinutes";

function lostByGroup(old: MachineSpec, now: MachineSpec, prefixOf: (setting: Setting) => string, path: string): Losses {
  const lost = (setting: Setting, words: string): Losses[number] => [
    `${prefixOf(setting)}upgradeSettings.${setting}`,
    Boolean(old.upgradeSettings[setting]) && !now.upgradeSettings[setting] && words,
  ];
  return [
    [
      `${path}.availabilityZones`,
      old.availabilityZones.length > 1 &&
        now.availabilityZones.length < old.availabilityZones.length &&
        "lists fewer zones, so the loss of one zone takes more of those machines. Check that you can bear that.",
    ],
    lost("healthCheckCommand", "is removed, so it no longer stops a roll. Keep it unless the check is obsolete."),
    lost("beforeDrainCommand", "is removed, so nodes are drained without it. Keep it unless the check is obsolete."),
    lost(
      "canarySoakInMinutes",
      "is turned off, so a roll no longer waits on its canary. Keep it unless you are in a hurry.",
    ),
  ];
}

/** A waiver's target is the key. */
function warningOf(name: string, description: string, lossesBetween: typeof accessLost): LiveRule<never> {
  const check = ({ spec, record }: Change): Verdict => {
    const before = record && finalizedSpecOf(record);
    const losses = new Map((before ? lossesBetween(before, spec) : []).filter(([, words]) => words));
    return { summary: "", violations: [...losses].map(([key, words]) => violationBy(key, `${key} ${words}`, key)) };
  };
  return {
    name,
    description,
    severity: "warning",
    needs: [],
    applies: (change) => !change.isUpToDate && change.record !== undefined,
    check,
  };
}

export const accessRemoved = warningOf(
  "access-removed",
  "The edit takes away no address, name or sign-in with which the cluster or its images are reached.",
  accessLost,
);

export const safeguardRemoved = warningOf(
  "safeguard-removed",
  "The edit weakens no snapshot schedule, redundancy, audit log, encryption or check of a roll.",
  safeguardsLost,
);
