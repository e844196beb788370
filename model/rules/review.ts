// Applies the live rules to one change.
import type { ExistingFacts } from "../azure/existing-resources";
import type { Inventory } from "../impact/inventory";
import { movesOf } from "../impact/pod-moves";
import type { ClusterSpec } from "../spec/cluster-spec";
import { applyWaivers } from "../spec/waivers";
import type { Handlings } from "../stored/declared-addons";
import type { Plan } from "../stored/plan";
import { type Change, groupsOf, minorUpgradeIn } from "../update/machine-changes";
import type { AzureObservation } from "../update/observation";
import { mayBuildSideBySide, successorsKeptBy } from "../update/side-by-side";
import type { Finding } from "../util/finding";
import { LIVE_RULES } from ".";
import { quota, subnetAddresses } from "./azure";
import { whyLeftOut } from "./not-known";
import { type LiveRule, type Verdict, violationBy } from "./rule";

export interface Check {
  readonly rule: string;
  /** "unknown" where it could not run, in whole or in part; "later" where only the update can tell. */
  readonly status: "ok" | "later" | "unknown" | Finding["severity"];
  readonly summary: string;
  readonly findings: readonly Finding[];
  /** True if a waiver set a finding aside. The summary names it. */
  readonly isWaived?: boolean;
}

export interface Review {
  readonly checks: readonly Check[];
  /** Absent if they could not be counted. */
  readonly podsMoved: number | undefined;
  /** The names of the peerings that exist. Absent if they were not read. */
  readonly peerings: readonly string[] | undefined;
  /** Whether the new control plane VMs are built all at once. */
  readonly isSideBySide?: boolean;
  /** Set in a reader's review: why each of these rules cannot run, by its name. */
  readonly outOfReach?: Readonly<Partial<Record<string, string>>>;
}

/** The parts that were read, and why each of the others was not. */
export interface InventoryResult {
  readonly parts: Partial<Inventory>;
  readonly failures: Partial<Record<keyof Inventory, string>>;
}

// A restore does not observe the machines, and no live rule may block it.
function rulesFor(change: Change): LiveRule[] {
  return change.restore ? [] : LIVE_RULES.filter((rule) => rule.applies(change));
}

export function partsNeededFor(change: Change): (keyof Inventory)[] {
  return [...new Set(rulesFor(change).flatMap(({ name, needs }) => (whyLeftOut(name, change.spec) ? [] : needs)))];
}

/** A reader's review starts no update, so no gap in it refuses. The update applies each rule again. */
export function review(
  planned: Change,
  inventory: InventoryResult,
  now: number,
  outOfReach?: Review["outOfReach"],
): Review {
  const isSideBySide = mayBuildSideBySide(planned, now) && hasRoomSideBySide(planned, inventory);
  const change = { ...planned, isSideBySide };
  const { workloads, peers } = inventory.parts;
  const movesNone = groupsOf(change).every(({ leaving }) => leaving.length === 0);
  return {
    checks: rulesFor(change).map(
      (rule) => notRun(rule.name, change.spec, outOfReach) ?? run(rule, change, inventory, now, !outOfReach),
    ),
    podsMoved: workloads ? movesOf(change, workloads).length : movesNone ? 0 : undefined,
    peerings: peers && Object.keys(peers.linked),
    ...(isSideBySide && { isSideBySide }),
    ...(outOfReach && { outOfReach }),
  };
}

/** The room must be known. A VM that Azure refuses would stop an update that could have gone in turn. */
function hasRoomSideBySide(change: Change, inventory: InventoryResult): boolean {
  return [quota, subnetAddresses]
    .filter((rule) => rule.applies(change))
    .map((rule) => verdictOf(rule, { ...change, isSideBySide: true }, inventory))
    .every(({ violations, gaps = [] }) => violations.length + gaps.length === 0);
}

/** The change as the review has settled it. */
export function asReviewed(change: Change, { isSideBySide }: Review): Change {
  return { ...change, isSideBySide };
}

/** Undefined if the rule can run. */
export function notRun(rule: string, spec: ClusterSpec, outOfReach: Review["outOfReach"]): Check | undefined {
  const reason = outOfReach?.[rule] ?? whyLeftOut(rule, spec);
  return reason ? { rule, status: "unknown", summary: `could not run: ${reason}`, findings: [] } : undefined;
}

/** The target of a waiver that lets an update go on although a rule could not run. */
const NOT_CHECKED = "not-checked";

function run(rule: LiveRule, change: Change, inventory: InventoryResult, now: number, refusesGaps: boolean): Check {
  const { violations, summary, gaps = [] } = verdictOf(rule, change, inventory);
  const found = violations.map((each): Finding => ({ rule: rule.name, severity: rule.severity, ...each }));
  if (refusesGaps && gaps.length > 0 && rule.guardsIrreversibleStep?.(change)) {
    const message =
      `This update has a step that cannot be undone, and the check before it is incomplete (${gaps.join("; ")}). ` +
      `${remedyForGapsIn(change)}, or check by hand and waive the rule. It requires this: ${rule.description}`;
    found.push({ rule: rule.name, severity: "error", ...violationBy(NOT_CHECKED, message) });
  }
  const { findings, waivers } = applyWaivers(found, change.spec, now);
  const isGapRefused = findings.some(({ target }) => target === NOT_CHECKED);
  const notes = gaps.length > 0 ? (isGapRefused ? [] : gaps) : violations.length > 0 ? [] : [summary];
  const gravest = findings.find(({ severity }) => severity === "error") ?? findings[0];
  const status = gravest?.severity ?? (gaps.length > 0 ? "unknown" : "ok");
  const waived = waivers.length > 0 && { isWaived: true };
  return { rule: rule.name, status, summary: [...notes, ...waivers].join("; "), findings, ...waived };
}

function remedyForGapsIn(change: Change): string {
  const [withoutNode] = change.plan.running?.mastersWithoutNode ?? [];
  if (!withoutNode) return "Remove that cause";
  // A repair cannot make an identity again, so that takes an update.
  const from = change.observation?.lostIdentities.length ? minorUpgradeIn(change)?.from : undefined;
  return from
    ? `Set "${from}" as kubernetesVersion until an update has replaced ${withoutNode}, which has lost its Node`
    : `Run baton repair, since ${withoutNode} has lost its Node`;
}

function verdictOf(rule: LiveRule, change: Change, { parts, failures }: InventoryResult): Verdict {
  const unread = rule.needs.filter((part) => parts[part] === undefined);
  const reasons = [...new Set(unread.map((part) => `could not run: ${failures[part]}`))];
  const standIns = unread.map((part) => [part, rule.ifUnread?.[part]] as const);
  if (standIns.some(([, value]) => value === undefined)) return { violations: [], summary: "", gaps: reasons };
  const verdict = rule.check(change, { ...parts, ...Object.fromEntries(standIns) } as Inventory);
  return { ...verdict, gaps: [...reasons, ...(verdict.gaps ?? [])] };
}

const FINDINGS_IN_A_PLAN = 3;
const LONGEST_MESSAGE = 400;

/**
 * Adds the live rules' findings to the plan, where the policy pack reads them. They are cut short, because the plan
 * must fit in one variable.
 */
export function planToStore(
  change: Change,
  { checks, isSideBySide }: Review,
  made: Pick<Plan, "madeAt" | "enginePort" | "outline">,
): Plan {
  const { plan, isUpToDate, peeringsDigest, stack } = change;
  if (isUpToDate) return plan;
  // The pack enforces each finding at its rule's level, so one that is less severe is left to the report.
  const isAtLevel = ({ rule, severity }: Finding): boolean =>
    LIVE_RULES.every((each) => each.name !== rule || each.severity === severity);
  const findings = checks.flatMap((check) => check.findings.filter(isAtLevel).slice(0, FINDINGS_IN_A_PLAN));
  return {
    ...plan,
    ...made,
    ...(stack && { stack }),
    ...(isSideBySide && { sideBySide: { built: successorsKeptBy(change) } }),
    peeringsDigest,
    findings: findings.map(({ rule, message }) => ({ rule, message: message.slice(0, LONGEST_MESSAGE) })),
  };
}

export interface PreviewResult {
  /** Absent for a cluster that is not built yet. */
  readonly observation?: AzureObservation;
  readonly review: Review;
  readonly existing: ExistingFacts;
  /** For the addons' objects that others have written to. */
  readonly handlings?: Handlings;
}

/**
 * What the observe hook prints. It says "uninitialized" only when Azure shows that, and never because a read failed.
 */
export type ObserveResult =
  | ({ readonly state: "uninitialized" | "observed" } & PreviewResult)
  | { readonly state: "needs-keys" }
  | { readonly state: "error"; readonly message: string };
