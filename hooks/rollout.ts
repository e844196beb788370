import { tokenSecret, WORKER_TOKEN_GROUP } from "../model/boot/cluster-objects";
import type { Workloads } from "../model/facts";
import { bootstrapToken } from "../model/keys";
import { labelOfSlot } from "../model/names";
import { withTicket } from "../model/record";
import { poolInSlot } from "../model/spec";
import { minorsBetween, versionOfImage } from "../model/versions";
import type { PlanContext } from "./context";
import { Failure } from "./failure";
import { runHealthCheck } from "./health-check";
import { rollPool } from "./pool-roll";
import { changeRecord } from "./records";
import { ticketFor } from "./tickets";
import { watching } from "./wait";

/** Makes a scale set the whole of its pool, at the declared count. With nothing to do, it returns at once. */
export async function rollOut(context: PlanContext, slot: string, scaleSet: string): Promise<void> {
  const { kubernetes, keys, plan } = context;
  const pool = poolInSlot(plan.spec, slot);
  if (!pool) throw new Error(`The plan has no slot ${slot}.`);
  await watching(context, async (live) => {
    refuseOlderApiServers(live, pool.kubernetesVersion);
    const { condemned, hasNodeAddons: wasBuilt } = await changeRecord(context, (record) =>
      withTicket(record, slot, ticketFor(plan, slot, scaleSet, true)),
    );
    // It never expires: the set replays its boot script whenever it grows. It goes with the set.
    await kubernetes.apply(tokenSecret(bootstrapToken(keys, scaleSet), scaleSet, WORKER_TOKEN_GROUP));
    await rollPool(context, live, slot, pool.upgradeSettings, { pool, scaleSet, condemned });
    // Whether or not this run replaced anything: an earlier one may have done that, and then failed this check.
    if (wasBuilt) await runHealthCheck(context, pool.upgradeSettings, "pool", labelOfSlot(slot));
  });
}

// The gate has passed, but `--target` and time can both come between it and this hook.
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
