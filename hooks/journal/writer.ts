import type { Event } from "../../model/stored/events";
import { counted } from "../../model/util/text";
import { SECOND } from "../../model/util/time";
import type { CloudContext } from "../common/context";
import { atMost } from "../support/at-most";
import { coalesced } from "../support/coalesce";
import { firstLineOf } from "../support/each-of";
import type { Listener } from "../support/progress";

/** An append blob takes 50,000 writes, which at this pace is more than a day of events without a break. */
const TIME_BETWEEN_WRITES = 2 * SECOND;
/** A write may have 4 MiB. */
const MOST_EVENTS_IN_A_WRITE = 500;
const [LONGEST_SAVE, LONGEST_CLOSE] = [2 * SECOND, 10 * SECOND];

/** Appends a run's events to the journal, a batch at a time. What Azure does not take stays for the next write. */
export class JournalWriter implements Listener {
  private readonly lines: string[] = [];
  private readonly closed = new AbortController();
  private isDue = false;
  private obstacle = "Azure Storage does not answer";

  private readonly write = coalesced(async () => {
    while (this.lines.length > 0) {
      const batch = this.lines.slice(0, MOST_EVENTS_IN_A_WRITE);
      await this.context.journal.append(this.run, batch.join("")).catch((thrown: unknown) => {
        this.obstacle = firstLineOf(thrown);
        throw thrown;
      });
      this.lines.splice(0, batch.length);
    }
  });

  constructor(
    private readonly context: CloudContext,
    private readonly run: string,
  ) {}

  hear(event: Event): void {
    this.lines.push(`${JSON.stringify(event)}\n`);
    if (!this.isDue) void this.writeSoon();
  }

  save(): Promise<void> {
    return atMost(this.context.clock, LONGEST_SAVE, this.write());
  }

  async close(): Promise<void> {
    const { clock, progress } = this.context;
    this.closed.abort();
    await atMost(clock, LONGEST_CLOSE, this.write());
    if (this.lines.length > 0)
      progress.warn(`the journal lacks ${counted(this.lines.length, "event")} of this step: ${this.obstacle}`);
  }

  private async writeSoon(): Promise<void> {
    this.isDue = true;
    while (this.lines.length > 0) {
      await this.context.clock.sleep(TIME_BETWEEN_WRITES, this.closed.signal);
      if (this.closed.signal.aborted) return;
      await this.write().catch(() => undefined);
    }
    this.isDue = false;
  }
}
