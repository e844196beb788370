import type { Event } from "../../model/stored/events";
import { SECOND } from "../../model/util/time";
import type { Clock } from "./clock";

const QUIET_BEFORE_WAITING = 15 * SECOND;
const LONGEST_SILENCE = 50 * SECOND;

/** One timed line for each event that an operator follows, and at least one a minute. */
export class ProgressLines {
  private lastLineAt: number;
  private lastText = "";
  /** What is going on, with its subject. */
  private state: { readonly text: string; readonly isWait: boolean };

  constructor(
    subject: string,
    private readonly clock: Clock,
    private readonly write: (line: string) => void,
  ) {
    this.lastLineAt = clock.now();
    this.state = { text: `${subject}  still working`, isWait: false };
  }

  hear(event: Event): void {
    const { type, subject, message } = event;
    if (type === "wait" && !event.pods) this.state = { text: `${subject}  ${message}`, isWait: true };
    if (!hasLine(event)) return;
    const text = type === "warning" ? `warning: ${message}` : message;
    this.state = { text: `${subject}  still at: ${text}`, isWait: false };
    this.print(`${subject}  ${text}`);
  }

  tick(): void {
    const { text, isWait } = this.state;
    const allowed = isWait && text !== this.lastText ? QUIET_BEFORE_WAITING : LONGEST_SILENCE;
    if (this.clock.now() - this.lastLineAt >= allowed) this.print(text);
  }

  /**
   * Pulumi keeps a resource's last line as its status. Without a terminal it prints that again for each later step of the
   * resource, five times in a replacement. An empty line clears the status.
   */
  end(): void {
    if (this.lastText !== "") this.write("");
  }

  private print(text: string): void {
    [this.lastLineAt, this.lastText] = [this.clock.now(), text];
    this.write(`${new Date(this.lastLineAt).toTimeString().slice(0, 8)}  ${text}`);
  }
}

/** Pods would flood the log. An error is printed whole by whoever catches it. */
function hasLine(event: Event): boolean {
  if (event.type === "stage") return event.phase === "step" || event.phase === "progress";
  if (event.type !== "machine") return event.type === "warning";
  return event.phase === "booting" ? !event.pool : ["healthy", "draining", "deleted"].includes(event.phase);
}
