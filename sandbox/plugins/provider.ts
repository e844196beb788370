import type { Change, Properties } from "./values";

export interface Subject {
  readonly urn: string;
  readonly type: string;
  readonly name: string;
}

export interface Stored {
  readonly id: string;
  readonly inputs: Properties;
  readonly outputs: Properties;
}

export interface Attempt {
  readonly preview: boolean;
  /** Aborted when the engine cancels, or when the resource's timeout has passed. */
  readonly signal: AbortSignal;
}

export interface Checked {
  readonly inputs: Properties;
  readonly failures: readonly { readonly property: string; readonly reason: string }[];
}

export interface Difference {
  readonly changes: readonly Change[];
  /** The top-level properties whose change replaces the resource. */
  readonly replaces: readonly string[];
  readonly deleteBeforeReplace: boolean;
}

/** A resource provider, in plain values. */
export interface Provider {
  readonly version: string;
  /** If not, the engine sends secrets in the clear and marks the outputs of the same name itself. */
  readonly acceptsSecrets: boolean;
  /** Applies where a resource has no `customTimeouts`. */
  readonly defaultTimeoutSeconds?: number;
  configure?(config: Properties): void;
  check(subject: Subject, olds: Properties, news: Properties): Promise<Checked>;
  diff(subject: Subject, olds: Properties, news: Properties): Difference;
  create(subject: Subject, inputs: Properties, attempt: Attempt): Promise<Omit<Stored, "inputs">>;
  /** Resolves to nothing if the resource is gone. */
  read(subject: Subject, stored: Stored): Promise<Stored | undefined>;
  update(subject: Subject, stored: Stored, inputs: Properties, attempt: Attempt): Promise<Properties>;
  delete(subject: Subject, stored: Stored, signal: AbortSignal): Promise<void>;
  invoke(token: string, inputs: Properties, signal: AbortSignal): Promise<Properties>;
}

/** The resource exists but is not well. The engine stores it, with this error. */
export class PartialFailure extends Error {
  constructor(
    message: string,
    readonly id: string,
    readonly outputs: Properties,
  ) {
    super(message);
  }
}
