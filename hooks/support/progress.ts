import { SECOND } from "../../model/util/time";
import type { Clock } from "./clock";

const QUIET_BEFORE_WAITING = 15 * SECOND;
const LONGEST_SILENCE = 50 * SECOND;

/** One timed line for each event, and at least one a minute. */
export class Progress {
  private lastLineAt: number;
  private lastText = "";
  private state = (): string => "still working";

  constructor(
    private readonly subject: string,
    private readonly clock: Clock,
    private readonly write: (line: string) => void,
  ) {
    this.lastLineAt = clock.now();
  }

  event(text: string): void {
    this.state = () => `still at: ${text}`;
    this.print(text);
  }

  /** Says what is being waited for, once that has taken long enough to matter. */
  waiting(text: string | (() => string)): void {
    this.state = typeof text === "string" ? () => text : text;
    if (this.silence() >= QUIET_BEFORE_WAITING && this.state() !== this.lastText) this.print(this.state());
  }

  /** To be called every few seconds. */
  tick(): void {
    if (this.silence() >= LONGEST_SILENCE) this.print(this.state());
  }

  private silence(): number {
    return this.clock.now() - this.lastLineAt;
  }

  private print(text: string): void {
    this.lastLineAt = this.clock.now();
    this.lastText = text;
    this.write(`${new Date(this.lastLineAt).toTimeString().slice(0, 8)}  ${this.subject}  ${text}`);
  }
}
