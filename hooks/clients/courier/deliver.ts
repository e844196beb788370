import { commandsFor, type EventCommands } from "../../../model/journal/event-commands";
import { type Event, isBeginning, isEnd } from "../../../model/stored/events";
import { describeDuration, MINUTE, SECOND } from "../../../model/util/time";
import type { Clock } from "../../support/clock";
import type { Shell } from "../shell";

const TIME_FOR_AN_EVENT = 30 * SECOND;
/** A command that hangs would otherwise keep the courier for hours, and tell of the end only then. */
const OLDEST_EVENT = 5 * MINUTE;
const TIME_BETWEEN_READS = SECOND / 10;

export interface Delivery {
  readonly clock: Clock;
  readonly shell: Shell;
  readonly commands: EventCommands;
  readonly origin: object;
  /** The events that have come since the last call. */
  read(): Event[];
  /** Whether more may come. */
  isRunning(): Promise<boolean>;
  /** Is called for the first failure only. */
  report(failure: string): void;
}

/** Gives each event to its commands, one at a time. The last is always the run's end, even if the run was killed. */
export async function deliver({ clock, shell, commands, origin, read, isRunning, report }: Delivery): Promise<void> {
  let hasFailed = false;
  const give = async (event: Event): Promise<void> => {
    const isLasting = event.type === "error" || isBeginning(event) || isEnd(event);
    if (!isLasting && clock.now() - Date.parse(event.time) > OLDEST_EVENT) return;
    const input = `${JSON.stringify({ ...origin, ...event })}\n`;
    const variables = { BATON_EVENT_TYPE: event.type, BATON_EVENT_PHASE: "phase" in event ? event.phase : "" };
    for (const command of commandsFor(event, commands)) {
      const startedAt = clock.now();
      const outcome = await shell({ command, input, variables, timeout: TIME_FOR_AN_EVENT }).catch(() => undefined);
      if (outcome?.succeeded || hasFailed) continue;
      hasFailed = true;
      // Its output may hold a secret, such as a webhook's address.
      const isLate = clock.now() - startedAt >= TIME_FOR_AN_EVENT;
      report(
        `eventCommand ${isLate ? `did not end within ${describeDuration(TIME_FOR_AN_EVENT)}` : "failed"}, which stops nothing`,
      );
    }
  };
  for (;;) {
    // This is asked first, so that no event can come between the last read and the end.
    const mayGoOn = await isRunning();
    const events = read();
    for (const event of events) await give(event);
    if (events.some(isEnd)) return;
    if (!mayGoOn) break;
    await clock.sleep(TIME_BETWEEN_READS);
  }
  const time = new Date(clock.now()).toISOString();
  await give({
    time,
    subject: "courier",
    message: "interrupted",
    type: "stage",
    phase: "ended",
    outcome: "interrupted",
  });
}
