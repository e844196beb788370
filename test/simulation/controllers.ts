// What Kubernetes does by itself: DaemonSets, routes, ReplicaSets, the scheduler, and kubelets that wait to register.
import { tokenPath } from "../../model/boot/cluster-objects";
import { bootstrapToken } from "../../model/stored/keys";
import { SECOND } from "../../model/util/time";
import { aDaemonPod, KEYS } from "../support/model";

export const DAEMON_SETS = ["kube-proxy", "cloud-node-manager", "cloud-controller-manager"];

export function runControllers(world) {
  if (!world.isServing()) return;
  const { nodes, pods, addons } = world;
  // The cloud controller manager's leader may be on any control plane node.
  const makesRoutes =
    addons["cloud-controller-manager"] !== undefined &&
    [...world.vms.values()].every((vm) => !vm.runsApiServer || vm.stopped || vm.clientId === world.clientId);
  for (const node of nodes.values()) {
    node.routed ||= makesRoutes;
    if (node.ready !== "yes") continue;
    for (const name of DAEMON_SETS.slice(0, node.isMaster ? 3 : 2))
      if (addons[name] && !pods.has(`${name}-x@${node.name}`))
        world.addPod(node.name, aDaemonPod(name, world.startOf(name)));
  }
  for (const pod of [...pods.values()]) if (pod.nodeName === undefined) place(world, pod);
  const waiting = [...world.instances.values()].find((instance) => instance.awaitsJoin && mayJoin(world, instance));
  if (!waiting) return;
  waiting.awaitsJoin = false;
  world.startWorker(waiting.name);
}

function mayJoin(world, { name, scaleSet }) {
  return world.hasKubelet(name) && world.objects.has(tokenPath(bootstrapToken(KEYS, scaleSet)));
}

/** A ReplicaSet makes another pod for one that goes. */
export function replacePod(world, { name, controller }) {
  if (controller?.kind === "ReplicaSet")
    world.addPod(undefined, { name: `${name}+`, controller, ready: false, state: "Pending" });
}

// Among the emptiest nodes it takes the oldest, which is the worst choice during a roll.
function place(world, pod) {
  const load = ({ name }) => world.podsOn(name).filter(({ controller }) => controller?.kind === "ReplicaSet").length;
  const [node] = [...world.nodes.values()]
    .filter((each) => !each.isMaster && each.ready === "yes" && !each.cordoned && each.taintKeys.length === 0)
    .sort((a, b) => load(a) - load(b));
  if (!node) return;
  world.pods.delete(pod.uid);
  const placed = world.addPod(node.name, { ...pod, placedAt: world.clock.now() });
  world.changed(node.name);
  world.clock.after(8 * SECOND, () => {
    if (placed.deletionDeadline !== undefined) return;
    Object.assign(placed, { state: "Running", ready: world.hasKubelet(node.name) });
    world.changed(node.name);
  });
}

export function removeNode(world, name) {
  world.nodes.delete(name);
  for (const pod of world.podsOn(name)) {
    world.pods.delete(pod.uid);
    if (pod.deletionDeadline === undefined) replacePod(world, pod);
  }
  world.reconcile(name);
}

/** How many nodes lack a ready pod of this DaemonSet. */
export function podsBehind(world, name) {
  const index = DAEMON_SETS.indexOf(name);
  const nodes = [...world.nodes.values()].filter(({ isMaster }) => index >= 0 && (isMaster || index < 2));
  return nodes.filter((node) => !world.pods.get(`${name}-x@${node.name}`)?.ready).length;
}
