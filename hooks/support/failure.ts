/** Why a hook stopped, in words for an operator who has no other context. */
export class Failure extends Error {
  constructor(
    /** A stable name, such as "drain-blocked". */
    readonly kind: string,
    cause: string,
    /** What to do before running the update again: "Fix the pod". */
    readonly remedy?: string,
  ) {
    super(cause);
  }

  /** What the hook undid before it stopped. */
  readonly undone: string[] = [];
  /** What stopped, if that is only a part of the hook: "pool apps". */
  subject?: string;
  /** The workload that did not come back, if that is the cause. */
  workload?: string;
  /** A line on each workload that the hook has tried to bring back. */
  readonly state: string[] = [];
  /** The failures of other pools in the same roll. */
  readonly alongside: Failure[] = [];
}

export function asFailure(thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown;
  const { code, message } = Object(thrown) as { code?: unknown; message?: unknown };
  const text = typeof message === "string" ? message : String(thrown);
  return new Failure("failed", typeof code === "string" && !text.includes(code) ? `${code}: ${text}` : text);
}

/** The short form of a failure, without the cluster's state. */
export function describeFailure({ kind, message, remedy }: Failure): string {
  return `${kind}: ${message}${remedy ? ` ${remedy}.` : ""}`;
}

/** What a command prints under --json in place of its result. */
export function failureAsJson({ kind, message, remedy }: Failure): string {
  return JSON.stringify({ error: { kind, message, remedy } }, undefined, 2);
}
