import type { Person } from "./identity/issuer";

/** What tests and the sandbox's command may ask of the local Azure, outside Azure's own API. All of it is JSON. */
export type ControlRequest =
  | FaultRequest
  | { readonly kind: "inventory" }
  | { readonly kind: "journal" }
  | ({ readonly kind: "token" } & Person)
  | ArmCallRequest
  | { readonly kind: "run"; readonly machine: string; readonly script: string };

export type FaultRequest =
  | {
      readonly kind: "fault";
      readonly fault: "power-off" | "delete" | "fail-boot" | "fail-allocation" | "throttle" | "quota" | "clear";
      /** A host name. `power-off` and `delete` need it; with `fail-boot` it is a prefix that narrows the fault. */
      readonly machine?: string;
    }
  /** The machine's guest agent takes no more commands, or runs again those that Azure still holds for it. */
  | { readonly kind: "fault"; readonly fault: "silent-agent" | "replay-commands"; readonly machine: string }
  /** Canonical publishes 20 more images and withdraws the old ones, or a policy denies NICs that forward. */
  | { readonly kind: "fault"; readonly fault: "withdraw-images" | "deny-forwarding" }
  /** Runs a script on each new machine whose host name starts so, before anything else does. */
  | { readonly kind: "fault"; readonly fault: "sabotage"; readonly machine: string; readonly script: string }
  | { readonly kind: "fault"; readonly fault: "errors"; readonly status: 409 | 429 | 500; readonly count: number }
  | { readonly kind: "fault"; readonly fault: "busy-hub"; readonly count: number }
  /** Lowers the region's quota to the cores that are in use, and this many more. */
  | { readonly kind: "fault"; readonly fault: "spare-cores"; readonly count: number }
  | { readonly kind: "fault"; readonly fault: "short-tokens"; readonly seconds: number };

/** One call that needs no role. It waits for the call's operation, and is exempt from throttles and faults. */
export interface ArmCallRequest {
  readonly kind: "arm";
  readonly method: string;
  readonly path: string;
  readonly apiVersion: string;
  readonly body?: unknown;
}

/** A refusal is a result too. An operation that fails after it was accepted gives status 500 and its error. */
export interface ArmCallResult {
  readonly status: number;
  readonly body: unknown;
}

export interface Inventory {
  readonly resources: readonly { readonly id: string; readonly type: string }[];
  readonly machines: readonly InventoryMachine[];
}

export interface InventoryMachine {
  readonly id: string;
  readonly hostName: string;
  readonly address: string;
  readonly powerState: PowerState;
  readonly tags: Readonly<Record<string, string>>;
}

export type PowerState = "starting" | "running" | "stopped";

export type Journal = readonly JournalEntry[];
export type JournalEntry = JournalRequest | JournalMachineEvent;

export interface JournalRequest {
  readonly kind: "request";
  /** ISO 8601. */
  readonly time: string;
  readonly method: string;
  readonly path: string;
  readonly status: number;
  /** The size of its body, for a request to Storage. */
  readonly bytes?: number;
  /** `owner`, `pulumi` (the owner, through the provider), `pipeline`, `control`, `anonymous`, or `identity:NAME`. */
  readonly caller: string;
}

export interface JournalMachineEvent {
  readonly kind: "machine";
  readonly time: string;
  readonly event: "created" | "powered-off" | "powered-on" | "deleted";
  readonly hostName: string;
}

export interface RunResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}
