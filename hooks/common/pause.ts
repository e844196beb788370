import { SECOND } from "../../model/util/time";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";

const TIME_BETWEEN_LOOKS = 3 * SECOND;

/** The `safePoint` of a hook that `baton pause` can stop. */
export function stoppingWhenPaused({ clock, store }: CloudContext): () => Promise<void> {
  let lookedAt = -Infinity;
  return async () => {
    if (clock.now() - lookedAt < TIME_BETWEEN_LOOKS) return;
    lookedAt = clock.now();
    const pause = (await store.read())?.pause;
    if (pause) throw new Failure("paused", `The cluster was paused by ${pause}.`, "Run baton pause --clear");
  };
}
