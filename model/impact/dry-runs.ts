// The pods and Nodes that an update needs the API server to admit.
import { STATIC_PODS } from "../kubernetes/static-pods";
import { isLive, type PodFacts, workloadKeyOf, workloadOf } from "../cluster/pod";
import { addonImages, etcdImageTag, KUBERNETES_REGISTRY, NODE_ADDONS } from "../kubernetes/images";
import { addonsVersionOf } from "../spec/built-in-addons";
import { binaryVersionOf, poolInSlot } from "../spec/cluster-spec";
import { GENERATION_LENGTH, generationName, labelOfSlot, poolOfSlot } from "../spec/names";
import { registeredLabelsOf } from "../spec/node-settings";
import { type Change, type GroupChange, type GrowingGroup, growingGroupsOf } from "../update/machine-changes";
import { machinesIn } from "../update/rollout-step";
import { groupBy } from "../util/text";
import type { DryRun, NodeDryRun, PodDryRun } from "./admission";
import type { WorkloadInventory } from "./inventory";
import { evictionsOf } from "./pod-moves";

const NODE_CRITICAL = 2_000_001_000;
const NEEDED_BY_NODES: readonly string[] = [...NODE_ADDONS, "calico-node", "cilium"];

/** Those that are essential come first. */
export function dryRunsOf(change: Change, workloads: WorkloadInventory): DryRun[] {
  const pods = workloads.pods.filter((pod) => isLive(pod) && !pod.isDetached);
  const all = [
    ...growingGroupsOf(change).map((group) => newNodeOf(change, group, workloads)),
    ...mirrorPodsOf(change, pods),
    ...daemonPodsOf(change, pods, workloads),
    ...movedPodsOf(change, workloads),
    ...newAddonPodsOf(change, pods),
  ];
  return all.sort((a, b) => Number(b.isEssential) - Number(a.isEssential));
}

/** As its kubelet registers it. Other labels come later, from kubeadm and the cloud provider. */
function newNodeOf({ spec }: Change, group: GrowingGroup, { nodes }: WorkloadInventory): NodeDryRun {
  const pool = poolInSlot(spec, group.slot);
  // No real name suffix has a vowel.
  const name = generationName(group.slot, "a".repeat(GENERATION_LENGTH)) + (pool ? "-000000" : "");
  const peer = nodes.find((node) => machinesOf(group).includes(node.name));
  const labels = {
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": peer?.labels["kubernetes.io/arch"] ?? "amd64",
    ...(pool && registeredLabelsOf(labelOfSlot(group.slot), pool)),
  };
  const uninitialized = { key: "node.cloudprovider.kubernetes.io/uninitialized", value: "true", effect: "NoSchedule" };
  const taints = [...(pool?.nodeTaints ?? []), uninitialized];
  const node = { name, labels, taints, kubeletVersion: `v${group.wanted.kubernetesVersion}` };
  return { what: `a new Node of ${pool ? "" : "the "}${group.name}`, isEssential: true, node };
}

function mirrorPodsOf({ controlPlane, spec }: Change, pods: readonly PodFacts[]): PodDryRun[] {
  if (controlPlane.built <= 0) return [];
  const [kubernetesVersion, { etcdVersion }] = [binaryVersionOf(spec.controlPlane), spec.controlPlane];
  const mirrors = pods.filter(({ isMirror, namespace }) => isMirror && namespace === "kube-system");
  return STATIC_PODS.map((staticPod) => ({
    what: `the mirror pod of ${staticPod}`,
    isEssential: true,
    pod: mirrors.find(({ name }) => machinesOf(controlPlane).some((master) => name === `${staticPod}-${master}`)),
    image: `${KUBERNETES_REGISTRY}/${staticPod}:${staticPod === "etcd" ? etcdImageTag(etcdVersion) : `v${kubernetesVersion}`}`,
    staticPod,
    surgesIn: surges(controlPlane) ? controlPlane.name : undefined,
  }));
}

function daemonPodsOf(change: Change, pods: readonly PodFacts[], { nodes }: WorkloadInventory): PodDryRun[] {
  const daemonSets = groupBy(
    pods.filter(({ controller }) => controller?.kind === "DaemonSet"),
    workloadKeyOf,
  );
  const groups = growingGroupsOf(change).map((group) => ({
    group,
    peers: new Set(machinesOf(group).filter((name) => nodes.some((node) => node.name === name))),
  }));
  return [...daemonSets.values()].flatMap((own) => {
    // A group that has no node yet gets the DaemonSets that run on every node.
    const hosts = groups
      .filter(({ peers }) =>
        peers.size > 0 ? own.some(({ nodeName = "" }) => peers.has(nodeName)) : own.length >= nodes.length,
      )
      .map(({ group }) => group);
    if (hosts.length === 0) return [];
    const [pod] = own;
    const isEssential =
      NEEDED_BY_NODES.includes(pod.controller?.name ?? "") ||
      (change.spec.networkPlugin === "none" && pod.priority >= NODE_CRITICAL);
    // A node can do without any other DaemonSet until an old node has gone and made room.
    const surging = hosts.find((group) => (isEssential ? surges(group) : group.built > group.leaving.length));
    const isAddition = !isEssential && !hosts.some(replacesHealthyMachines);
    return { what: podsOf(pod), isEssential, pod, surgesIn: surging?.name, isAddition };
  });
}

/** A workload that serves nothing on the drained nodes has nothing to lose there. */
function movedPodsOf(change: Change, workloads: WorkloadInventory): PodDryRun[] {
  const moved = evictionsOf(change, workloads)
    .map(({ pod }) => pod)
    .filter(({ controller, ready, isDetached }) => controller && ready && !isDetached);
  return [...groupBy(moved, workloadKeyOf).values()].map(([pod]) => ({
    what: podsOf(pod),
    isEssential: workloadOf(pod) === "kube-system/coredns",
    pod,
  }));
}

function newAddonPodsOf({ spec, controlPlane }: Change, pods: readonly PodFacts[]): PodDryRun[] {
  if (!replacesHealthyMachines(controlPlane)) return [];
  const images = addonImages(addonsVersionOf(spec), spec.componentVersions);
  return Object.entries(images).flatMap(([name, image]) => {
    const pod = pods.find((each) => workloadOf(each) === `kube-system/${name}`);
    return pod && pod.image !== image ? { what: podsOf(pod), isEssential: true, pod, image } : [];
  });
}

function podsOf(pod: PodFacts): string {
  return `the pods of ${workloadKeyOf(pod)}`;
}

function machinesOf({ kept, leaving }: GroupChange): string[] {
  return [...kept, ...leaving].map(({ name }) => name);
}

function replacesHealthyMachines({ leaving }: GroupChange): boolean {
  return leaving.some(({ health }) => health.state === "healthy");
}

/** Whether a new machine must become healthy before an old one has gone. */
function surges({ slot, settings, built, leaving, cleared, wanted }: GroupChange): boolean {
  if (cleared.length > 0) return false;
  return !poolOfSlot(slot) || built > leaving.length || machinesIn(settings.maxSurge, wanted?.count ?? 0) > 0;
}
