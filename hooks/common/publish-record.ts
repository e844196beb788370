import { publishedRecordOf } from "../../model/reader/published-record";
import type { ClusterRecord } from "../../model/stored/record";
import { firstLineOf } from "../support/each-of";
import type { PlanContext } from "./context";

/** Only reviews read the copy, so an update goes on without it. */
export async function publishRecord(context: PlanContext, record: ClusterRecord): Promise<void> {
  const { kubernetes, target, attachments, progress } = context;
  await kubernetes
    .apply(publishedRecordOf(target, record, attachments))
    .catch((thrown: unknown) =>
      progress.warn(`baton check --live will not know of this update: ${firstLineOf(thrown)}`),
    );
}
