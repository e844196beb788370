import { SECOND } from "../../model/util/time";
import { LEASE_DURATION } from "../clients/azure/record-store";
import { atMost } from "../support/at-most";
import { retry } from "../support/clock";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";
import { withStorage } from "./record";

const RENEWAL_PAUSE = LEASE_DURATION / 5;
export const UNTIL_A_LEASE_LAPSES = LEASE_DURATION + 5 * SECOND;

export interface LockRequest {
  /** A UUID. All hooks of one plan use the same id, and so share the lock. */
  readonly id: string;
  readonly purpose: string;
  /** Hooks that run side by side never release it, and the last hook of a plan always does. */
  readonly release: "always" | "on-failure" | "never";
}

/** The lock went to another run while this one worked. Its process must end at once, and undo nothing. */
export class LockLost extends Failure {}

export async function withLock<T>(context: CloudContext, request: LockRequest, work: () => Promise<T>): Promise<T> {
  const { clock, host, store } = context;
  const holder = `${request.purpose} (process ${host.pid} on ${host.name}, since ${new Date(clock.now()).toISOString()})`;
  // A killed run's lease ends by itself, so it is worth waiting that long.
  const waiting = {
    within: UNTIL_A_LEASE_LAPSES,
    longestPause: SECOND,
    isTransient: (thrown: unknown) => thrown instanceof Failure,
  };
  await retry(clock, waiting, async () => {
    const other = await withStorage(context, () => store.lock(request.id, holder));
    if (other)
      throw new Failure(
        "locked",
        `Another run holds the lock on this cluster: ${other}.`,
        "Wait for it to finish, or end that process",
      );
  });
  const done = new AbortController();
  const renewing = keepRenewing(context, request.id, holder, done.signal);
  let failed = true;
  try {
    const result = await Promise.race([work(), renewing.then(() => new Promise<never>(() => undefined))]);
    failed = false;
    return result;
  } finally {
    done.abort();
    // A renewal in flight would take the lease again after its release.
    await atMost(clock, RENEWAL_PAUSE, renewing);
    if (request.release === "always" || (failed && request.release === "on-failure"))
      await store.unlock(request.id).catch(() => undefined);
  }
}

// A renewal that fails is only tried again. If the lease lapses and another run begins, the guard stops this one.
async function keepRenewing(
  { clock, store }: CloudContext,
  id: string,
  holder: string,
  done: AbortSignal,
): Promise<void> {
  for (await clock.sleep(RENEWAL_PAUSE, done); !done.aborted; await clock.sleep(RENEWAL_PAUSE, done)) {
    const other = await store.lock(id, holder).catch(() => undefined);
    if (other && !done.aborted)
      throw new LockLost(
        "locked",
        `Another run has taken the lock on this cluster: ${other}.`,
        "Wait for it to finish",
      );
  }
}
