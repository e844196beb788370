import { SECOND } from "../../model/util/time";

export interface Clock {
  now(): number;
  /** Ends early, without an error, when the signal fires. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  // This avoids timers/promises, which builds an error and its stack whenever a sleep ends early.
  sleep: (milliseconds, signal) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const wake = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, milliseconds);
      signal?.addEventListener("abort", wake);
    }),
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
