// The one stream of events of a hook or a command. The progress lines, the journal, Kubernetes Events and the user's
// `eventCommand` all listen to it.
import { poolOfMachine } from "../../model/spec/names";
import type { Event, EventBody, EventOf, MachinePhase } from "../../model/stored/events";
import { SECOND } from "../../model/util/time";
import type { Clock } from "./clock";
import { ProgressLines } from "./progress-lines";

/** A wait is told once it has lasted this long, and its text is looked at no more often. */
const TIME_BETWEEN_LOOKS = 3 * SECOND;
/** A wait that is not repeated for this long has ended. */
const WAIT_LASTS = 15 * SECOND;
/** Only the longest waits are told, so that a large pool costs no more events a second than a small one. */
export const WAITS_TOLD = 20;

export interface Listener {
  /** It must neither throw nor wait. */
  hear(event: Event): void;
  /** Resolves once what it has heard would outlast a kill, or it has waited long enough for that. */
  save?(): Promise<void>;
  /** Passes on what is left, within a few seconds. */
  close?(): Promise<void>;
}

interface Wait {
  readonly subject: string;
  readonly machine: string | undefined;
  readonly since: number;
  describe: () => string;
  repeatedAt: number;
  told?: string;
}

interface Stream {
  readonly clock: Clock;
  readonly lines: ProgressLines;
  listeners: Listener[];
  /** By machine, or else by subject. The longest is first. */
  readonly waits: Map<string, Wait>;
  lookedAt: number;
}

type MachineDetails = Pick<EventOf<"machine">, "reason" | "createdAt" | "pods">;

export class Progress {
  private constructor(
    private readonly subject: string,
    private readonly stream: Stream,
  ) {}

  /** `write` gets the progress lines. */
  static start(subject: string, clock: Clock, write: (line: string) => void): Progress {
    const lines = new ProgressLines(subject, clock, write);
    return new Progress(subject, { clock, lines, listeners: [], waits: new Map(), lookedAt: -Infinity });
  }

  /** For a part of the work that reports under its own name, to the same stream. */
  about(subject: string): Progress {
    return new Progress(subject, this.stream);
  }

  listen(listener: Listener): void {
    this.stream.listeners.push(listener);
  }

  emit(body: EventBody, message: string): void {
    const { clock, lines, listeners, waits } = this.stream;
    const machine = "machine" in body ? body.machine : undefined;
    if (body.type === "machine" || body.type === "stage") waits.delete(machine ?? this.subject);
    const pool = machine && poolOfMachine(machine);
    const time = new Date(clock.now()).toISOString();
    const event = { time, subject: pool ?? this.subject, message, ...body, ...(pool && { pool }) };
    lines.hear(event);
    for (const listener of listeners) listener.hear(event);
  }

  note(text: string): void {
    this.emit({ type: "stage", phase: "progress" }, text);
  }

  /** The program repeats it in the update's diagnostics. */
  warn(text: string): void {
    this.emit({ type: "warning" }, text);
  }

  machine(phase: MachinePhase, machine: string, text: string, details: MachineDetails = {}): void {
    this.emit({ type: "machine", phase, machine, ...details }, text);
  }

  /** To be repeated for as long as the wait lasts. A text that is costly to build is given as a function. */
  waiting(text: string | (() => string), machine?: string): void {
    const { subject, stream } = this;
    const [now, key] = [stream.clock.now(), machine ?? subject];
    const latest = { describe: typeof text === "string" ? () => text : text, repeatedAt: now };
    stream.waits.set(key, { subject, machine, since: now, ...stream.waits.get(key), ...latest });
    this.tick();
  }

  /** To be called every few seconds. */
  tick(): void {
    const { stream } = this;
    const now = stream.clock.now();
    if (now - stream.lookedAt < TIME_BETWEEN_LOOKS) return;
    stream.lookedAt = now;
    for (const [key, { repeatedAt }] of stream.waits) if (now - repeatedAt > WAIT_LASTS) stream.waits.delete(key);
    for (const wait of [...stream.waits.values()].slice(0, WAITS_TOLD)) {
      if (wait.repeatedAt - wait.since < SECOND) continue;
      const text = wait.describe();
      if (text !== wait.told) this.about(wait.subject).emit({ type: "wait", machine: wait.machine }, text);
      wait.told = text;
    }
    stream.lines.tick();
  }

  async save(): Promise<void> {
    await Promise.all(this.stream.listeners.map(async (listener) => listener.save?.()));
  }

  /** Lets go of the listeners. The lines go on. */
  async close(): Promise<void> {
    // The last to begin ends first, so that the journal still hears its warnings.
    for (let last = this.stream.listeners.pop(); last; last = this.stream.listeners.pop()) await last.close?.();
  }

  end(): void {
    this.stream.lines.end();
  }
}
