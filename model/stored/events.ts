// What an update or a command tells of its work. The journal stores these as they are, and `eventCommand` gets them, so
// their fields are a stored format and a promise to users.
import { isMap } from "../util/text";

/** A step of the preview's table. */
export interface OutlineStep {
  /** Steps that run side by side have the same number. */
  readonly number: number;
  readonly what: string;
  readonly change: string;
  readonly seconds: number;
  /** How many machines it replaces, adds or removes, and how many of those at once. */
  readonly machines?: { readonly count: number; readonly atOnce: number; readonly lastPhase: "healthy" | "deleted" };
  /** Why it drains nodes. */
  readonly reason?: string;
}

/** What an update is about to do. */
export interface Outline {
  /** "update", or the command that runs it. */
  readonly what: string;
  /** Kubernetes versions. A new cluster has no `from`. */
  readonly from?: string;
  readonly to?: string;
  readonly changes: readonly string[];
  readonly steps: readonly OutlineStep[];
  /** The updates that `baton upgrade` makes after this one. */
  readonly later?: { readonly stages: number; readonly seconds: number };
}

export interface Beginning extends Outline {
  /** As user@host. */
  readonly by: string;
  /** The account or the application that is signed in to Azure. */
  readonly signedInAs?: string;
  /** In a pipeline: who set the job off, and where its log is. */
  readonly job?: { readonly actor: string; readonly url: string };
  readonly commit?: { readonly id: string; readonly isModified: boolean };
}

/** "stopped" is by a pause or a window. "interrupted" is by a kill, or by a failure in one of Pulumi's own steps. */
export type Outcome = "succeeded" | "failed" | "stopped" | "interrupted";

export type MachinePhase = "booting" | "healthy" | "draining" | "drained" | "kept" | "deleting" | "deleted";

export interface PodReference {
  /** As namespace/name. */
  readonly name: string;
  readonly uid: string;
  /** Its controller, as "Deployment shop/web". */
  readonly workload?: string;
}

interface AboutMachine {
  readonly machine: string;
  /** Absent for a control plane node. */
  readonly pool?: string;
  /** The pods that may be stopped next. From this, the next update can tell which a killed one has stopped. */
  readonly pods?: readonly PodReference[];
  /** Set if the run was killed before it could tell, and the next update found the machine or the pod gone. */
  readonly isInferred?: true;
}

export type EventBody =
  | ({ readonly type: "stage"; readonly phase: "began" } & Beginning)
  | { readonly type: "stage"; readonly phase: "step"; readonly step: number; readonly of: number }
  | { readonly type: "stage"; readonly phase: "progress" }
  | { readonly type: "stage"; readonly phase: "ended"; readonly outcome: Outcome }
  | ({
      readonly type: "machine";
      readonly phase: MachinePhase;
      readonly reason?: string;
      /** When Azure began to build it. */
      readonly createdAt?: string;
    } & AboutMachine)
  | ({
      readonly type: "pod";
      /** A pod that is "deleted" was not ready, or stopped with its machine. */
      readonly phase: "evicted" | "deleted";
      readonly pod: PodReference;
      readonly reason: string;
    } & AboutMachine)
  | ({ readonly type: "wait" } & Partial<AboutMachine>)
  | { readonly type: "warning" }
  | { readonly type: "error"; readonly kind: string; readonly remedy?: string };

export type Event = EventBody & {
  readonly time: string;
  /** The hook, command, slot or pool that tells it. */
  readonly subject: string;
  readonly message: string;
};

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;

/** How people see a run's id. `baton history` finds the run by it. */
export function shortRunId(id: string): string {
  return id.slice(0, 8);
}

export function isBeginning(event: Event): event is Extract<Event, { phase: "began" }> {
  return event.type === "stage" && event.phase === "began";
}

export function isEnd(event: Event): event is Extract<Event, { phase: "ended" }> {
  return event.type === "stage" && event.phase === "ended";
}

/**
 * A journal has one event to a line. A write whose reply was lost is made again, so a line may stand twice. A line that
 * is no event is passed over, so that it cannot hide the others.
 */
export function parseEvents(text: string): Event[] {
  return [...new Set(text.split("\n"))].flatMap((line) => {
    try {
      const event: unknown = JSON.parse(line);
      return isMap(event) && typeof event.time === "string" && typeof event.message === "string"
        ? (event as Event)
        : [];
    } catch {
      return [];
    }
  });
}
