// Finds the labels and taints that a person has put on a Node, changed, or taken off.
import { EXCLUDE_LABEL } from "../../cluster/drain-markers";
import type { Labels } from "../../cluster/selectors";
import { type ClusterSpec, poolInSlot, poolPath, type Taint } from "../../spec/cluster-spec";
import { MASTER_LABEL, POOL_LABEL, poolOfSlot } from "../../spec/names";
import { describeTaint } from "../../spec/node-settings";
import { KUBERNETES_PREFIX, MANAGED_LABELS, PASSING_TAINTS, STARTUP_TAINTS } from "../../spec/reserved";
import { quote } from "../../util/finding";
import { type Edit, type Keeping, putting, removing, type Replaced } from "./edit";

/** What a Node's `managedFields` and annotations say about who wrote its labels and taints. */
export interface NodeWriters {
  /** The keys of the labels that each field manager owns. */
  readonly labels: readonly { readonly manager: string; readonly keys: readonly string[] }[];
  /** Taints are one field, so this is whoever changed any of them last. */
  readonly taints: string | undefined;
  /** The keys of the taints that Node Feature Discovery lists as its own. */
  readonly discoveredTaints: readonly string[];
}

interface LabelsAndTaints {
  readonly labels: Labels;
  readonly taints: readonly Taint[];
}

type LiveNode = LabelsAndTaints & { readonly writers: NodeWriters };

/** The field managers of the tools with which people change one Node. None of them will do so to its successor. */
const TOOLS =
  /^(kubectl|oc$|k9s|headlamp|dashboard|(free|open)?lens|node-fetch|mozilla|curl|openapi-generator|ansible|terraform|hashicorp|pulumi)/i;
/** These write only taints that `PROGRAMS_TAINTS` has. Baton's hooks send no user agent, and so are "unknown". */
const KUBERNETES = /^(kube(let|adm|-)|unknown$)|cloud-(node|controller)-manager|autoscaler/;
const OTHER_PROGRAMS = /operator|controller|manager|^nfd|feature-discovery|csi|plugin|calico|cilium|flannel|kured/;

const PROGRAMS_TAINTS =
  /ClusterAutoscaler$|kured|(^|\.)(csi\.[^/]+|cluster-autoscaler\.kubernetes\.io|karpenter\.sh|cilium\.io|projectcalico\.org|istio\.io|readiness\.k8s\.io)\//;

const KUBEADM_MARKS: LabelsAndTaints = {
  labels: { [MASTER_LABEL]: "", [EXCLUDE_LABEL]: "" },
  taints: [{ key: MASTER_LABEL, effect: "NoSchedule" }],
};
const NO_KEY_FOR_MASTERS = { whyNot: "none sets the labels or taints of control plane nodes" };

export function editsOfNode(node: LiveNode, { name, slot, builtFrom }: Replaced, wanted: ClusterSpec): Edit[] {
  const pool = poolOfSlot(slot);
  const [before, after] = pool
    ? [builtFrom && registeredIn(builtFrom, pool, slot), registeredIn(wanted, pool, slot)]
    : [wasMarkedByKubeadm(node) ? KUBEADM_MARKS : { labels: {}, taints: [] }, KUBEADM_MARKS];
  const edits = [...labelEdits(node, before, after, pool), ...taintEdits(node, before, after, pool)];
  return edits.map((edit) => ({ ...edit, machine: name }));
}

function registeredIn(spec: ClusterSpec, pool: string, slot: string): LabelsAndTaints {
  const { nodeLabels, nodeTaints = [] } = poolInSlot(spec, slot) ?? {};
  return { labels: { ...nodeLabels, [POOL_LABEL]: pool }, taints: nodeTaints };
}

// It has not marked a node that never finished joining. Baton labels a Node that has registered again with kubectl.
function wasMarkedByKubeadm(node: LiveNode): boolean {
  const hasOwnRole = MASTER_LABEL in node.labels && !writersOf(node, MASTER_LABEL).some((name) => TOOLS.test(name));
  return hasOwnRole || node.labels[EXCLUDE_LABEL] === "";
}

function writersOf({ writers }: LiveNode, label: string): string[] {
  return writers.labels.filter(({ keys }) => keys.includes(label)).map(({ manager }) => manager);
}

function isProgram(manager: string): boolean {
  return !TOOLS.test(manager) && manager !== "unknown" && (KUBERNETES.test(manager) || OTHER_PROGRAMS.test(manager));
}

function labelEdits(
  node: LiveNode,
  before: LabelsAndTaints | undefined,
  after: LabelsAndTaints,
  pool?: string,
): Edit[] {
  const [live, was, next] = [node, before, after].map((each) => new Map(Object.entries(each?.labels ?? {})));
  return Object.keys({ ...node.labels, ...before?.labels }).flatMap((key) => {
    const value = live?.get(key);
    if (value === was?.get(key) || value === next?.get(key)) return [];
    const edit = { target: `label/${key}`, keeping: keepingLabel(key, value, pool) };
    if (value === undefined) return { ...edit, what: `The label ${key} was removed` };
    const writers = writersOf(node, key);
    if (writers.some(isProgram)) return [];
    const what = `The label ${key} was set to ${quote(value)}`;
    if (writers.some((name) => TOOLS.test(name))) return { ...edit, what };
    // Kubernetes' own labels, such as the one that Baton adds for a drain, count only if a person clearly wrote them.
    if (writers.length === 0 || KUBERNETES_PREFIX.test(key)) return [];
    return { ...edit, what, doubt: `Its field manager is ${quote(writers[0])}, which may be a program` };
  });
}

function keepingLabel(key: string, value: string | undefined, pool: string | undefined): Keeping {
  if (!pool) return NO_KEY_FOR_MASTERS;
  if (key === POOL_LABEL) return { whyNot: "Baton reserves this label" };
  if (MANAGED_LABELS.test(key)) return { whyNot: "Kubernetes decides which Nodes have this label" };
  const path = `${poolPath(pool)}.nodeLabels`;
  // YAML would read a name such as 007 or null as something else.
  const name = /^([\d.]|(null|true|false|yes|no|on|off|y|n)$)/i.test(key) ? JSON.stringify(key) : key;
  return value === undefined ? removing(key, path) : putting(`${name}: ${JSON.stringify(value)}`, path);
}

function taintEdits(
  node: LiveNode,
  before: LabelsAndTaints | undefined,
  after: LabelsAndTaints,
  pool?: string,
): Edit[] {
  const { taints: writer, discoveredTaints } = node.writers;
  const isIn = (where: LabelsAndTaints | undefined, taint: Taint): boolean =>
    where?.taints.some((other) => describeTaint(other) === describeTaint(taint)) ?? false;
  const sameAs = ({ taints }: LabelsAndTaints, { key, effect }: Taint): Taint | undefined =>
    taints.find((other) => other.key === key && other.effect === effect);
  const isPersons = ({ key }: Taint): boolean =>
    !PASSING_TAINTS.test(key) && !PROGRAMS_TAINTS.test(key) && !discoveredTaints.includes(key);
  const path = pool && `${poolPath(pool)}.nodeTaints`;
  const doubt =
    writer && !TOOLS.test(writer) && !KUBERNETES.test(writer)
      ? `The field manager of the Node's taints is ${quote(writer)}, which may be a program`
      : undefined;

  // Without the spec that built it, a taint that the kubelet registered cannot be told from a person's.
  const added = (before ? node.taints : [])
    .filter((taint) => isPersons(taint) && !isIn(before, taint) && !isIn(after, taint))
    .map((taint): Edit => {
      const [line, rival] = [`- ${JSON.stringify(describeTaint(taint))}`, sameAs(after, taint)];
      const step = `put \`${line}\` under ${path}${rival ? `, in place of \`${describeTaint(rival)}\`` : ""}`;
      const keeping = path ? { path, step } : NO_KEY_FOR_MASTERS;
      return {
        target: `taint/${taint.key}:${taint.effect}`,
        what: `The taint ${describeTaint(taint)} was added`,
        keeping,
        doubt,
      };
    });
  // Nothing records who has removed a field.
  const removed = (before?.taints ?? [])
    .filter((taint) => isPersons(taint) && !STARTUP_TAINTS.test(taint.key) && !sameAs(node, taint))
    .flatMap((taint) => sameAs(after, taint) ?? [])
    .map((taint) => ({
      target: `taint/${taint.key}:${taint.effect}`,
      what: `The taint ${describeTaint(taint)} was removed`,
      keeping: path ? removing(describeTaint(taint), path) : NO_KEY_FOR_MASTERS,
      doubt,
    }));
  return [...added, ...removed];
}
