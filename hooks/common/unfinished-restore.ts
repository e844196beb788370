import type { ClusterRecord, Restore } from "../../model/stored/record";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";

export function restoreUnfinished({ target }: CloudContext, { name, hasRemovedMasters }: Restore): Failure {
  const finish = `baton restore ${name} -s ${target.stack}`;
  return new Failure(
    "restore-unfinished",
    `The restore of snapshot ${name} has not finished.`,
    hasRemovedMasters
      ? `Finish it with ${finish}`
      : `Withdraw it with baton restore --cancel -s ${target.stack}, or finish it with ${finish}`,
  );
}

/** Only `baton restore` goes on with a restore, and nothing else may begin until it has ended. */
export function refuseDuringRestore(context: CloudContext, { restore }: ClusterRecord): void {
  if (restore) throw restoreUnfinished(context, restore);
}
