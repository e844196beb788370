// What becomes of a new control plane node that fails.
import { replacesEverything } from "../../model/guard/verdict";
import { type ClusterRecord, successorsOf, withMarkForReplacement } from "../../model/stored/record";
import { NOT_SEEN } from "../../model/util/seen";
import type { PlanContext } from "../common/context";
import { readControlPlane } from "../common/observe";
import { changeHeldRecord } from "../common/record";
import { withEvictions } from "../drain/undo";
import { deleteVmsOutright } from "../retire/permits";
import { asFailure, type Failure } from "../support/failure";
import { removeMaster } from "./remove-master";

/** Only a failure that is the machine's own counts against it. `before` is the record from before the work began. */
export async function discardingIfItFails(
  context: PlanContext,
  before: ClusterRecord,
  name: string,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (thrown) {
    const failure = asFailure(thrown);
    if (["boot-failed", "unhealthy-successor"].includes(failure.kind)) await discard(context, before, name, failure);
    throw failure;
  }
}

// A failed node is removed at once, because an unhealthy voter weakens etcd. If that fails too, the node stays marked
// for replacement, and the next preflight removes it.
async function discard(context: PlanContext, before: ClusterRecord, name: string, failure: Failure): Promise<void> {
  const { asker } = context;
  try {
    const marked = await changeHeldRecord(context, (current) => withMarkForReplacement(current, name));
    if (replacesEverything(asker, before)) await deleteVmsOutright(context, { asker, hasFailed: true }, { only: name });
    else if (successorsOf(marked).includes(name)) await removeUnjoined(context, name);
    else await removeFromCluster(context, before, name);
    failure.undone.push(`${name} was deleted, and its log kept.`);
  } catch (thrown) {
    failure.undone.push(`Nothing: ${name} could not be removed (${asFailure(thrown).message}).`);
  }
}

// Another node may be joining meanwhile, so nothing but this VM is touched.
function removeUnjoined(context: PlanContext, name: string): Promise<void> {
  return withEvictions(context, (evictions) => removeMaster(context, evictions, name, { hasFailed: true }), "fresh");
}

async function removeFromCluster(context: PlanContext, before: ClusterRecord, name: string): Promise<void> {
  // An API server talks only to its own member, so one whose member never voted has written nothing.
  const { members } = await readControlPlane(context, before);
  if (members !== NOT_SEEN && !members.some((member) => member.name === name && !member.isLearner))
    await changeHeldRecord(context, (current) => ({ ...current, newestApiServer: before.newestApiServer }));
  await withEvictions(
    context,
    async (evictions) => {
      await removeMaster(context, evictions, name, { hasFailed: true });
      // kubeadm adds the member before it can start, and a member that never started has no name.
      await removeMaster(context, evictions, "", { isGone: true });
    },
    "fresh",
  );
}
