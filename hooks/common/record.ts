// Reading and changing the cluster state blob where it must exist.
import { storageAccountNameOf } from "../../model/spec/names";
import type { ClusterRecord } from "../../model/stored/record";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";

function missingRecord({ target }: CloudContext): Failure {
  return new Failure(
    "record-missing",
    `The cluster state blob for ${target.clusterName} is missing from storage account ` +
      `${storageAccountNameOf(target)}. Without it Baton cannot tell which machines are in use, so it changes ` +
      "none of them.",
    "Undelete the blob baton/record.json, or its storage account",
  );
}

export async function readRecord(context: CloudContext): Promise<ClusterRecord> {
  const record = await context.store.read();
  if (!record) throw missingRecord(context);
  return record;
}

/** Returns undefined if there is no cluster. It is an error if the blob is missing but machines exist. */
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
