// The cluster that is measured: one real control plane node, and hollow workers that are full of pods.
import { LiveCluster } from "../../harness/live-cluster";
import { Stack } from "../../harness/pulumi-stack";
import { NAMESPACE } from "../../harness/workload";
import { type EventLog, GROUP_LABEL, PODS_ON_A_NODE, SLOT } from "../../hollow/event-log";
import { eventually } from "../../support/concurrency";
import { logToStderr } from "../../support/log";
import { dataFile } from "../../support/paths";
import type { Sandbox } from "../../workspace/sandbox";
import { inTemporarySandbox } from "../../workspace/temporary";

export const [FROM, TO] = ["1.33.4", "1.34.3"];
const GROUP_SIZE = 50;
export const GROUP_BUDGET = 10;
const SETTLING_MS = 30 * 60_000;

export interface Shape {
  readonly nodes: number;
  readonly pools: number;
  readonly seed: number;
}

export function surgeOf(count: number): number {
  return Math.ceil((count * 33) / 100);
}

export interface Versions {
  readonly controlPlane?: string;
  readonly workers?: string;
  /** Those that the sandbox must have besides. */
  readonly later?: readonly string[];
}

/** Builds the cluster, full of pods, in a sandbox of its own. */
export function inBenchCluster<T>(
  projectDir: string,
  shape: Shape,
  { controlPlane = TO, workers = FROM, later = [] }: Versions,
  work: (cluster: BenchCluster, live: LiveCluster) => Promise<T>,
): Promise<T> {
  const stackFile = dataFile("runs/bench/stack.yaml");
  return inTemporarySandbox(
    { projectDir, stackFile, kubernetesVersions: [controlPlane, ...later] },
    async (sandbox) => {
      logToStderr(`Building one control plane node and ${shape.nodes} hollow workers`);
      const cluster = new BenchCluster(sandbox, shape);
      cluster.stack.set({ kubernetesVersion: controlPlane });
      return work(cluster, await cluster.build(workers));
    },
  );
}

export class BenchCluster {
  readonly stack: Stack;
  /** Each pool's count, by its name. */
  readonly pools: ReadonlyMap<string, number>;

  constructor(
    readonly sandbox: Sandbox,
    readonly shape: Shape,
  ) {
    const { nodes, pools } = shape;
    this.stack = new Stack(sandbox);
    this.pools = new Map(Array.from({ length: pools }, (_, i) => [`pool${i}`, Math.floor((nodes + i) / pools)]));
  }

  async build(version: string): Promise<LiveCluster> {
    this.stack.set({ addons: { cni: { manifests: dataFile("runs/bench/cni.yaml"), stage: "node" } } });
    this.stack.set({ nodePools: { pool0: { vmSize: "Standard_D2ds_v5", count: 0, kubernetesVersion: version } } });
    await this.stack.up();
    const live = await LiveCluster.of(this.sandbox);
    await this.sandbox.control({ kind: "hollow", action: "enable", kubeconfig: live.kubeconfig });
    this.setPools(version);
    await this.stack.up();
    const workloads = [...this.pools].flatMap(([pool, count]) => workloadsOf(pool, count * PODS_ON_A_NODE));
    await live.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } }, ...workloads);
    await this.awaitPods();
    return live;
  }

  /** Without a version, the pools follow the control plane. */
  setPools(kubernetesVersion?: string): void {
    const pools = [...this.pools].map(([name, count]) => [
      name,
      { vmSize: "Standard_D2ds_v5", count, kubernetesVersion },
    ]);
    this.stack.set({ nodePools: Object.fromEntries(pools) });
  }

  /** Times one way of rolling, with the seed's timings. */
  async measure(roll: () => Promise<unknown>): Promise<Run> {
    await this.sandbox.control({ kind: "hollow", action: "begin", seed: this.shape.seed });
    const startedAt = Date.now();
    await roll();
    const endedAt = Date.now();
    await this.awaitPods();
    return {
      startedAt,
      endedAt,
      eventLog: await this.sandbox.control<EventLog>({ kind: "hollow", action: "event-log" }),
    };
  }

  private async awaitPods(): Promise<void> {
    const wanted = this.shape.nodes * PODS_ON_A_NODE;
    const ready = (): Promise<number> => this.sandbox.control({ kind: "hollow", action: "ready-pods" });
    if (!(await eventually(async () => (await ready()) === wanted, SETTLING_MS)))
      throw new Error(`Only ${await ready()} of ${wanted} pods became ready.`);
  }
}

export interface Run {
  readonly startedAt: number;
  readonly endedAt: number;
  readonly eventLog: EventLog;
}

function workloadsOf(pool: string, pods: number): object[] {
  return Array.from({ length: Math.ceil(pods / GROUP_SIZE) }, (_, index) => {
    const metadata = { name: `${pool}-${index}`, namespace: NAMESPACE };
    const labels = { [GROUP_LABEL]: metadata.name };
    const selector = { matchLabels: labels };
    const containers = [{ name: "app", image: "busybox", resources: { limits: { [SLOT]: 1 } } }];
    const template = { metadata: { labels }, spec: { nodeSelector: { "baton/pool": pool }, containers } };
    const replicas = Math.min(GROUP_SIZE, pods - index * GROUP_SIZE);
    return [
      { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { replicas, selector, template } },
      {
        apiVersion: "policy/v1",
        kind: "PodDisruptionBudget",
        metadata,
        spec: { selector, maxUnavailable: GROUP_BUDGET },
      },
    ];
  }).flat();
}
