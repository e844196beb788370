import type { LiveCluster, LiveMachine } from "./live-cluster";

/** The cluster at one moment. Lists of versions hold each once. */
export interface ClusterState {
  readonly machines: readonly LiveMachine[];
  readonly kubelets: readonly string[];
  readonly apiServers: readonly string[];
  readonly etcd: readonly string[];
  /** Every member that any control plane node knows. */
  readonly members: readonly string[];
  readonly kubeProxy: string;
  readonly movablePods: readonly string[];
}

export async function readCluster(cluster: LiveCluster): Promise<ClusterState> {
  const imageOfKubeProxy = [
    "get",
    "daemonset/kube-proxy",
    "-n",
    "kube-system",
    "-o",
    "jsonpath={.spec.template.spec.containers[0].image}",
  ];
  const [machines, movablePods, image] = await Promise.all([
    cluster.machines(),
    cluster.movablePods(),
    cluster.kubectl(imageOfKubeProxy),
  ]);
  const servers = await Promise.all(
    machines.filter(({ isMaster, kubelet }) => isMaster && kubelet).map(({ name }) => cluster.serversOn(name)),
  );
  return {
    machines,
    kubelets: distinct(machines.map(({ kubelet }) => kubelet ?? "none")),
    apiServers: distinct(servers.map(({ apiServer }) => apiServer)),
    etcd: distinct(servers.map(({ etcd }) => etcd)),
    members: distinct(servers.flatMap(({ voters }) => voters)),
    kubeProxy: image.replace(/.*:v/, ""),
    movablePods,
  };
}

export interface Wanted {
  readonly version: string;
  readonly masters: number;
  readonly workers: number;
  /** The versions of the pools that are held back, by their names. */
  readonly heldBack?: Readonly<Record<string, string>>;
}

export function heldVersionOf({ heldBack = {} }: Wanted, machine: string): string | undefined {
  return Object.entries(heldBack).find(([pool]) => machine.replace(/(-[^-]+){2}$/, "") === pool)?.[1];
}

/** Lists the ways in which this state is not a healthy cluster of the wanted shape. */
export function faultsIn(reading: ClusterState, wanted: Wanted): string[] {
  const masters = reading.machines.filter(({ isMaster }) => isMaster).map(({ name }) => name);
  const differs = (what: string, found: unknown, expected: unknown): string[] =>
    String(found) === String(expected) ? [] : [`${what}: ${String(found)}, not ${String(expected)}`];
  return [
    ...reading.machines.filter(({ healthy }) => !healthy).map(({ name }) => `${name} is not healthy`),
    ...differs("masters", masters.length, wanted.masters),
    ...differs("workers", reading.machines.length - masters.length, wanted.workers),
    ...differs("etcd members", reading.members, masters),
    ...reading.machines.flatMap(({ name, kubelet }) =>
      differs(`the kubelet of ${name}`, kubelet, heldVersionOf(wanted, name) ?? wanted.version),
    ),
    ...differs("API servers", reading.apiServers, wanted.version),
    ...differs("kube-proxy", reading.kubeProxy, wanted.version),
  ];
}

function distinct(values: readonly string[]): string[] {
  return [...new Set(values)].sort();
}
