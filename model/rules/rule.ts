import type { Inventory } from "../impact/inventory";
import type { ClusterSpec } from "../spec/cluster-spec";
import type { Running, Snapshot } from "../stored/plan";
import type { Change } from "../update/machine-changes";
import type { Finding } from "../util/finding";

export interface RuleInput {
  readonly spec: ClusterSpec;
  /** Absent where there is no cluster yet, and in a restore. */
  readonly running?: Running;
  /** The snapshot that this update restores. */
  readonly restore?: Snapshot;
  /** As in a plan. */
  readonly isScaleOut?: boolean;
  readonly now: number;
}

export interface RuleHeading {
  readonly name: string;
  readonly description: string;
  readonly severity: Finding["severity"];
}

/** A rule that needs only what a plan holds, so `baton check` and preflight can apply it too. */
export interface Rule extends RuleHeading {
  /** Its violations then name a target. */
  readonly isWaivable?: boolean;
  /** True if it does not apply to a cluster that is not built yet. */
  readonly needsCluster?: boolean;
  check(input: RuleInput): Violation[];
  /** Describes what it could not check. If there is such a gap, the report does not call the rule `ok`. */
  gapIn?(running: Running): string | undefined;
  /** Describes what it found, for the report's row when the rule passes. */
  summarise?(input: RuleInput): string;
}

/**
 * A rule that needs parts of the inventory. A part is read only if a rule that needs it applies. Each can be waived.
 */
export interface LiveRule<Part extends keyof Inventory = keyof Inventory> extends RuleHeading {
  readonly needs: readonly Part[];
  /** What it takes a part to hold that could not be read, so that it still judges the others. */
  readonly ifUnread?: Partial<Pick<Inventory, Part>>;
  applies(change: Change): boolean;
  /** If this is true, and the rule could not run in full, the update is refused. */
  guardsIrreversibleStep?(change: Change): boolean;
  check(change: Change, inventory: Pick<Inventory, Part>): Verdict;
}

export interface Verdict {
  /** One may be less severe than its rule. */
  readonly violations: readonly (Required<Violation> & { readonly severity?: "warning" })[];
  /** What was found, for the report's row when the rule passes. */
  readonly summary: string;
  /** What could not be looked at. With any, the check is not `ok`. */
  readonly gaps?: readonly string[];
}

export type Violation = Pick<Finding, "path" | "message" | "target">;

/** A violation in the usual words: KEY is VALUE, but RULE. REMEDY. */
export function violation(path: string, value: unknown, because: string): Violation {
  return { path, message: `${path} is ${JSON.stringify(value)}, but ${because}` };
}

/** A violation by something in the cluster or in Azure, rather than in the stack file. */
export function violationBy(target: string, message: string, path = ""): Required<Violation> {
  return { path, target, message };
}
