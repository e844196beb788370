/** One thing wrong, or worth knowing, about a stack file or the change that it asks for. */
export interface Finding {
  readonly rule: string;
  readonly severity: "error" | "warning";
  /** The key concerned, as typed in the stack file: `baton:nodePools.apps.count`. */
  readonly path: string;
  /** The value, the rule that it breaks and the remedy, in whole sentences. */
  readonly message: string;
  /** The object at fault, as a waiver names it. */
  readonly target?: string;
  /** In the stack file, where that was read as text. */
  readonly line?: number;
}

export function error(rule: string, path: string, message: string): Finding {
  return { rule, severity: "error", path, message };
}

export function warning(rule: string, path: string, message: string): Finding {
  return { rule, severity: "warning", path, message };
}

export function errorsIn(findings: readonly Finding[]): Finding[] {
  return findings.filter((finding) => finding.severity === "error");
}

export function describeFinding(finding: Finding): string {
  return `${finding.rule}: ${finding.message}`;
}

export function describeRefusal(findings: readonly Finding[]): string {
  return [...errorsIn(findings).map(describeFinding), "Nothing was changed."].join("\n");
}

const LONGEST_QUOTE = 120;

/** A user's value as it appears in a message: on one line, and short. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? String(value);
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text;
}
