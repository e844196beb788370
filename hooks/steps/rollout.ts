import { tokenSecret, WORKER_TOKEN_GROUP } from "../../model/boot/cluster-objects";
import type { Workloads } from "../../model/cluster/facts";
import { minorsBetween, versionOfImage } from "../../model/kubernetes/versions";
import { poolInSlot } from "../../model/spec/cluster-spec";
import { labelOfSlot } from "../../model/spec/names";
import { bootstrapToken } from "../../model/stored/keys";
import { slotBindingFor, withDuration, withSlotBinding } from "../../model/stored/record";
import { roundsOf } from "../../model/update/rollout-step";
import { MINUTE } from "../../model/util/time";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/health-check";
import { changeHeldRecord, changeRecord } from "../common/record";
import { awaitListed, watching } from "../common/wait";
import { rollAtItsSize } from "../pools/autoscaled";
import { Failure } from "../support/failure";

/** Moves a pool onto this scale set, at the declared count. With nothing to do, it returns at once. */
export async function rollOut(context: PlanContext, slot: string, scaleSet: string): Promise<void> {
  const { kubernetes, keys, plan, clock } = context;
  const pool = poolInSlot(plan.spec, slot);
  if (!pool) throw new Error(`The plan has no slot ${slot}.`);
  await watching(context, async (live) => {
    refuseOlderApiServers(live, pool.kubernetesVersion);
    const { condemned: markedForReplacement, hasNodeAddons: wasBuilt } = await changeHeldRecord(context, (record) =>
      withSlotBinding(record, slot, slotBindingFor(plan, slot, scaleSet, true)),
    );
    // The token never expires, because the scale set runs the same boot script whenever it grows. It is deleted with
    // the scale set.
    await kubernetes.apply(tokenSecret(bootstrapToken(keys, scaleSet), scaleSet, WORKER_TOKEN_GROUP));
    await awaitListed(context, "listScaleSets", scaleSet);
    const startedAt = clock.now();
    const { count, deleted } = await rollAtItsSize(context, live, slot, pool.upgradeSettings, {
      pool,
      scaleSet,
      markedForReplacement,
    });
    // Only a complete roll gives a useful duration. A resumed one already has some of its machines.
    if (deleted > 0 && deleted === count) {
      const { canarySoakInMinutes = 0 } = pool.upgradeSettings;
      const round =
        (clock.now() - startedAt - canarySoakInMinutes * MINUTE) / roundsOf(pool.upgradeSettings, count, deleted);
      await changeRecord(context, (record) => withDuration(record, slot, round));
    }
    // The check runs even if this run replaced nothing, because an earlier run may have done that and then failed it.
    if (wasBuilt) await runHealthCheck(context, pool.upgradeSettings, "pool", labelOfSlot(slot));
  });
}

// The control plane was checked earlier, but `--target` can skip that check, and the cluster can change after it.
function refuseOlderApiServers(live: Workloads, kubeletVersion: string): void {
  for (const pod of live.allPods()) {
    const version =
      pod.isMirror &&
      pod.name.startsWith("kube-apiserver-") &&
      live.nodes.has(pod.nodeName ?? "") &&
      versionOfImage(pod.image);
    if (!version || minorsBetween(version, kubeletVersion) <= 0) continue;
    const cause = `The API server on ${pod.nodeName} runs ${version}, and a kubelet at ${kubeletVersion} may not be newer.`;
    throw new Failure("version-skew", cause, "Leave out --target and --exclude");
  }
}
