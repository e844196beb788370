import {
  type LabelSelector,
  type Labels,
  type NodeSelectorTerm,
  selects,
  type Toleration,
} from "../../../model/selectors";
import type { Taint } from "../../../model/spec";
import type { Budget, NodeDetails, PodDetails, WorkloadSurvey } from "../../../model/survey";
import { sum } from "../../../model/text";
import { SECOND } from "../../../model/time";
import type { ApiServer } from "../api-server";
import { type Metadata, podFacts, type PodObject } from "../objects";
import { amountOf } from "./quantity";

type Quantities = Readonly<Record<string, string | undefined>>;

interface Container {
  readonly restartPolicy?: string;
  readonly resources?: { requests?: Quantities };
  readonly ports?: { hostPort?: number }[];
}

interface Scheduling {
  readonly containers: readonly Container[];
  readonly initContainers?: readonly Container[];
  readonly resources?: { requests?: Quantities };
  readonly overhead?: Quantities;
  readonly nodeSelector?: Labels;
  readonly tolerations?: Toleration[];
  readonly terminationGracePeriodSeconds?: number;
  readonly affinity?: {
    nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: { nodeSelectorTerms: NodeSelectorTerm[] } };
    podAntiAffinity?: {
      requiredDuringSchedulingIgnoredDuringExecution?: { topologyKey: string; labelSelector?: LabelSelector }[];
    };
  };
}

interface NodeObject {
  readonly metadata: Metadata;
  readonly spec?: { taints?: Taint[] };
  readonly status?: { allocatable?: Quantities };
}

interface BudgetObject {
  readonly metadata: Metadata;
  readonly spec: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: string;
  };
  readonly status?: { expectedPods?: number; desiredHealthy?: number; currentHealthy?: number };
}

interface VolumeObject {
  readonly spec: {
    claimRef?: { namespace: string; name: string };
    nodeAffinity?: { required?: { nodeSelectorTerms: NodeSelectorTerm[] } };
  };
}

export async function readWorkloads(api: ApiServer): Promise<Omit<WorkloadSurvey, "daemonSets">> {
  const [nodes, pods, budgets, volumes] = await Promise.all([
    api.list("/api/v1/nodes", nodeDetails),
    api.list("/api/v1/pods", podDetails),
    api.list("/apis/policy/v1/poddisruptionbudgets", budgetOf),
    api.list("/api/v1/persistentvolumes", ({ spec: { claimRef, nodeAffinity } }: VolumeObject) =>
      claimRef && nodeAffinity?.required
        ? [[`${claimRef.namespace}/${claimRef.name}`, nodeAffinity.required.nodeSelectorTerms] as const]
        : [],
    ),
  ]);
  return { nodes: nodes.items, pods: pods.items, budgets: budgets.items, volumeReach: new Map(volumes.items.flat()) };
}

function nodeDetails({ metadata, spec, status }: NodeObject): NodeDetails {
  const { cpu, memory, pods } = status?.allocatable ?? {};
  const allocatable = { cpu: amountOf(cpu), memory: amountOf(memory), pods: amountOf(pods) };
  return { name: metadata.name, labels: metadata.labels ?? {}, taints: spec?.taints ?? [], allocatable };
}

function podDetails(object: PodObject & { spec: Scheduling }): PodDetails {
  const facts = podFacts(object);
  const { labels = {}, finalizers = [] } = object.metadata;
  const spec: Scheduling = object.spec;
  const owner = facts.controller?.name.replace(`-${labels["pod-template-hash"]}`, "");
  const repelled = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return {
    ...facts,
    workload: `${facts.namespace}/${owner ?? facts.name}`,
    labels,
    finalizers,
    nodeSelector: spec.nodeSelector ?? {},
    requiredTerms: spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    tolerations: spec.tolerations ?? [],
    keepsApart:
      repelled.some(
        ({ topologyKey, labelSelector }) => topologyKey === "kubernetes.io/hostname" && selects(labelSelector, labels),
      ) || spec.containers.some(({ ports }) => ports?.some(({ hostPort }) => hostPort)),
    requests: { cpu: requestOf(spec, "cpu"), memory: requestOf(spec, "memory"), pods: 1 },
    gracePeriod: (spec.terminationGracePeriodSeconds ?? 0) * SECOND,
  };
}

// Init containers run one by one before the rest, except sidecars, which run beside them.
function requestOf({ containers, initContainers = [], resources, overhead }: Scheduling, kind: string): number {
  const askedBy = (container: Container): number => amountOf(container.resources?.requests?.[kind]);
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === "Always");
  const ofContainers = Math.max(sum([...containers, ...sidecars], askedBy), ...initContainers.map(askedBy));
  return (amountOf(resources?.requests?.[kind]) || ofContainers) + amountOf(overhead?.[kind]);
}

function budgetOf({ metadata, spec, status }: BudgetObject): Budget {
  const { expectedPods = 0, desiredHealthy = 0, currentHealthy = 0 } = status ?? {};
  const key = spec.maxUnavailable === undefined ? "minAvailable" : "maxUnavailable";
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    selector: spec.selector,
    demand: `${key}: ${spec[key] ?? "unset"}`,
    guardsUnready: spec.unhealthyPodEvictionPolicy !== "AlwaysAllow",
    expectedPods,
    desiredHealthy,
    currentHealthy,
  };
}
