import type {
  V1Container,
  V1Node,
  V1PersistentVolume,
  V1Pod,
  V1PodDisruptionBudget,
  V1PodSpec,
} from "@kubernetes/client-node";
import { selects } from "../../../../model/cluster/selectors";
import type { Budget, NodeDetails, PodDetails, WorkloadInventory } from "../../../../model/impact/inventory";
import type { AsJson, Served } from "../../../../model/kubernetes/api-objects";
import { sum } from "../../../../model/util/text";
import { SECOND } from "../../../../model/util/time";
import type { ApiServer } from "../http";
import { podFacts } from "../objects";
import { amountOf } from "./quantity";

export async function readWorkloads(api: ApiServer): Promise<Omit<WorkloadInventory, "daemonSets">> {
  const [nodes, pods, budgets, volumes] = await Promise.all([
    api.list("/api/v1/nodes", nodeDetails),
    api.list("/api/v1/pods", podDetails),
    api.list("/apis/policy/v1/poddisruptionbudgets", budgetOf),
    api.list("/api/v1/persistentvolumes", ({ spec: { claimRef, nodeAffinity } }: Served<V1PersistentVolume>) =>
      claimRef && nodeAffinity?.required
        ? [[`${claimRef.namespace}/${claimRef.name}`, nodeAffinity.required.nodeSelectorTerms] as const]
        : [],
    ),
  ]);
  return { nodes: nodes.items, pods: pods.items, budgets: budgets.items, volumeReach: new Map(volumes.items.flat()) };
}

function nodeDetails({ metadata, spec, status }: Served<V1Node>): NodeDetails {
  const { cpu, memory, pods } = status?.allocatable ?? {};
  const allocatable = { cpu: amountOf(cpu), memory: amountOf(memory), pods: amountOf(pods) };
  return { name: metadata.name, labels: metadata.labels ?? {}, taints: spec?.taints ?? [], allocatable };
}

function podDetails(object: Served<V1Pod>): PodDetails {
  const facts = podFacts(object);
  const { labels = {}, finalizers = [] } = object.metadata;
  const { spec } = object;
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
function requestOf({ containers, initContainers = [], resources, overhead }: AsJson<V1PodSpec>, kind: string): number {
  const askedBy = (container: AsJson<V1Container>): number => amountOf(container.resources?.requests?.[kind]);
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === "Always");
  const ofContainers = Math.max(sum([...containers, ...sidecars], askedBy), ...initContainers.map(askedBy));
  return (amountOf(resources?.requests?.[kind]) || ofContainers) + amountOf(overhead?.[kind]);
}

function budgetOf({ metadata, spec, status }: Served<V1PodDisruptionBudget>): Budget {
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
