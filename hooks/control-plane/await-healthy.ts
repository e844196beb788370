import { PROBE_INTERVAL_SECONDS } from "../../model/boot/kubeadm";
import { daemonSetFault, healthyDaemonSets } from "../../model/cluster/daemon-set-health";
import type { VmFacts } from "../../model/cluster/facts";
import { versionFault } from "../../model/cluster/health";
import { MINUTE, SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import { bootFailure, logsOf } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { observeMaster, recentVms } from "../common/observe";
import { readRecord } from "../common/record";
import { waitWhile } from "../common/wait";

/** Azure does not show the results of a load balancer's probes, so this wait has to be a fixed time. */
const TIME_TO_ENTER_LOAD_BALANCER = (PROBE_INTERVAL_SECONDS + 1) * SECOND;

/** Returns once the new node is healthy at the target versions, and runs every DaemonSet that the old nodes ran. */
export async function awaitHealthy(
  context: PlanContext,
  live: LiveWorkloads,
  successor: VmFacts,
  predecessors: readonly string[],
): Promise<void> {
  const { clock, etcd, plan } = context;
  const { controlPlane } = plan.spec;
  const record = await readRecord(context);
  const required = healthyDaemonSets(predecessors.flatMap((name) => live.podsOn(name)));
  const vms = recentVms(context, [successor.name]);
  let answeringSince: number | undefined;
  let usableSince: number | undefined;
  const fault = await waitWhile(
    context,
    live,
    controlPlane.upgradeSettings.readyTimeoutInMinutes * MINUTE,
    async () => {
      const vm = (await vms()).find(({ name }) => name === successor.name);
      if (!vm || vm.stopped)
        throw await bootFailure(context, successor.name, "", vm ? "it is powered off" : "it is gone");
      const pods = live.podsOn(successor.name);
      const answers = pods.some((pod) => pod.name === `kube-apiserver-${successor.name}` && pod.ready);
      answeringSince = answers ? (answeringSince ?? clock.now()) : undefined;
      const { health, versions } = await observeMaster(
        context,
        record,
        successor,
        live,
        etcd.members([successor.name]),
      );
      usableSince = health.state === "healthy" ? (usableSince ?? clock.now()) : undefined;
      if (health.state !== "healthy") return health.reason;
      const wrongVersion = versionFault(versions, plan.spec, successor.slot);
      return wrongVersion ?? daemonSetFault(required, pods, clock.now() - (usableSince ?? 0));
    },
    successor.name,
  );
  if (fault)
    throw await bootFailure(context, successor.name, await logsOf(context, plan.spec.location, successor.name), fault);
  const unsure = (answeringSince ?? clock.now()) + TIME_TO_ENTER_LOAD_BALANCER - clock.now();
  if (predecessors.length === 0 || unsure <= 0) return;
  context.progress.note(`waiting for the load balancer to probe ${successor.name}`);
  await clock.sleep(unsure);
}
