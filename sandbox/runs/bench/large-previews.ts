// The preview of a minor upgrade, on a large cluster and on a tenth of it.
import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { stringify } from "yaml";
import type { LiveCluster } from "../../harness/live-cluster";
import { deployment, NAMESPACE } from "../../harness/workload";
import { eventually } from "../../support/concurrency";
import { logToStderr } from "../../support/log";
import { type BenchCluster, FROM, inBenchCluster, TO } from "./cluster";
import { secondsOfPulumi } from "./previews";
import { PROGRAM, startMeter } from "./readings";

const LARGE = { nodes: 200, releases: 2000, kinds: 200 };
const PODS_IN_A_RELEASE = 10;
const OBJECTS_AT_ONCE = 200;
const SETTLING_MS = 40 * 60_000;

type Size = typeof LARGE;

export function timeLargePreviews(projectDir: string): Promise<object> {
  const tenth = { nodes: LARGE.nodes / 10, releases: LARGE.releases / 10, kinds: LARGE.kinds / 10 };
  return inBenchCluster(projectDir, { nodes: 0, pools: 1, seed: 1 }, { controlPlane: FROM }, async (cluster, live) => {
    await grow(cluster, live, { nodes: 0, releases: 0, kinds: 0 }, tenth);
    const small = await measure(cluster);
    await grow(cluster, live, tenth, LARGE);
    return { tenth: small, large: await measure(cluster) };
  });
}

async function grow({ stack }: BenchCluster, live: LiveCluster, from: Size, to: Size): Promise<void> {
  logToStderr(`Growing to ${to.releases * PODS_IN_A_RELEASE} pods, ${to.releases} releases and ${to.kinds} kinds`);
  stack.set({ kubernetesVersion: FROM, "nodePools.pool0": { vmSize: "Standard_D2ds_v5", count: to.nodes } });
  await stack.up();
  const between = (part: keyof Size): number[] =>
    Array.from({ length: to[part] - from[part] }, (_, at) => from[part] + at);
  const objects = [...between("kinds").map(definitionOf), ...between("releases").flatMap(releaseOf)];
  for (let first = 0; first < objects.length; first += OBJECTS_AT_ONCE)
    await live.apply(...objects.slice(first, first + OBJECTS_AT_ONCE));
  const isSettled = async (): Promise<boolean> => {
    const ready = await live.kubectl(["get", "deployments", "-n", NAMESPACE, "--no-headers"]);
    return ready.split(` ${PODS_IN_A_RELEASE}/${PODS_IN_A_RELEASE} `).length - 1 === to.releases;
  };
  if (!(await eventually(isSettled, SETTLING_MS, 10_000))) throw new Error("Not every pod became ready.");
}

/** The median of three previews, by time. */
async function measure({ sandbox, stack }: BenchCluster): Promise<object> {
  stack.set({ kubernetesVersion: TO });
  const previews = [];
  while (previews.length < 3) {
    const meter = startMeter(sandbox);
    const seconds = await secondsOfPulumi(sandbox, ["preview"], meter.variables);
    const [hook, program] = ["observe", PROGRAM].map((name) => meter.read().find(({ step }) => step === name));
    previews.push({
      seconds,
      hookCpuSeconds: hook?.cpuSeconds,
      hookMegabytes: hook?.megabytes,
      programMegabytes: program?.megabytes,
    });
  }
  return { ...previews.sort((a, b) => a.seconds - b.seconds)[1] };
}

/** A Deployment, and the Secret in which Helm keeps its release, with a manifest of about 25 kB. */
function releaseOf(index: number): object[] {
  const name = `app-${index}`;
  const workload = deployment(name, PODS_IN_A_RELEASE, {}, { nodeSelector: { "baton/pool": "pool0" } });
  const settings = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name },
    data: { id: randomBytes(500).toString("hex") },
  };
  const manifest = [workload, ...Array<object>(22).fill(settings)]
    .map((object) => `---\n${stringify(object)}`)
    .join("");
  const release = gzipSync(JSON.stringify({ name, manifest, chart: { metadata: { name } } })).toString("base64");
  const labels = { owner: "helm", status: "deployed", name };
  const metadata = { name: `sh.helm.release.v1.${name}.v1`, namespace: NAMESPACE, labels };
  return [
    workload,
    { apiVersion: "v1", kind: "Secret", type: "helm.sh/release.v1", metadata, stringData: { release } },
  ];
}

/** Ten kinds share an API group. */
function definitionOf(index: number): object {
  const [group, plural] = [`group${Math.floor(index / 10)}.example.com`, `kind${index}s`];
  const fields = Array.from({ length: 50 }, (_, at) => [`field${at}`, { type: "string" }]);
  const spec = { type: "object", properties: Object.fromEntries(fields) };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { plural, kind: `Kind${index}` },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  };
}
