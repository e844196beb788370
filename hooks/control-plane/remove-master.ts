import type { Done, Evidence } from "../../model/guard/request";
import type { PlanContext } from "../common/context";
import { expectedVms, listVms } from "../common/machines";
import { isReachable } from "../common/observe";
import type { Evictions } from "../drain/evictions";
import { undoingDrainMarkersOnFailure } from "../drain/undo";
import { readAzure } from "../retire/permits";
import { type Circumstances, type Group, retire } from "../retire/retire";

/**
 * Retires a control plane node. With the name of one that is gone, it removes that node's etcd member and Node. With an
 * empty name, it removes a member that never started.
 */
export async function removeMaster(
  context: PlanContext,
  evictions: Evictions,
  name: string,
  circumstances?: Circumstances,
): Promise<void> {
  const controlPlane: Group = {
    settings: context.plan.spec.controlPlane.upgradeSettings,
    read: (_, done) => readEvidence(context, name, done),
    async deleteMachine(permit) {
      await context.cloud.deleteVm(permit);
      return true;
    },
  };
  await undoingDrainMarkersOnFailure(context, evictions.live, name, () =>
    retire(context, evictions, controlPlane, name, circumstances),
  );
}

async function readEvidence(context: PlanContext, name: string, done: readonly Done[]): Promise<Evidence> {
  const { etcd, kubernetes } = context;
  const [nodes, azure] = await Promise.all([kubernetes.listNodes(), readAzure(context)]);
  if (done.includes("deleted")) return { ...azure, nodes };
  const machines = await listVms(context, [name, ...expectedVms(azure.record, nodes.values())]);
  // A control plane node's kubelet talks only to its own API server, so it answers no more once that has stopped.
  const asked = machines
    .filter((vm) => isReachable(vm, { nodes }) && !(vm.name === name && done.includes("stopped")))
    .map((vm) => vm.name);
  const [members, answers, pods, daemonSets] = await Promise.all([
    etcd.members(asked),
    Promise.all(asked.map((master) => kubernetes.askApiServer(master))),
    nodes.has(name) ? kubernetes.listPodsOn(name) : [],
    kubernetes.listDaemonSets(),
  ]);
  const readyApiServers = asked.filter((_, index) => answers[index]?.ready);
  return { ...azure, nodes, machines, members, readyApiServers, pods, daemonSets };
}
