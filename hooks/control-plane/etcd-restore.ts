import { type MasterBoot, restoringScript } from "../../model/boot/master";
import { unpackingScript } from "../../model/boot/restore";
import type { Snapshot } from "../../model/stored/plan";
import { MINUTE } from "../../model/util/time";
import { runBootScript } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { requireTags } from "../common/lost-machines";

const SAS_LIFETIME = 30 * MINUTE;

/** Makes an installed machine the cluster's only control plane node, on a snapshot's data. */
export async function restoreOn(context: PlanContext, boot: MasterBoot, snapshot: Snapshot): Promise<void> {
  const { cloud, clock, progress, snapshots } = context;
  const { name } = boot.machine;
  const sasUrl = await snapshots.sasUrlOf(snapshot.name, clock.now() + SAS_LIFETIME);
  progress.event(`testing snapshot ${snapshot.name} on ${name}`);
  await runBootScript(context, name, "snapshot", unpackingScript(boot, sasUrl));
  // The old nodes are deleted only now that the snapshot has passed its test. They must be gone before the new one
  // starts, so that two different databases never answer behind one endpoint.
  await requireTags(context);
  const others = (await cloud.listVms()).filter((vm) => vm.name !== name);
  await Promise.all(others.map((vm) => cloud.deleteVm(vm.name).then(() => progress.event(`deleted ${vm.name}`))));
  progress.event(`restoring snapshot ${snapshot.name} on ${name}`);
  await runBootScript(context, name, "kubeadm", restoringScript(boot));
  await reconcileMachines(context, name, snapshot);
}

/**
 * The snapshot holds Nodes that are gone, and lacks those built since. This deletes both kinds, and the rollouts then
 * refill the pools.
 */
async function reconcileMachines(
  { cloud, kubernetes, progress }: PlanContext,
  master: string,
  snapshot: Snapshot,
): Promise<void> {
  const { nodes } = await kubernetes.listNodesAndPods();
  const staying = new Set([master]);
  for (const set of await cloud.listScaleSets()) {
    const instances = await cloud.listInstances(set);
    const unknown = instances.filter(
      ({ name, createdAt, stopped }) => !nodes.has(name) || createdAt > snapshot.takenAt || stopped,
    );
    for (const instance of instances) if (!unknown.includes(instance)) staying.add(instance.name);
    if (unknown.length > 0)
      await cloud.deleteInstances(
        set.name,
        unknown.map(({ instanceId }) => instanceId),
      );
    for (const { name } of unknown) progress.event(`deleted ${name}, which is stopped or is not in the snapshot`);
  }
  const gone = [...nodes.values()].filter(
    (node) => (node.isMaster || node.pool !== undefined) && !staying.has(node.name),
  );
  await Promise.all(gone.map(({ name }) => kubernetes.deleteNode(name)));
  await Promise.all(
    [...staying].filter((name) => nodes.get(name)?.hasDrainMarkers).map((name) => kubernetes.removeDrainMarkers(name)),
  );
}
