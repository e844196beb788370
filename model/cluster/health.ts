// Decides whether a machine is healthy. Replacement, the control plane check, repair and verify all use this.
import { STATIC_PODS, type StaticPod } from "../kubernetes/static-pods";
import { minorOf, versionOfImage } from "../kubernetes/versions";
import { runsKubeProxy } from "../spec/built-in-addons";
import { binaryVersionOf, type ClusterSpec, isHeld } from "../spec/cluster-spec";
import { AWAITS_LABELS } from "../spec/names";
import { NOT_SEEN, type Seen } from "../util/seen";
import { MINUTE } from "../util/time";
import type { ApiServerFacts, EtcdMember, MachineFacts, NodeFacts } from "./facts";
import type { PodFacts } from "./pod";

/** How long a machine may be unhealthy before it counts as broken. */
const BROKEN_AFTER = 5 * MINUTE;
/** How long a new machine may take to register its Node. */
export const BOOT_ALLOWANCE = 20 * MINUTE;

const UNINITIALISED = "node.cloudprovider.kubernetes.io/uninitialized";
const UNFIT_TAINTS = ["not-ready", "unreachable", "network-unavailable"].map((name) => `node.kubernetes.io/${name}`);

export type Health =
  | { readonly state: "healthy" }
  /** An "unhealthy" machine may recover by itself. A "broken" one is replaced. */
  | { readonly state: "unhealthy" | "broken"; readonly reason: string };

export interface WorkerEvidence {
  readonly machine: MachineFacts;
  readonly node: NodeFacts | undefined;
  readonly pods: readonly PodFacts[];
  /** The cluster's, which says whether it runs kube-proxy. */
  readonly spec?: ClusterSpec;
}

export interface MasterEvidence extends WorkerEvidence {
  readonly members: Seen<readonly EtcdMember[]>;
  readonly apiServer: ApiServerFacts | undefined;
}

interface Fault {
  readonly reason: string;
  /** When it counts as broken. Infinity where the machine is probably not the cause. */
  readonly brokenAt: number;
}

export function judgeWorker(evidence: WorkerEvidence, now: number): Health {
  return verdict([...machineFaults(evidence), ...usabilityFaults(evidence, everyNodeRuns(evidence))], now);
}

/** Until the node addons exist, no Node is initialised or has a route, so neither is required. */
export function judgeMaster(evidence: MasterEvidence, hasNodeAddons: boolean, now: number): Health {
  const own = [...staticPodFaults(evidence, evidence.apiServer?.ready === true), ...serverFaults(evidence)];
  return verdict(masterFaults(evidence, own, hasNodeAddons), now);
}

/** For a reader, who can ask neither etcd nor one particular API server. */
export function judgeMasterByPods(evidence: WorkerEvidence, hasNodeAddons: boolean, now: number): Health {
  return verdict(masterFaults(evidence, staticPodFaults(evidence, true), hasNodeAddons), now);
}

export function isServingByPods(evidence: WorkerEvidence): boolean {
  const servers = ["etcd", "kube-apiserver"] as const;
  return !evidence.machine.stopped && servers.every((server) => staticPodOf(evidence, server)?.ready);
}

function masterFaults(evidence: WorkerEvidence, own: readonly Fault[], hasNodeAddons: boolean): Fault[] {
  const addons = [...everyNodeRuns(evidence), "cloud-controller-manager"];
  return [...machineFaults(evidence), ...own, ...(hasNodeAddons ? usabilityFaults(evidence, addons) : [])];
}

function everyNodeRuns({ spec }: WorkerEvidence): string[] {
  return [...(!spec || runsKubeProxy(spec) ? ["kube-proxy"] : []), "cloud-node-manager"];
}

function verdict(faults: readonly Fault[], now: number): Health {
  const lasting = faults.find((fault) => fault.brokenAt <= now);
  if (lasting) return { state: "broken", reason: lasting.reason };
  return faults[0] ? { state: "unhealthy", reason: faults[0].reason } : { state: "healthy" };
}

function machineFaults({ machine, node }: WorkerEvidence): Fault[] {
  if (machine.provisioning === "deleting") return [{ reason: "it is being deleted", brokenAt: 0 }];
  if (machine.stopped) return [{ reason: "it is powered off", brokenAt: 0 }];
  if (node) return [];
  if (machine.provisioning === "failed") return [{ reason: "it failed to boot", brokenAt: 0 }];
  return [{ reason: "it has no Node", brokenAt: machine.createdAt + BOOT_ALLOWANCE }];
}

function usabilityFaults({ node, pods }: WorkerEvidence, daemonSets: readonly string[]): Fault[] {
  if (!node) return [];
  if (node.ready !== "yes") {
    return [{ reason: `its Node is not Ready (${node.notReadyReason})`, brokenAt: node.readyChangedAt + BROKEN_AFTER }];
  }
  // These depend on addons. If an addon is at fault, a new machine would be no better, so they never count as broken.
  const reasons = [
    ...(node.taintKeys.includes(UNINITIALISED) ? ["the cloud provider has not initialised its Node"] : []),
    ...(node.routed ? [] : ["its pods have no route"]),
    ...(AWAITS_LABELS in node.labels ? ["the control plane has not put its pool's labels on its Node"] : []),
    ...node.taintKeys.filter((key) => UNFIT_TAINTS.includes(key)).map((key) => `its Node has the taint ${key}`),
    ...daemonSets.flatMap((name) => {
      const own = pods.filter((pod) => daemonSetOf(pod) === `kube-system/${name}`);
      return own.some((pod) => pod.ready) ? [] : [`${name} is not ready on it (${own[0]?.state ?? "no pod"})`];
    }),
  ];
  return reasons.map((reason) => ({ reason, brokenAt: Infinity }));
}

function staticPodFaults(evidence: WorkerEvidence, mayBeServing: boolean): Fault[] {
  const { node } = evidence;
  if (!node) return [];
  const faults: Fault[] = [];
  if (node.ready === "unknown")
    faults.push({ reason: "its kubelet has stopped reporting", brokenAt: node.readyChangedAt + BROKEN_AFTER });
  for (const component of STATIC_PODS) {
    const pod = staticPodOf(evidence, component);
    // A mirror pod that someone deleted comes back by itself, and nothing says since when it is gone.
    const brokenAt = (pod?.readyChangedAt ?? (mayBeServing ? Infinity : node.createdAt)) + BROKEN_AFTER;
    if (!pod?.ready) faults.push({ reason: `${component} is not ready (${pod?.state ?? "no pod"})`, brokenAt });
  }
  return faults;
}

function serverFaults(evidence: MasterEvidence): Fault[] {
  const { node, members, apiServer } = evidence;
  const member = memberIn(evidence);
  if (!node) return [];
  const faults: Fault[] = [];
  const passing = (reason: string): number => faults.push({ reason, brokenAt: Infinity });
  if (members === NOT_SEEN) passing("etcd does not answer");
  else if (!member) faults.push({ reason: "it is not a member of etcd", brokenAt: node.createdAt + BROKEN_AFTER });
  else if (member.isLearner) passing("its etcd member does not vote yet");
  else if (!member.status) passing("its etcd member does not answer");
  else if (member.status.errors.length > 0) passing(`its etcd member reports ${member.status.errors.join("; ")}`);
  if (!apiServer?.ready) passing(apiServer ? "its API server is not ready" : "its API server does not answer");
  return faults;
}

function memberIn({ machine, members }: MasterEvidence): EtcdMember | undefined {
  return members === NOT_SEEN ? undefined : members.find(({ name }) => name === machine.name);
}

function staticPodOf({ machine, pods }: WorkerEvidence, component: StaticPod): PodFacts | undefined {
  return pods.find(
    (pod) => pod.isMirror && pod.namespace === "kube-system" && pod.name === `${component}-${machine.name}`,
  );
}

export function daemonSetOf(pod: PodFacts): string | undefined {
  return pod.controller?.kind === "DaemonSet" ? `${pod.namespace}/${pod.controller.name}` : undefined;
}

export interface MasterVersions extends Partial<Record<StaticPod | "kubelet", string>> {
  /** The version that its API server behaves as, if that is older than the program's. */
  readonly emulated?: string;
}

/** The version as which its API server serves and stores. */
export function servedVersionOf(versions: MasterVersions): string | undefined {
  return versions.emulated ?? versions["kube-apiserver"];
}

/**
 * The versions that a control plane node runs. etcd and the API server are asked. For the other two, the image's tag is
 * used.
 */
export function versionsOf(evidence: MasterEvidence): MasterVersions {
  const imageVersion = (component: StaticPod): string | undefined =>
    versionOfImage(staticPodOf(evidence, component)?.image ?? "");
  const kubelet = evidence.node?.kubeletVersion;
  const binary = evidence.apiServer?.version ?? imageVersion("kube-apiserver");
  // An API server names only the minor version that it emulates, and the kubelet beside it has the patch. The kubelet
  // also stands in for an API server that does not answer.
  const minor = evidence.apiServer ? evidence.apiServer.emulatedMinor : kubelet && minorOf(kubelet);
  const emulates = kubelet && binary && minor === minorOf(kubelet) && minor !== minorOf(binary);
  return {
    ...(emulates && { emulated: kubelet }),
    kubelet,
    etcd: memberIn(evidence)?.status?.version ?? imageVersion("etcd"),
    "kube-apiserver": binary,
    "kube-controller-manager": imageVersion("kube-controller-manager"),
    "kube-scheduler": imageVersion("kube-scheduler"),
  };
}

export function versionFault(versions: MasterVersions, spec: ClusterSpec, slot: string): string | undefined {
  if (isHeld(spec, slot)) return undefined;
  const { kubernetesVersion, etcdVersion, binaryVersion } = spec.controlPlane;
  const others: MasterVersions = { kubelet: kubernetesVersion, etcd: etcdVersion };
  for (const component of ["kubelet", ...STATIC_PODS] as const) {
    const [version, wanted] = [versions[component], others[component] ?? binaryVersionOf(spec.controlPlane)];
    if (version !== undefined && version !== wanted) return `its ${component} runs ${version}, not ${wanted}`;
  }
  const isAhead = binaryVersion && versions.kubelet && servedVersionOf(versions) === binaryVersion;
  return isAhead ? `its kube-apiserver does not emulate ${minorOf(kubernetesVersion)}` : undefined;
}

export function kubeletVersionFault(node: NodeFacts | undefined, wanted: string): string | undefined {
  return node && node.kubeletVersion !== wanted ? `its kubelet runs ${node.kubeletVersion}, not ${wanted}` : undefined;
}
