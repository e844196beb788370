// Applications, their controllers and the scheduler. A pod's `controller.name` is its application's name.
import { SECOND } from "../../model/util/time";
import { publishedCas } from "./keys";

const START_TIME = 8 * SECOND;

/** What a simulated cluster runs: several replicas with no budget, a lone replica, and a StatefulSet. */
export const APPLICATIONS = {
  web: { kind: "Deployment", replicas: 6 },
  wiki: { kind: "Deployment", replicas: 1 },
  db: { kind: "StatefulSet", replicas: 2 },
};

const isLive = ({ deletionDeadline, finished }) => deletionDeadline === undefined && !finished;
const isReplicated = ({ controller }) => controller !== undefined && !["DaemonSet", "Job"].includes(controller.kind);

export function podsOf(world, name) {
  return [...world.pods.values()].filter((pod) => pod.controller?.name === name && isLive(pod));
}

/** `keys` are those of its controller, with `pod` for the facts of its pods and `startTime` for how long they take. */
export function deploy(world, name, { kind = "Deployment", replicas = 1, nodes = [], pod = {}, ...keys } = {}) {
  world.applications.set(name, { kind, replicas, pod, ...keys });
  for (let index = 0; index < replicas; index++) {
    const facts = { ...templateOf(world, name), name: `${name}-${index}` };
    if (nodes[index]) world.addPod(nodes[index], facts);
    else addPending(world, facts);
  }
  world.reconcile();
}

export function scale(world, name, replicas) {
  const application = world.applications.get(name);
  if (!application) return;
  application.replicas = replicas;
  for (let count = counted(world, name).length; count < replicas; count++)
    addPending(world, { ...templateOf(world, name), name: `${name}-${world.podsMade}` });
  deleteSurplus(world, name);
  world.reconcile();
}

function templateOf(world, name) {
  const { kind, pod } = world.applications.get(name);
  return { controller: { apiVersion: "apps/v1", kind, name }, labels: { app: name, "pod-template-hash": "h" }, ...pod };
}

function counted(world, name) {
  return podsOf(world, name).filter(({ isDetached }) => !isDetached);
}

/** A controller deletes the pods that are not ready first, and then the newest. */
export function deleteSurplus(world, name) {
  const pods = counted(world, name).toSorted((a, b) => Number(b.ready) - Number(a.ready));
  for (const pod of pods.slice(world.applications.get(name)?.replicas ?? 1))
    stopPod(world, Object.assign(pod, { isReplaced: true }));
}

function addPending(world, facts) {
  const waiting = { ready: false, phase: "Pending", state: "Pending", detail: undefined, restarts: 0 };
  const unmarked = { deletionDeadline: undefined, isDetached: false, isReplaced: false, placedAt: undefined };
  return world.addPod(undefined, { ...facts, ...waiting, ...unmarked, uid: `${facts.name}#${world.podsMade++}` });
}

/** A controller makes another pod for one that goes. `cameFrom` is the node that gave up a ready pod for it. */
export function replacePod(world, pod) {
  if (!isReplicated(pod) || pod.isReplaced) return;
  pod.isReplaced = true;
  if (world.applications.get(pod.controller.name)?.createFailure) return;
  addPending(world, { ...pod, name: `${pod.name}+`, createdAt: world.clock.now() });
}

export function stopPod(world, pod, grace = 5) {
  Object.assign(pod, { ready: false, deletionDeadline: world.clock.now() + grace * SECOND });
  // Only its kubelet can confirm that a pod has stopped.
  if (pod.nodeName === undefined) removePod(world, pod);
  else world.clock.after(grace * SECOND, () => world.hasKubelet(pod.nodeName) && removePod(world, pod));
  // A StatefulSet never runs two pods of one name.
  if (pod.controller?.kind !== "StatefulSet") replacePod(world, pod);
  world.reconcile(pod.nodeName);
}

export function removePod(world, pod) {
  if (world.pods.get(pod.uid) !== pod) return;
  world.pods.delete(pod.uid);
  replacePod(world, pod);
  world.reconcile(pod.nodeName);
}

/** Among the emptiest nodes it takes the oldest, which is the worst choice during a roll. */
export function place(world, pod) {
  const application = world.applications.get(pod.controller?.name);
  const load = ({ name }) => world.podsOn(name).filter(isReplicated).length;
  const isOpen = (node) =>
    pod.tolerations.length > 0 ||
    (!node.isMaster &&
      !node.cordoned &&
      node.taintKeys.length === 0 &&
      !node.taints?.some(({ effect }) => effect !== "PreferNoSchedule"));
  const open = [...world.nodes.values()]
    .filter((node) => node.ready === "yes" && isOpen(node))
    .sort((a, b) => load(a) - load(b));
  // A hand-written case may schedule an application by rules of its own. A text is the scheduler's refusal.
  const node = application?.schedule ? application.schedule(open) : open[0];
  if (typeof node !== "object")
    return void Object.assign(pod, { state: "Unschedulable", detail: node ?? "0 nodes are available." });
  Object.assign(pod, { nodeName: node.name, state: "Pending", detail: undefined, placedAt: world.clock.now() });
  pod.cas = publishedCas(world);
  if (world.machine(node.name)) world.machine(node.name).hasRunWorkload = true;
  world.changed(node.name);
  world.clock.after(application?.startTime ?? START_TIME, () => isLive(pod) && start(world, pod));
}

function start(world, pod) {
  const { application, onMachinesAfter } = world.faults.crashing ?? {};
  const crashes = application === pod.controller?.name && world.machine(pod.nodeName)?.createdAt > onMachinesAfter;
  const ready = !crashes && world.hasKubelet(pod.nodeName);
  Object.assign(pod, { phase: "Running", ready, readyChangedAt: world.clock.now() });
  Object.assign(pod, crashes ? { state: "CrashLoopBackOff", restarts: 2 } : { state: "Running", cameFrom: undefined });
  world.changed(pod.nodeName);
}

export function startJob(world, node, time) {
  const controller = { apiVersion: "batch/v1", kind: "Job", name: "build" };
  const pod = world.addPod(node, {
    name: `build-${world.podsMade++}`,
    controller,
    runsToCompletion: true,
    placedAt: world.clock.now(),
  });
  world.clock.after(time, () => {
    Object.assign(world.pods.get(pod.uid) ?? {}, { finished: true, ready: false, phase: "Succeeded" });
    world.changed(node);
  });
}

export function controllerOf(world, { kind, name }) {
  const { replicas, createFailure, allowsSurge = true, rollout = "done" } = world.applications.get(name) ?? {};
  return {
    uid: name,
    replicas,
    minReadyTime: 0,
    createFailure,
    ...(kind === "Deployment" && { deployment: { allowsSurge, rollout } }),
  };
}
