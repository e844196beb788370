import { SECOND } from "../../model/util/time";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";
import { readRecord, requireHold } from "./record";

export const TIME_BETWEEN_LOOKS = 3 * SECOND;

/** The `safePoint` of the run with this id. `baton rollback` often follows a pause, and is not stopped by it. */
export function safePointOf(context: CloudContext, id: string, pause: "obeyed" | "ignored"): () => Promise<void> {
  let lookedAt = -Infinity;
  return async () => {
    if (context.clock.now() - lookedAt < TIME_BETWEEN_LOOKS) return;
    lookedAt = context.clock.now();
    const record = await readRecord(context);
    requireHold(record, id);
    if (record.pause && pause === "obeyed")
      throw new Failure("paused", `The cluster was paused by ${record.pause}.`, "Run baton pause --clear");
  };
}
