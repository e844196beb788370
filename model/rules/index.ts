import { applyWaivers, type Waived } from "../spec/waivers";
import type { Finding } from "../util/finding";
import { admissionPolicy, workloadAdmission } from "./admission";
import { addonEdited, addonEditKept } from "./addon-edits";
import { addonVersion, removedApi } from "./apis";
import { downForATime, singleReplica, spreadDeadlock, workloadUnhealthy } from "./availability";
import { imageUnavailable, quota, sizeUnavailable, subnetAddresses } from "./azure";
import { budgetExhausted, disruptionBudget, operatorBudget } from "./budgets";
import { etcdVersion, fewerMasters, masterCountWithVersion, quorum } from "./control-plane";
import { downloadUnavailable } from "./downloads";
import { dnsPolicy } from "./dns";
import { etcdAlarm, etcdQuota, etcdSize } from "./etcd";
import { endpointRoute, poolSubnet, subnetSetup } from "./existing-resources";
import { foreignNode, keyReused } from "./key-rotation";
import { localData } from "./local-data";
import { controlPlaneEdited, controlPlaneEditLost, nodeEdited, nodeEditLost } from "./machine-edits";
import { addressCapacity, addressOverlap, openEndpoint, privateAddress } from "./network";
import { whyLeftOut } from "./not-known";
import { certificateExpiry, paused, restoreVersion, waiverExpired } from "./operations";
import { peeringReplaced, peerOverlap } from "./peerings";
import { pinnedAddress } from "./pinned-address";
import {
  addonSupport,
  cloudProviderVersion,
  containerdVersion,
  endOfLife,
  floatingImage,
  nodeProfile,
  unknownMinor,
} from "./pins";
import { everyPoolTainted, poolOrder, tagCount, unhealthyPool } from "./pools";
import { broadRole, controlPlaneRole, missingRole } from "./roles";
import type { LiveRule, Rule, RuleInput } from "./rule";
import { accessRemoved, lockedOut, safeguardRemoved } from "./safeguards";
import { removedSetting } from "./settings";
import { unfinishedUpgrade, versionSkew } from "./skew";
import { staleCheckout } from "./stale-checkout";
import { unfinishedAddon } from "./unfinished-addon";
import { imageArchitecture, missingFile, unusableSetting, zoneQuorum } from "./usable-settings";
import { admissionWebhook } from "./webhooks";
import { barePod, noLongerFits, nowhereToGo, runningJob, slowDrain, stuckPod } from "./workloads";

/** The program, the policy pack, `baton check` and the hooks all judge by this list. */
export const RULES: readonly Rule[] = [
  versionSkew,
  unfinishedUpgrade,
  unknownMinor,
  etcdVersion,
  containerdVersion,
  cloudProviderVersion,
  removedSetting,
  missingFile,
  unusableSetting,
  addonSupport,
  masterCountWithVersion,
  fewerMasters,
  floatingImage,
  imageArchitecture,
  quorum,
  paused,
  restoreVersion,
  certificateExpiry,
  keyReused,
  foreignNode,
  unhealthyPool,
  addressOverlap,
  addressCapacity,
  privateAddress,
  poolOrder,
  tagCount,
  everyPoolTainted,
  zoneQuorum,
  endOfLife,
  nodeProfile,
  openEndpoint,
  waiverExpired,
];

export const LIVE_RULES: readonly LiveRule[] = [
  staleCheckout,
  removedApi,
  addonVersion,
  addonEdited,
  addonEditKept,
  unfinishedAddon,
  etcdAlarm,
  etcdQuota,
  etcdSize,
  disruptionBudget,
  operatorBudget,
  budgetExhausted,
  nowhereToGo,
  noLongerFits,
  stuckPod,
  admissionWebhook,
  admissionPolicy,
  workloadAdmission,
  dnsPolicy,
  pinnedAddress,
  barePod,
  localData,
  controlPlaneEdited,
  controlPlaneEditLost,
  nodeEdited,
  nodeEditLost,
  runningJob,
  singleReplica,
  downForATime,
  spreadDeadlock,
  workloadUnhealthy,
  slowDrain,
  quota,
  subnetAddresses,
  sizeUnavailable,
  imageUnavailable,
  downloadUnavailable,
  peerOverlap,
  peeringReplaced,
  subnetSetup,
  poolSubnet,
  missingRole,
  controlPlaneRole,
  broadRole,
  endpointRoute,
  lockedOut,
  accessRemoved,
  safeguardRemoved,
];

export const WAIVABLE_RULES = [...RULES.filter((rule) => rule.isWaivable), ...LIVE_RULES].map(({ name }) => name);

export function judge({ name, severity, check }: Rule, input: RuleInput): Waived {
  return applyWaivers(
    (whyLeftOut(name, input.spec) ? [] : check(input)).map((found) => ({ rule: name, severity, ...found })),
    input.spec,
    input.now,
  );
}

export function applyRules(input: RuleInput, rules: readonly Rule[] = RULES): Finding[] {
  return rules.flatMap((rule) => judge(rule, input).findings);
}
