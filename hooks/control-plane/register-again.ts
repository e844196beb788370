import { registerAgainScript } from "../../model/boot/maintenance";
import { isPresentVoter } from "../../model/cluster/etcd-quorum";
import { withMarkForReplacement } from "../../model/stored/record";
import { MINUTE } from "../../model/util/time";
import type { PlanContext } from "../common/context";
import { changeHeldRecord } from "../common/record";
import { waitWhile, watching } from "../common/wait";

/**
 * Brings back the deleted Node of a control plane node, so that it can be drained and its etcd member reached. The new
 * Node gets another range for its pods than the machine was set up with, so the machine is still replaced.
 */
export async function registerAgain(context: PlanContext, name: string): Promise<void> {
  const { cloud, etcd, plan, progress } = context;
  await changeHeldRecord(context, (record) => withMarkForReplacement(record, name));
  progress.note(`restarting the kubelet on ${name}, whose Node was deleted`);
  const options = { name: "register", location: plan.spec.location, once: false } as const;
  // If it does not come back, it is removed as a broken node, provided that the others keep quorum.
  if (!(await cloud.runScript(name, registerAgainScript(name), options)).succeeded) return;
  await watching(context, (live) =>
    waitWhile(context, live, plan.spec.controlPlane.upgradeSettings.readyTimeoutInMinutes * MINUTE, async () =>
      isPresentVoter(await etcd.members([name]), name) ? undefined : `the etcd member on ${name} does not answer yet`,
    ),
  );
}
