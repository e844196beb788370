import type { Clock } from "./clock";

/** Waits for work that may go on afterwards, and never rejects. */
export async function atMost(clock: Clock, limit: number, work: Promise<unknown>): Promise<void> {
  const ended = new AbortController();
  await Promise.race([work.catch(() => undefined), clock.sleep(limit, ended.signal)]);
  ended.abort();
}
