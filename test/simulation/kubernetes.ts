// The Kubernetes API, as one process sees it.
import { unreachable } from "../../hooks/clients/kubernetes/http";
import { holderIn } from "../../model/boot/cluster-objects";
import { isEvictedBy } from "../../model/cluster/node-changes";
import { workloadKeyOf } from "../../model/cluster/pod";
import { describeTaint } from "../../model/spec/node-settings";
import { DAY, SECOND } from "../../model/util/time";
import { aBudget, NOW, someSurroundings } from "../support/model";
import { controllerOf, deleteSurplus, podsOf, replacePod, stopPod } from "./applications";
import { DAEMON_SETS, podsBehind, removeNode } from "./controllers";
import { isAccepted, keysOn, publishedCas, servingMasters } from "./keys";
import { API_ADDRESS } from "./world";

export function kubernetesOf(world, actor, retryTimeout, keys) {
  const { nodes, pods, clock } = world;
  const act = (line) => world.act(line, actor);
  const calls = {
    listNodesAndPods: () => copyOf(world),
    listNodes: () => copyOf({ nodes, pods: new Map() }).nodes,
    watch: () => ({
      get nodes() {
        return world.frozen?.nodes ?? nodes;
      },
      allPods: () => world.frozen?.allPods() ?? pods.values(),
      podsOn: (node) =>
        (world.frozen ?? world).podsOn(node).filter(({ name }) => name !== world.faults.podUnseenByWatch),
      podsOf: (workload) =>
        [...(world.frozen?.allPods() ?? pods.values())].filter(
          (pod) => pod.controller && workload.endsWith(pod.controller.name) && workloadKeyOf(pod) === workload,
        ),
      budgetsIn: () => budgetsOf(world),
      changed: (within, node) =>
        new Promise((resolve) => {
          const wake = () => {
            timer.action = undefined;
            waiting.delete(wake);
            if (!actor.isDead) resolve(undefined);
          };
          const [timer, waiting] = [clock.after(within, wake), world.watchers.get(node) ?? new Set()];
          world.watchers.set(node, waiting.add(wake));
        }),
      close: () => undefined,
    }),
    listPodsOn: (node) => world.podsOn(node).map((pod) => ({ ...pod })),
    listDaemonSets: () => daemonSetsOf(world),
    readSurroundings: () => surroundingsOf(world),
    readController: (_, controller) => controllerOf(world, controller),
    listReplicas: () =>
      [...world.applications]
        .filter(([, { kind }]) => ["Deployment", "StatefulSet"].includes(kind))
        .map(([name, { kind, replicas }]) => ({
          namespace: "shop",
          controller: { apiVersion: "apps/v1", kind, name },
          replicas,
        })),
    listAddons: () =>
      Object.fromEntries(
        Object.entries(world.addons).map(([name, image]) => [name, { image, podsBehind: podsBehind(world, name) }]),
      ),
    async evict({ uid }, grace = 5) {
      const pod = pods.get(uid);
      if (!pod || pod.deletionDeadline !== undefined) return { accepted: true };
      const reason = refusalOf(world, pod);
      await act(`${reason ? "refuse" : "evict"} ${pod.name}`);
      if (reason) return { accepted: false, reason, retryAfter: world.faults.evictionRetryAfter ?? 0 };
      world.stoppedPods.set(uid, pod);
      if (pod.ready) pod.cameFrom = pod.nodeName;
      stopPod(world, pod, grace);
      return { accepted: true };
    },
    async deletePod({ uid, name }) {
      await act(`delete pod ${name}`);
      if (!pods.has(uid)) return;
      world.stoppedPods.set(uid, pods.get(uid));
      stopPod(world, pods.get(uid));
    },
    async detachPod({ uid, name }) {
      const pod = pods.get(uid);
      if (world.faults.detachRefusal || !pod || pod.isDetached) return world.faults.detachRefusal;
      await act(`detach ${name}`);
      replacePod(world, Object.assign(pod, { isDetached: true, cameFrom: pod.nodeName }));
      return world.reconcile(pod.nodeName);
    },
    async reattachPod({ uid, name }) {
      const pod = pods.get(uid);
      if (!pod?.isDetached || pod.deletionDeadline !== undefined) return;
      await act(`reattach ${name}`);
      Object.assign(pod, { isDetached: false, isReplaced: false, cameFrom: undefined });
      deleteSurplus(world, pod.controller.name);
      world.reconcile(pod.nodeName);
    },
    isOnlyEndpoint: ({ uid, controller }) =>
      !podsOf(world, controller.name).some((pod) => pod.ready && pod.uid !== uid),
    listAttachedVolumes: (node) => world.volumes.get(node) ?? [],
    async addDrainMarkers(name, markers, cordonedFor) {
      await act(`mark ${name} ${markers.join(",")}`);
      const node = nodes.get(name);
      if (!node) return;
      node.hasDrainMarkers = true;
      // A cordon that a person set stays theirs.
      if (markers.includes("cordon") && !node.cordoned)
        Object.assign(node, { cordoned: true, hasOwnCordon: true, cordonedFor });
      if (markers.includes("exclude")) node.isExcluded = true;
      if (markers.includes("taint")) node.taintKeys = ["baton/retiring"];
      world.changed(name);
    },
    async removeDrainMarkers(name) {
      await act(`unmark ${name}`);
      const node = nodes.get(name);
      if (!node?.hasDrainMarkers) return;
      Object.assign(node, {
        hasDrainMarkers: false,
        cordoned: node.cordoned && !node.hasOwnCordon,
        hasOwnCordon: false,
        cordonedFor: undefined,
        isExcluded: node.isMaster,
        taintKeys: [],
      });
      world.reconcile(name);
    },
    async changeNode(name, change) {
      await act(`change ${name} ${change.taintsToAdd.map(describeTaint).join()}`.trim());
      if (!nodes.has(name)) return;
      world.changeNode(name, change);
      // The taint manager asks no budget.
      const taints = nodes.get(name).taints.filter(({ effect }) => effect === "NoExecute");
      for (const pod of world.podsOn(name).filter((each) => !each.isMirror && isEvictedBy(taints, each))) {
        await act(`taint kills ${pod.name}`);
        stopPod(world, pod);
      }
      world.reconcile(name);
    },
    async deleteNode({ name }) {
      await act(`delete node ${name}`);
      removeNode(world, name);
    },
    async apply({ path, body }) {
      const name = path.split("/").at(-1);
      // The copy for reviews changes nothing that runs.
      if (name !== "baton-cluster-state") await act(`apply ${name}`);
      world.objects.set(path, body);
      world.reconcile();
    },
  };
  return {
    ...whileServing(calls, world, actor, retryTimeout, keys),
    async askApiServer(master) {
      if (!world.canAsk(master)) return undefined;
      const { version, binaryVersion = version, emulatedMinor } = world.vms.get(master);
      return { version: binaryVersion, emulatedMinor, ready: true, certificateExpiresAt: NOW + 365 * DAY };
    },
  };
}

export function credentialsOf(world, actor, retryTimeout, keys) {
  const calls = {
    now: () => world.clock.now(),
    async rewriteSecrets() {
      await world.act("rewrite the Secrets", actor);
      world.encryptedWith = new Set(servingMasters(world).map((vm) => keysOn(vm).secrets[0]));
      return 1;
    },
    reissueTokens: () => [],
    namespacesWithout: (bundle) => (publishedCas(world).join("\n") === bundle.trim() ? [] : ["shop"]),
    deleteBootstrapTokens(isChosen) {
      for (const [path, { stringData }] of world.objects)
        if (stringData?.description && isChosen(holderIn(stringData.description))) world.objects.delete(path);
    },
  };
  return whileServing(calls, world, actor, retryTimeout, keys);
}

function whileServing(calls, world, actor, retryTimeout, keys) {
  const { clock } = world;
  const waiting =
    (call) =>
    async (...values) => {
      for (
        const deadline = clock.now() + retryTimeout;
        !world.isServing() || world.faults.blocksApi || (world.madeKeys.size > 0 && !isAccepted(world, keys));
        await clock.sleep(5 * SECOND, undefined, actor)
      )
        if (clock.now() >= deadline) throw unreachable(API_ADDRESS, new Error("timed out"));
      return call(...values);
    };
  return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, waiting(call)]));
}

function daemonSetsOf(world) {
  const names = Object.keys(world.addons).filter(
    (name) => DAEMON_SETS.includes(name) || world.addons[name] === "a DaemonSet",
  );
  return new Set(names.map((name) => `kube-system/${name}`));
}

function surroundingsOf(world) {
  return someSurroundings({ daemonSets: daemonSetsOf(world), ...world.surroundings });
}

function budgetsOf(world) {
  return world.budgets.map(({ controller, minAvailable, managedBy }) =>
    aBudget(controller, podsOf(world, controller).filter(({ ready }) => ready).length, minAvailable, { managedBy }),
  );
}

const SPARE_NODE = { name: "spare", labels: {}, taints: [], allocatable: { cpu: 1e3, memory: 1e15, pods: 1e3 } };

/**
 * What a preview reads. It sees no budget, so that a budget acts as one that turns strict during the roll. Likewise it
 * sees a spare node, so that a lack of room shows only then.
 */
export function inventoryOf(world) {
  const deployments = [...world.applications].map(([name, { kind }]) => [
    `shop/${name}`,
    controllerOf(world, { kind, name }),
  ]);
  return {
    ...surroundingsOf(world),
    nodes: [SPARE_NODE],
    pods: copyOf(world).allPods(),
    budgets: [],
    deployments: new Map(deployments),
  };
}

export function copyOf(world) {
  const pods = [...world.pods.values()].map((pod) => ({ ...pod }));
  return {
    nodes: new Map([...world.nodes].map(([name, node]) => [name, { ...node }])),
    allPods: () => pods,
    podsOn: (node) => pods.filter(({ nodeName }) => nodeName === node),
  };
}

function refusalOf({ budgets, pods }, pod) {
  const own = budgets.filter(({ controller }) => controller === pod.controller?.name);
  if (own.length > 1) return "This pod has more than one PodDisruptionBudget, which eviction does not support.";
  const [budget] = own;
  if (!budget || pod.phase === "Pending") return undefined;
  const others = [...pods.values()].filter((p) => p !== pod && p.ready && p.controller?.name === budget.controller);
  return others.length < budget.minAvailable
    ? `The disruption budget ${budget.controller} needs ${budget.minAvailable} healthy pods.`
    : undefined;
}
