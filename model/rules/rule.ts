import type { Finding } from "../finding";
import type { Running } from "../plan";
import type { ClusterSpec } from "../spec";

export interface RuleInput {
  readonly spec: ClusterSpec;
  /** Absent where there is no cluster yet. */
  readonly running?: Running;
  readonly now: number;
}

export interface Rule {
  readonly name: string;
  readonly description: string;
  readonly severity: Finding["severity"];
  /** It describes a passing state, which the plan that a settled stack repeats would report for ever. */
  readonly needsFreshObservation?: boolean;
  check(input: RuleInput): Violation[];
}

export type Violation = Pick<Finding, "path" | "message">;

/** A violation in the usual words: KEY is VALUE, but RULE. REMEDY. */
export function violation(path: string, value: unknown, because: string): Violation {
  return { path, message: `${path} is ${JSON.stringify(value)}, but ${because}` };
}
