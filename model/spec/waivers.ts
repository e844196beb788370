import type { Finding } from "../util/finding";
import { DAY } from "../util/time";
import type { ClusterSpec, Waiver } from "./cluster-spec";

export function hasExpired({ expires }: Waiver, now: number): boolean {
  return now >= Date.parse(expires) + DAY;
}

export function waiverFor(
  rule: string,
  target: string,
  { waivers = {} }: ClusterSpec,
  now: number,
): [string, Waiver] | undefined {
  return Object.entries(waivers).find(
    ([, waiver]) => waiver.rule === rule && waiver.target === target && !hasExpired(waiver, now),
  );
}

export interface Waived {
  readonly findings: Finding[];
  /** Each waiver that set a finding aside, in words. */
  readonly waivers: string[];
}

/** Only a finding with a target can be waived. Each such error that stays says how. */
export function applyWaivers(findings: readonly Finding[], spec: ClusterSpec, now: number): Waived {
  const used = new Set<string>();
  const kept = findings.flatMap((finding) => {
    const { rule, target, severity, message } = finding;
    if (target === undefined) return [finding];
    const found = waiverFor(rule, target, spec, now);
    if (!found)
      return [severity === "error" ? { ...finding, message: `${message} (Target for a waiver: ${target})` } : finding];
    used.add(`${target} is waived (${found[0]}, until ${found[1].expires})`);
    return [];
  });
  return { findings: kept, waivers: [...used] };
}
