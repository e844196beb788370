// Reading and changing the record where it must exist.
import { storageAccountNameOf } from "../../model/spec/names";
import type { ClusterRecord } from "../../model/stored/record";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";

function missingRecord({ target }: CloudContext): Failure {
  return new Failure(
    "record-missing",
    `The record of cluster ${target.clusterName} is missing from storage account ${storageAccountNameOf(target)}. ` +
      "Without it Baton cannot tell which machines serve, and touches none.",
    "Undelete the blob baton/record.json, or its storage account",
  );
}

export async function readRecord(context: CloudContext): Promise<ClusterRecord> {
  const record = await context.store.read();
  if (!record) throw missingRecord(context);
  return record;
}

/** The record, or undefined where there is no cluster. A missing record beside machines is an error. */
export async function findRecord(context: CloudContext): Promise<ClusterRecord | undefined> {
  const record = await context.store.read();
  if (!record && (await context.cloud.listVms()).length > 0) throw missingRecord(context);
  return record;
}

export function changeRecord(
  context: CloudContext,
  change: (record: ClusterRecord) => ClusterRecord,
): Promise<ClusterRecord> {
  return context.store.update((record) => {
    if (!record) throw missingRecord(context);
    return change(record);
  });
}
