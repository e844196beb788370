// The world's Kubernetes API and its etcd.
import { createHash } from "node:crypto";
import { SECOND } from "../../model/util/time";

export function kubernetesOf(world) {
  const { nodes, pods, clock } = world;
  const podsOn = (node) => [...pods.values()].filter(({ nodeName }) => nodeName === node).map((pod) => ({ ...pod }));
  const calls = {
    listNodesAndPods: () => ({ nodes: structuredClone(nodes), allPods: () => pods.values(), podsOn }),
    watch: () => ({
      nodes,
      allPods: () => pods.values(),
      podsOn: (node) => podsOn(node).filter(({ name }) => name !== world.faults.podUnseenByWatch),
      changed: (within) => clock.sleep(within),
      close: () => undefined,
    }),
    listPodsOn: podsOn,
    listDaemonSets: () => new Set(Object.keys(world.addons).map((name) => `kube-system/${name}`)),
    listAddons: () => structuredClone(world.addons),
    askApiServer: (master) =>
      world.canAsk(master) ? { version: nodes.get(master).kubeletVersion, ready: true } : undefined,
    async evict({ uid }, grace = 5) {
      const pod = pods.get(uid);
      if (!pod) return { accepted: true };
      const reason = refusalOf(world, pod);
      await world.act(`${reason ? "refuse" : "evict"} ${pod.name}`);
      if (reason) return { accepted: false, reason, retryAfter: world.faults.evictionRetryAfter ?? 0 };
      Object.assign(pod, { ready: false, deletionDeadline: clock.now() + grace * SECOND });
      // Only its kubelet can confirm that a pod has stopped.
      clock.after(grace * SECOND, () => world.isRunning(pod.nodeName) && pods.delete(uid));
      if (pod.controller?.kind === "ReplicaSet") reschedule(world, pod);
      return { accepted: true };
    },
    listAttachedVolumes: (node) => world.volumes.get(node) ?? [],
    async addDrainMarkers(name, marks) {
      await world.act(`mark ${name} ${marks.join(",")}`);
      const node = nodes.get(name);
      if (!node) return;
      node.hasDrainMarkers = true;
      if (marks.includes("cordon")) node.cordoned = true;
      if (marks.includes("taint")) node.taintKeys = ["baton/retiring"];
    },
    async removeDrainMarkers(name) {
      await world.act(`unmark ${name}`);
      if (nodes.get(name)?.hasDrainMarkers)
        Object.assign(nodes.get(name), { hasDrainMarkers: false, cordoned: false, taintKeys: [] });
    },
    async deleteNode(name) {
      await world.act(`delete node ${name}`);
      nodes.delete(name);
      for (const { uid } of podsOn(name)) pods.delete(uid);
    },
    async apply({ path, body }) {
      await world.act(`apply ${path.split("/").at(-1)}`);
      world.objects.set(path, body);
    },
    remove: (path) => void world.objects.delete(path),
  };
  const whileServing =
    (call) =>
    async (...values) => {
      if (!world.isServing()) throw new Error("The API server does not answer.");
      return call(...values);
    };
  return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, whileServing(call)]));
}

function refusalOf({ budgets, pods }, pod) {
  const own = budgets.filter(({ controller }) => controller === pod.controller?.name);
  if (own.length > 1) return "This pod has more than one PodDisruptionBudget, which eviction does not support.";
  const [budget] = own;
  if (!budget) return undefined;
  const others = [...pods.values()].filter((p) => p !== pod && p.ready && p.controller?.name === budget.controller);
  return others.length < budget.minAvailable
    ? `The disruption budget ${budget.controller} needs ${budget.minAvailable} healthy pods.`
    : undefined;
}

// Onto the oldest node that will take it, which is the worst choice during a roll.
function reschedule(world, { name, controller }) {
  const node = [...world.nodes.values()].find(
    (node) => !node.isMaster && node.ready === "yes" && !node.cordoned && node.taintKeys.length === 0,
  );
  const pod = world.addPod(node?.name, { name: `${name}+`, controller, ready: false });
  if (node) world.clock.after(8 * SECOND, () => (pod.ready = pod.deletionDeadline === undefined));
}

export function etcdOf(world) {
  const requireLeaderAt = (master) => {
    if (!world.canAsk(master)) throw new Error(`etcd on ${master} does not answer.`);
  };
  return {
    async members(masters) {
      const answers = ({ name }) => masters.includes(name) && world.canAsk(name);
      if (!world.members.some((member) => answers(member) && !member.isLearner)) return [];
      return world.members.map(({ version, ...member }) => ({
        ...member,
        ...(answers(member) && { status: { version, leaderId: world.leader().id, errors: [] } }),
      }));
    },
    async snapshot(master, consume) {
      requireLeaderAt(master);
      const database = Buffer.from(`all of the cluster's objects, and ${world.context.keys.clusterCas[0].certificate}`);
      await consume([database, createHash("sha256").update(database).digest()]);
    },
    async removeMember(via, id) {
      requireLeaderAt(via);
      await world.act(`remove member ${id}`);
      world.members = world.members.filter((member) => member.id !== id);
    },
    async moveLeadership(leader, toId) {
      requireLeaderAt(leader);
      await world.act(`lead ${toId}`);
      world.leaderId = toId;
    },
  };
}
