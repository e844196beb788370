import { stopApiServerScript } from "../model/boot/master";
import type { VmFacts } from "../model/facts";
import type { LiveWorkloads } from "./clients/watch";
import type { PlanContext } from "./context";
import { Drain, undoMarks } from "./drain";
import { asFailure, Failure } from "./failure";
import { moveLeadershipFrom, removeMember, requireQuorumWithout } from "./membership";

/**
 * The order is what keeps the API answering. The drain comes first, since a master's kubelet talks only to its own API
 * server. That server stops before its member goes, or it would fail requests until the balancer noticed.
 */
export async function retireMaster(context: PlanContext, live: LiveWorkloads, name: string): Promise<void> {
  const { cloud, kubernetes, progress } = context;
  const vms = await cloud.listVms();
  const vm = vms.find((candidate) => candidate.name === name);
  // Newest first, so that leadership goes to a master that will stay.
  const others = vms
    .filter((other) => other !== vm && !other.stopped && live.nodes.has(other.name))
    .sort((a, b) => b.createdAt - a.createdAt)
    .map((other) => other.name);
  await requireQuorumWithout(context, { name }, others);
  if (vm && isRunning(vm) && live.nodes.has(name)) {
    await moveLeadershipFrom(context, name, others);
    await drainMaster(context, live, name);
    await stopApiServer(context, live, name);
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

async function drainMaster(context: PlanContext, live: LiveWorkloads, name: string): Promise<void> {
  context.progress.event(`draining ${name}`);
  try {
    await new Drain(context, live, name, context.plan.spec.controlPlane.upgradeSettings).run();
  } catch (thrown) {
    const failure = asFailure(thrown);
    await undoMarks(context, [name], failure);
    throw failure;
  }
}

async function stopApiServer({ cloud, plan, progress }: PlanContext, live: LiveWorkloads, name: string): Promise<void> {
  progress.event(`stopping the API server on ${name}`);
  const outcome = await cloud
    .runScript(name, stopApiServerScript(), { name: "stop", location: plan.spec.location, once: false })
    .catch((thrown: unknown) => ({ succeeded: false, output: asFailure(thrown).message }));
  // A machine that has fallen silent may run no command at all, and must still be replaceable.
  if (outcome.succeeded || live.nodes.get(name)?.ready !== "yes") return;
  throw new Failure(
    "stop-failed",
    `The API server on ${name} did not stop, so its etcd member stays.\n${outcome.output}`,
  );
}
