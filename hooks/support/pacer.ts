import type { Clock } from "./clock";

/** Returns a wait that lets `burst` callers pass at once, and after those one in each `interval`. */
export function pacer(clock: Clock, burst: number, interval: number): () => Promise<void> {
  let fullAt = -Infinity;
  return async () => {
    fullAt = Math.max(fullAt, clock.now()) + interval;
    const wait = fullAt - burst * interval - clock.now();
    if (wait > 0) await clock.sleep(wait);
  };
}
