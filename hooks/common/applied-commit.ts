import { appliedAfter } from "../../model/update/applied-commit";
import type { CloudContext } from "./context";
import { changeRecord, readRecord } from "./record";

/**
 * Notes the commit that this update applies. Outside a checkout, the last one that is known stays. A repair applies
 * none, wherever it is run from.
 */
export async function recordCommit(context: CloudContext, isRepair: boolean): Promise<void> {
  if (isRepair) return;
  const { commit: last } = await readRecord(context);
  const checkout = await context.git.checkout(last?.id);
  if (!checkout || checkout.id === last?.id) return;
  await changeRecord(context, (record) => ({ ...record, commit: appliedAfter(checkout, last) }));
}
