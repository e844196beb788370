// How a live Node gets from the labels, taints and annotations that it may have to those that its pool declares.
import type { V1Node } from "@kubernetes/client-node";
import type { Served } from "../kubernetes/api-objects";
import type { NodeSettings, Taint } from "../spec/cluster-spec";
import { AWAITS_LABELS } from "../spec/names";
import { describeTaint, identityOfTaint } from "../spec/node-settings";
import { STARTUP_TAINTS } from "../spec/reserved";
import type { NodePatch } from "./drain-markers";
import type { NodeFacts } from "./facts";
import type { PodFacts } from "./pod";
import { type Labels, tolerates } from "./selectors";

/** As in a merge patch, null removes a key. */
type Entries = Readonly<Record<string, string | null>>;

export interface NodeChange {
  readonly labels: Entries;
  readonly annotations: Entries;
  readonly taintsToRemove: readonly Taint[];
  readonly taintsToAdd: readonly Taint[];
}

/**
 * `applied` are the settings that some of the Nodes may have. What none of them holds is somebody else's, and stays. A
 * taint that all of them hold is not put back, because a program may have lifted it on purpose.
 */
export function changeTo(wanted: NodeSettings, applied: readonly NodeSettings[]): NodeChange {
  const entriesOf = (key: "nodeLabels" | "nodeAnnotations"): Entries => ({
    ...Object.fromEntries(applied.flatMap((each) => Object.keys(each[key] ?? {})).map((name) => [name, null])),
    ...wanted[key],
  });
  const kept = new Set(wanted.nodeTaints.map(identityOfTaint));
  const isNew = (taint: Taint): boolean =>
    applied.some(({ nodeTaints }) => !nodeTaints.map(describeTaint).includes(describeTaint(taint)));
  return {
    labels: { ...entriesOf("nodeLabels"), [AWAITS_LABELS]: null },
    annotations: entriesOf("nodeAnnotations"),
    taintsToRemove: applied
      .flatMap(({ nodeTaints }) => nodeTaints)
      .filter((taint) => !kept.has(identityOfTaint(taint))),
    // Nothing would lift such a taint from a node that has started already.
    taintsToAdd: wanted.nodeTaints.filter((taint) => isNew(taint) && !STARTUP_TAINTS.test(taint.key)),
  };
}

export function evictingTaintsIn(change: NodeChange | undefined): Taint[] {
  return change?.taintsToAdd.filter(({ effect }) => effect === "NoExecute") ?? [];
}

/** A toleration with a time limit only puts the eviction off. */
export function isEvictedBy(taints: readonly Taint[], { tolerations }: PodFacts): boolean {
  const lasting = tolerations.filter(({ tolerationSeconds }) => tolerationSeconds === undefined);
  return taints.some((taint) => !tolerates(lasting, taint));
}

/** Names each label and annotation in which the Node differs. */
export function differencesOf(node: Pick<NodeFacts, "labels" | "annotations">, change: NodeChange): string[] {
  return (["label", "annotation"] as const).flatMap((kind) =>
    Object.keys(differing(node[`${kind}s`], change[`${kind}s`])).map((key) => `${kind} ${key}`),
  );
}

function differing(live: Labels = {}, wanted: Entries): Entries {
  return Object.fromEntries(
    Object.entries(wanted).filter(([key, value]) => (Object.hasOwn(live, key) ? live[key] : null) !== value),
  );
}

export function labelsAfter(labels: Labels, change: NodeChange): Labels {
  return Object.fromEntries(
    Object.entries({ ...labels, ...change.labels }).filter(([, value]) => value !== null),
  ) as Labels;
}

export function taintsAfter(taints: readonly Taint[], { taintsToRemove, taintsToAdd }: NodeChange): Taint[] {
  const [present, added] = [taints, taintsToAdd].map((each) => each.map(describeTaint));
  const gone = new Set([...taintsToRemove, ...taintsToAdd].map(identityOfTaint));
  return [
    ...taints.filter((taint) => !gone.has(identityOfTaint(taint)) || added?.includes(describeTaint(taint))),
    ...taintsToAdd.filter((taint) => !present?.includes(describeTaint(taint))),
  ];
}

export function patchForChange({ metadata, spec }: Served<V1Node>, change: NodeChange): NodePatch | undefined {
  const [labels, annotations] = [
    differing(metadata.labels, change.labels),
    differing(metadata.annotations, change.annotations),
  ];
  const [before, taints] = [spec?.taints ?? [], taintsAfter(spec?.taints ?? [], change)];
  const changesTaints = taints.length !== before.length || taints.some((taint) => !before.includes(taint));
  if (!changesTaints && Object.keys({ ...labels, ...annotations }).length === 0) return undefined;
  return {
    metadata: { resourceVersion: metadata.resourceVersion, labels, annotations },
    ...(changesTaints && { spec: { taints } }),
  };
}
