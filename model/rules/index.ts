import type { Finding } from "../finding";
import { etcdVersion, masterCountWithVersion, quorum } from "./control-plane";
import { addressCapacity, addressOverlap, openEndpoint } from "./network";
import { certificateExpiry, paused, restoreVersion } from "./operations";
import { containerdVersion, endOfLife, floatingImage, unknownMinor } from "./pins";
import { poolOrder, tagCount, unhealthyPool } from "./pools";
import type { Rule, RuleInput } from "./rule";
import { versionSkew } from "./skew";

/** The program, the policy pack and the hooks all judge by this list. */
export const RULES: readonly Rule[] = [
  versionSkew,
  unknownMinor,
  etcdVersion,
  containerdVersion,
  masterCountWithVersion,
  floatingImage,
  quorum,
  paused,
  restoreVersion,
  certificateExpiry,
  unhealthyPool,
  addressOverlap,
  addressCapacity,
  poolOrder,
  tagCount,
  endOfLife,
  openEndpoint,
];

export function applyRules(input: RuleInput): Finding[] {
  return RULES.flatMap((rule) =>
    rule.check(input).map((found) => ({ rule: rule.name, severity: rule.severity, ...found })),
  );
}
