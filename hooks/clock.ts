import { setTimeout } from "node:timers/promises";
import { SECOND } from "../model/time";

export interface Clock {
  now(): number;
  /** Ends early, without an error, when the signal fires. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (milliseconds, signal) => setTimeout(milliseconds, undefined, { signal }).catch(() => undefined),
};

const FIRST_PAUSE = SECOND / 4;

/** The pause before the next try: it doubles from a quarter of a second up to `longest`. */
export function backoff(attempt: number, longest: number): number {
  return Math.min(longest, FIRST_PAUSE * 2 ** attempt);
}

export interface RetryPolicy {
  readonly within: number;
  readonly longestPause: number;
  isTransient(thrown: unknown): boolean;
}

/** Tries again after a transient failure, ever more slowly and never sooner than the server asked, until the deadline. */
export async function retry<T>(clock: Clock, policy: RetryPolicy, action: () => Promise<T>): Promise<T> {
  const deadline = clock.now() + policy.within;
  for (let attempt = 0; ; attempt++) {
    try {
      return await action();
    } catch (thrown) {
      const { retryAfter = 0 } = Object(thrown) as { retryAfter?: number };
      const pause = Math.max(retryAfter, backoff(attempt, policy.longestPause));
      if (!policy.isTransient(thrown) || clock.now() + pause > deadline) throw thrown;
      await clock.sleep(pause);
    }
  }
}
