// Why a pod would have no node after an update, and which lines of the stack file would give it one.
import { CORDON } from "../cluster/drain-markers";
import { HOSTNAME_LABEL, type PodFacts } from "../cluster/pod";
import { type Labels, meets } from "../cluster/selectors";
import type { SizeOffer, WorkloadInventory } from "../impact/inventory";
import {
  ARCHITECTURE_LABELS,
  type FutureNode,
  newNodeIn,
  SIZE_LABELS,
  ZONE_LABELS,
} from "../impact/nodes-after-update";
import { suits, taintsAgainst, unschedulableAmong } from "../impact/scheduling";
import { NODE_NAME_FIELD, type Unmet, unmetBy } from "../impact/unmet";
import { poolInSlot, type PoolSpec, type Taint } from "../spec/cluster-spec";
import { labelOfSlot, POOL_LABEL } from "../spec/names";
import { describeTaint } from "../spec/node-settings";
import { MANAGED_LABELS } from "../spec/reserved";
import { type Change, groupsOf, type GrowingGroup } from "../update/machine-changes";

export interface Future {
  readonly change: Change;
  readonly workloads: WorkloadInventory;
  readonly sizes: readonly SizeOffer[];
  readonly nodes: readonly FutureNode[];
}

/** A group that the pod might run in, and what keeps it off a new node there. */
interface Option {
  readonly group: GrowingGroup;
  readonly node: FutureNode;
  readonly isHome: boolean;
  readonly unmet: readonly Unmet[];
  readonly taints: readonly Taint[];
}

type Edit = Partial<Pick<PoolSpec, "nodeLabels" | "nodeTaints" | "availabilityZones" | "vmSize">>;

/** Speaks of the pod's own pool, or else of the nearest, and of one more that would take the pod as it is declared. */
export function whyNoNode(pod: PodFacts, future: Future): string {
  const { change, workloads, sizes } = future;
  const options = groupsOf(change)
    .filter((group): group is GrowingGroup => group.wanted !== undefined)
    .map((group): Option => {
      const node = newNodeIn(change, group, workloads, sizes);
      const isHome = group.leaving.some(({ name }) => name === pod.nodeName);
      return { group, node, isHome, unmet: unmetBy(node, pod, workloads.volumes), taints: taintsAgainst(pod, node) };
    })
    // The control plane is no place to send an application, unless it is there already and may be.
    .filter((option) => option.group !== change.controlPlane || option.isHome)
    .sort((a, b) => rankOf(a, change) - rankOf(b, change));
  const [first, ...others] = options;
  const open = first && obstaclesIn(first) > 0 ? others.find((option) => obstaclesIn(option) === 0) : undefined;
  return [first, open]
    .flatMap((option) => option ?? [])
    .map((option) => (obstaclesIn(option) > 0 ? asDeclared(pod, option, future) : asItStands(pod, option, future)))
    .join(" ");
}

function obstaclesIn({ unmet, taints }: Option): number {
  return unmet.length + taints.length;
}

// The pod's own pool comes first. The control plane comes first only if no pool is nearer.
function rankOf(option: Option, { controlPlane }: Change): number {
  if (option.group === controlPlane) return obstaclesIn(option) - 0.5;
  return option.isHome ? -1 : obstaclesIn(option);
}

function nameOf({ name }: GrowingGroup): string {
  return name.startsWith("pool ") ? name : `the ${name}`;
}

function describeUnmet({ source, claim, key, operator, values = [] }: Unmet): string {
  if (source === "nodeSelector") return `their nodeSelector ${key}=${values.join()}`;
  const term = `${key} ${operator}${values.length > 0 ? ` [${values.join(", ")}]` : ""}`;
  return source === "volume" ? `claim ${claim} needs ${term}` : `their node affinity ${term}`;
}

function describeObstacles(place: string, { unmet, taints }: Pick<Option, "unmet" | "taints">): string[] {
  const ofVolumes = unmet.filter(({ claim }) => claim).map(describeUnmet);
  const ofPod = unmet.filter(({ claim }) => !claim).map(describeUnmet);
  return [
    ofPod.length > 0 && `The labels of ${place} would not meet ${ofPod.join(", or ")}.`,
    taints.length > 0 && `They do not tolerate the taints of ${place}: ${taints.map(describeTaint).join(", ")}.`,
    ofVolumes.length > 0 && `In ${place} no node can attach the pods' volumes: ${ofVolumes.join(", and ")}.`,
  ].filter((sentence) => sentence !== false);
}

/** The group's settings keep the pod off. Lines for the stack file are given only once they are seen to cure that. */
function asDeclared(pod: PodFacts, option: Option, future: Future): string {
  const { group, unmet, taints } = option;
  const edit = editFor(pod, option, future);
  const ofPods = [
    ...unmet.filter(({ claim }) => !claim).map(({ source }) => `change the pods' ${source}`),
    ...taints.map(() => "add a toleration"),
  ];
  const inPods = [...new Set(ofPods)].join(" and ");
  const isUpToPods = unmet.every(({ claim }) => !claim);
  const remedies = edit
    ? [`In ${group.path}, set ${linesOf(edit).join(" and ")}${isUpToPods ? `, or ${inPods}` : ""}.`]
    : [...new Set(unmet.flatMap((each) => hintFor(each, group, future.change) ?? [])), isUpToPods && `So ${inPods}.`];
  return [...describeObstacles(nameOf(group), option), ...remedies.filter(Boolean)].join(" ");
}

function editFor(
  pod: PodFacts,
  { group, unmet, taints }: Option,
  { change, workloads, sizes }: Future,
): Edit | undefined {
  const pool = poolInSlot(change.spec, group.slot);
  if (!pool) return undefined;
  const now = workloads.nodes.find(({ name }) => name === pod.nodeName)?.labels ?? {};
  const edit = unmet.reduce<Edit>(
    (soFar, each) => ({ ...soFar, ...editToMeet(each, { ...pool, ...soFar }, now, change.spec.location) }),
    taints.length > 0 ? { nodeTaints: pool.nodeTaints.filter((taint) => !taints.includes(taint)) } : {},
  );
  const wanted = { ...pool, ...edit };
  const spec = { ...change.spec, nodePools: { [labelOfSlot(group.slot)]: wanted } };
  const node = newNodeIn({ ...change, spec }, { ...group, wanted }, workloads, sizes);
  return suits(node, pod, workloads.volumes) ? edit : undefined;
}

/** `now` holds the labels of the pod's present node, whose value is kept where it will do. */
function editToMeet(unmet: Unmet, pool: PoolSpec, now: Labels, location: string): Edit {
  const { key, operator, values = [] } = unmet;
  const bound = Number(values[0]);
  const candidates = [now[key], ...values, "true", String(bound + 1), String(bound - 1)];
  const value = candidates.find((each) => each !== undefined && meets({ [key]: each }, unmet));
  if (SIZE_LABELS.includes(key)) return operator === "In" ? { vmSize: value ?? pool.vmSize } : {};
  if (ZONE_LABELS.includes(key)) {
    const zone = value?.startsWith(`${location}-`) ? [value.slice(location.length + 1)] : [];
    return { availabilityZones: [...new Set([...pool.availabilityZones, ...zone])].sort() };
  }
  if (MANAGED_LABELS.test(key) || [POOL_LABEL, NODE_NAME_FIELD].includes(key)) return {};
  const others = Object.entries(pool.nodeLabels).filter(([other]) => other !== key);
  return { nodeLabels: Object.fromEntries(meets({}, unmet) ? others : [...others, [key, value ?? ""]]) };
}

function linesOf({ nodeLabels, nodeTaints, availabilityZones, vmSize }: Edit): string[] {
  const list = (items: readonly string[]): string => `[${items.map((item) => JSON.stringify(item)).join(", ")}]`;
  const labels = Object.entries(nodeLabels ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return [
    nodeLabels && `nodeLabels: ${labels.length > 0 ? `{ ${labels.join(", ")} }` : "{}"}`,
    nodeTaints && `nodeTaints: ${list(nodeTaints.map(describeTaint))}`,
    availabilityZones && `availabilityZones: ${list(availabilityZones)}`,
    vmSize && `vmSize: ${vmSize}`,
  ].flatMap((line) => line ?? []);
}

/** For what no line of the stack file can cure. */
function hintFor({ key, claim }: Unmet, group: GrowingGroup, { controlPlane }: Change): string | undefined {
  if ([HOSTNAME_LABEL, NODE_NAME_FIELD].includes(key))
    return claim ? "A local volume must be moved by hand." : "Each new node has a new name.";
  if (ARCHITECTURE_LABELS.includes(key)) return `The architecture follows from ${group.path}.vmSize.`;
  if ([...ZONE_LABELS, ...SIZE_LABELS].includes(key))
    return `That label follows from ${group.path}.${ZONE_LABELS.includes(key) ? "availabilityZones" : "vmSize"}.`;
  if (group === controlPlane) return "The stack file cannot label a control plane node.";
  const ownLabel = `This pool's nodes have ${POOL_LABEL}=${labelOfSlot(group.slot)}.`;
  if (key === POOL_LABEL) return ownLabel;
  return MANAGED_LABELS.test(key)
    ? `Kubernetes decides which Nodes have ${key}, so nodeLabels cannot hold it. ${ownLabel}`
    : undefined;
}

/** A new node of the group would do. So the group lacks nodes or room, or those that stay differ from a new one. */
function asItStands(pod: PodFacts, { group, node }: Option, { change, workloads, nodes }: Future): string {
  const { volumes } = workloads;
  const key = `${group.path}.${poolInSlot(change.spec, group.slot)?.maxCount ? "minCount" : "count"}`;
  if (unschedulableAmong([pod], [node], volumes).length > 0) {
    const requests = `${pod.requests.cpu} CPU and ${Math.ceil(pod.requests.memory / 2 ** 20)} MiB`;
    return (
      `The nodes of ${nameOf(group)} are too few or too small: each of the pods requests ${requests}, for which a new ` +
      `${group.wanted.vmSize} has no room. Choose a larger ${group.path}.vmSize, or lower the requests.`
    );
  }
  if (group.built + group.kept.length === 0)
    return `They could run in ${nameOf(group)}, but it would have no nodes. Set ${key} to 1 or more, or remove the workload first.`;
  const staying = nodes.filter(({ name }) => group.kept.some((machine) => machine.name === name));
  const shut = staying.find((each) => !suits(each, pod, volumes));
  if (!shut) {
    const apart = pod.keepsApartBy.includes(HOSTNAME_LABEL) ? ", and the pods' anti-affinity allows one on each" : "";
    return `The nodes of ${nameOf(group)} are too few or too small${apart}. Raise ${key}.`;
  }
  const [unmet, taints] = [unmetBy(shut, pod, volumes), taintsAgainst(pod, shut)];
  const commands = taints.map(({ key: taint, effect }) =>
    taint === CORDON.key ? `kubectl uncordon ${shut.name}` : `kubectl taint node ${shut.name} ${taint}:${effect}-`,
  );
  const remedy = unmet.length > 0 ? `Raise ${key}.` : `Run ${commands.join(" and ")}, or raise ${key}.`;
  return [...describeObstacles(`node ${shut.name}`, { unmet, taints }), remedy].join(" ");
}
