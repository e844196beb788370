import { stopApiServerScript } from "../../model/boot/maintenance";
import type { VmFacts } from "../../model/cluster/facts";
import { MINUTE, SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { requireTags } from "../common/lost-machines";
import { Drain, undoingDrainMarkersOnFailure } from "../drain/drain";
import { retry } from "../support/clock";
import { asFailure, Failure } from "../support/failure";
import { moveLeadershipFrom, removeMember, requireQuorumWithout } from "./etcd-members";

/**
 * The order of these steps keeps the API available. The drain comes first, because a control plane node's kubelet talks
 * only to its own API server. That server stops before its etcd member is removed, or it would fail requests until the
 * load balancer noticed.
 */
export async function removeMaster(context: PlanContext, live: LiveWorkloads, name: string): Promise<void> {
  const { cloud, kubernetes, progress } = context;
  const [vms] = await Promise.all([cloud.listVms(), requireTags(context, live.nodes.values())]);
  const vm = vms.find((candidate) => candidate.name === name);
  // The newest come first, so that leadership goes to a node that will stay.
  const others = vms
    .filter((other) => other !== vm && !other.stopped && live.nodes.has(other.name))
    .sort((a, b) => b.createdAt - a.createdAt)
    .map((other) => other.name);
  await requireQuorumWithout(context, { name }, others);
  if (vm && isRunning(vm) && live.nodes.has(name)) {
    await moveLeadershipFrom(context, name, others);
    await undoingDrainMarkersOnFailure(context, name, async () => {
      progress.event(`draining ${name}`);
      await new Drain(context, live, name, context.plan.spec.controlPlane.upgradeSettings).run();
      // Check again, because a drain can take long and stopping an API server cannot be undone.
      await requireQuorumWithout(context, { name }, others);
      await requireAnotherApiServer(context, name, others);
      await stopApiServer(context, live, name);
    });
    await moveLeadershipFrom(context, name, others);
  }
  await removeMember(context, { name }, others);
  await cloud.deleteVm(name);
  await kubernetes.deleteNode(name);
  progress.event(`deleted ${name}`);
}

function isRunning(vm: VmFacts): boolean {
  return !vm.stopped && vm.provisioning !== "deleting";
}

async function requireAnotherApiServer(
  { kubernetes, clock }: PlanContext,
  name: string,
  others: readonly string[],
): Promise<void> {
  await retry(clock, { within: MINUTE, longestPause: 3 * SECOND, isTransient: () => true }, async () => {
    const answers = await Promise.all(others.map((other) => kubernetes.askApiServer(other)));
    if (answers.some((answer) => answer?.ready)) return;
    throw new Failure(
      "last-api-server",
      `No other API server is ready, so Baton will not stop the one on ${name}.`,
      "Start or repair another control plane node",
    );
  });
}

async function stopApiServer({ cloud, plan, progress }: PlanContext, live: LiveWorkloads, name: string): Promise<void> {
  progress.event(`stopping the API server on ${name}`);
  const outcome = await cloud
    .runScript(name, stopApiServerScript(), { name: "stop", location: plan.spec.location, once: false })
    .catch((thrown: unknown) => ({ succeeded: false, output: asFailure(thrown).message }));
  // A machine that has stopped responding may run no command at all, and it must still be replaceable.
  if (outcome.succeeded || live.nodes.get(name)?.ready !== "yes") return;
  throw new Failure(
    "stop-failed",
    `The API server on ${name} did not stop, so its etcd member was not removed.\n${outcome.output}`,
  );
}
