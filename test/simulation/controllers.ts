// What Kubernetes does by itself: DaemonSets, routes, scheduling, and kubelets that wait to register.
import { tokenPath } from "../../model/boot/cluster-objects";
import { bootstrapToken } from "../../model/stored/keys";
import { aDaemonPod } from "../support/model";
import { place, removePod } from "./applications";
import { seedOf } from "./keys";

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
      if (addons[name] && !daemonPodOn(world, node, name)) {
        // A pod that takes the place of another has a new uid.
        const count = (node.daemonPods?.[name] ?? 0) + 1;
        node.daemonPods = { ...node.daemonPods, [name]: count };
        world.addPod(node.name, aDaemonPod(name, { name: daemonPodName(name, count), ...world.startOf(name) }));
      }
  }
  for (const pod of [...pods.values()]) if (pod.nodeName === undefined) place(world, pod);
  const waiting = [...world.instances.values()].find((instance) => instance.awaitsJoin && mayJoin(world, instance));
  if (!waiting) return;
  waiting.awaitsJoin = false;
  world.startWorker(waiting.name);
}

function daemonPodName(daemonSet, count = 1) {
  return `${daemonSet}-x${count > 1 ? count : ""}`;
}

function daemonPodOn({ pods }, { name, daemonPods }, daemonSet) {
  return pods.get(`${daemonPodName(daemonSet, daemonPods?.[daemonSet])}@${name}`);
}

function mayJoin(world, { name, scaleSet, cas }) {
  return (
    world.hasKubelet(name) && world.objects.has(tokenPath(bootstrapToken({ tokenSeed: seedOf(cas?.[0]) }, scaleSet)))
  );
}

export function removeNode(world, name) {
  world.nodes.delete(name);
  for (const pod of world.podsOn(name)) removePod(world, pod);
  world.reconcile(name);
}

/** How many nodes lack a ready pod of this DaemonSet. */
export function podsBehind(world, name) {
  const index = DAEMON_SETS.indexOf(name);
  const nodes = [...world.nodes.values()].filter(({ isMaster }) => index >= 0 && (isMaster || index < 2));
  return nodes.filter((node) => !daemonPodOn(world, node, name)?.ready).length;
}
