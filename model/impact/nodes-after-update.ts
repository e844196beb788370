// The nodes that exist once an update is done, with what a scheduler needs to know of them.
import { reservedMemoryOf } from "../boot/kubelet";
import { CORDON } from "../cluster/drain-markers";
import { evictingTaintsIn, isEvictedBy, labelsAfter, taintsAfter } from "../cluster/node-changes";
import { isPerNode, type PodFacts, type Resources } from "../cluster/pod";
import type { Labels } from "../cluster/selectors";
import { poolInSlot } from "../spec/cluster-spec";
import { MASTER_LABEL, POOL_LABEL, poolOfSlot } from "../spec/names";
import { PASSING_TAINTS } from "../spec/reserved";
import { type Change, groupsOf, type GrowingGroup, growingGroupsOf } from "../update/machine-changes";
import { groupBy, sum } from "../util/text";
import type { NodeDetails, SizeOffer, WorkloadInventory } from "./inventory";

const DEFAULT_MAX_PODS = 110;
export const SIZE_LABELS = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];
export const ARCHITECTURE_LABELS = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];
export const ZONE_LABELS = [
  "topology.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/zone",
  "topology.disk.csi.azure.com/zone",
];

export interface FutureNode extends Pick<NodeDetails, "name" | "taints"> {
  /** One set for each zone that Azure may put it in. */
  readonly labelSets: readonly Labels[];
  readonly room: Resources;
  /** The pods that stay on it. */
  readonly residents: readonly PodFacts[];
}

export function futureNodesOf(change: Change, workloads: WorkloadInventory, sizes: readonly SizeOffer[]): FutureNode[] {
  const leaving = new Set(groupsOf(change).flatMap((group) => group.leaving.map(({ name }) => name)));
  const podsByNode = groupBy(
    workloads.pods.filter(({ finished }) => !finished),
    ({ nodeName }) => nodeName ?? "",
  );
  const marked = new Set(
    groupsOf(change).flatMap(({ kept }) => kept.filter(({ node }) => node?.hasDrainMarkers).map(({ name }) => name)),
  );
  const changes = new Map(change.pools.flatMap(({ kept, nodeChange }) => kept.map(({ name }) => [name, nodeChange])));
  const staying = workloads.nodes
    .filter(({ name }) => !leaving.has(name) && !change.observation?.strayNodes.includes(name))
    .map(({ name, allocatable, ...now }) => {
      const own = changes.get(name);
      const [labels, taints] = own
        ? [labelsAfter(now.labels, own), taintsAfter(now.taints, own)]
        : [now.labels, now.taints];
      const residents = (podsByNode.get(name) ?? []).filter(
        (pod) => pod.deletionDeadline === undefined && !isEvictedBy(evictingTaintsIn(own), pod),
      );
      // A cordon that is not Baton's stays.
      const lasting = taints.filter(({ key }) => (key === CORDON.key ? !marked.has(name) : !PASSING_TAINTS.test(key)));
      return { name, labelSets: [labels], taints: lasting, room: less(allocatable, residents), residents };
    });
  const built = growingGroupsOf(change).flatMap((group) => {
    const node = newNodeIn(change, group, workloads, sizes);
    return Array.from({ length: group.built }, () => node);
  });
  return [...staying, ...built];
}

/** What a machine of this group is like when it has just been built. */
export function newNodeIn(
  change: Change,
  group: GrowingGroup,
  { pods }: WorkloadInventory,
  sizes: readonly SizeOffer[],
): FutureNode {
  const [peer] = [...group.kept, ...group.leaving];
  const perNode = pods.filter((pod) => peer && pod.nodeName === peer.name && !pod.finished && isPerNode(pod));
  const size = sizes.find(({ name }) => name.toLowerCase() === group.wanted.vmSize.toLowerCase());
  return newNodeOf(change, group, size?.architecture ?? "amd64", less(capacityOf(group, size), perNode));
}

export function less({ cpu, memory, pods }: Resources, users: readonly PodFacts[]): Resources {
  const used = (kind: keyof Resources): number => sum(users, ({ requests }) => requests[kind]);
  return { cpu: cpu - used("cpu"), memory: memory - used("memory"), pods: pods - used("pods") };
}

// Counts all of the machine that is not reserved, so that no pod that would fit is refused. Another rule reports an
// unknown size.
function capacityOf({ wanted }: GrowingGroup, size: SizeOffer | undefined): Resources {
  const pods = Number(wanted.kubeletConfig?.maxPods ?? DEFAULT_MAX_PODS);
  return { cpu: size?.cores ?? Infinity, memory: (size?.memory ?? Infinity) - reservedMemoryOf(wanted), pods };
}

function newNodeOf(
  { spec }: Change,
  { slot, wanted }: GrowingGroup,
  architecture: string,
  room: Resources,
): FutureNode {
  const pool = poolInSlot(spec, slot);
  const common = {
    "kubernetes.io/hostname": "(new)",
    ...labelled(["kubernetes.io/os", "beta.kubernetes.io/os"], "linux"),
    ...labelled(ARCHITECTURE_LABELS, architecture),
    ...labelled(SIZE_LABELS, wanted.vmSize),
    ...labelled(["topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"], spec.location),
    ...(pool ? { ...pool.nodeLabels, [POOL_LABEL]: poolOfSlot(slot) ?? "" } : { [MASTER_LABEL]: "" }),
  };
  // Without zones, the cloud provider sets the label to a fault domain's number, and the disk driver leaves it empty.
  const zones =
    wanted.availabilityZones.length > 0
      ? wanted.availabilityZones.map((zone) => `${spec.location}-${zone}`)
      : ["", "0", "1", "2"];
  return {
    name: "(new)",
    labelSets: zones.map((zone) => ({ ...common, ...labelled(ZONE_LABELS, zone) })),
    taints: pool?.nodeTaints ?? [{ key: MASTER_LABEL, effect: "NoSchedule" }],
    room,
    residents: [],
  };
}

function labelled(keys: readonly string[], value: string): Labels {
  return Object.fromEntries(keys.map((key) => [key, value]));
}
