// What `baton plan` says: each of the engine's steps, joined with the reports of the clusters. Its JSON is a promise.
import { labelOfSlot, poolOfSlot, TAGS } from "../spec/names";
import { CLUSTER_TYPE, COMMAND_TYPE, nameIn, type StoredResource } from "../stored/stack-state";
import { isMap } from "../util/text";
import type { Report } from ".";
import { type EngineStep, isMachine, type ResourceStep, resourceStepsIn, typesIn } from "./engine-steps";

/** What the program writes for each cluster. */
export interface ReportOfComponent extends Report {
  readonly urn: string;
}

export interface ResourceChange extends ResourceStep {
  /** The cluster that it belongs to, or whose provider it uses. */
  readonly cluster: string | null;
  /** Set if the report's own words cover it. Every other change is named. */
  readonly partOf: "hooks" | "machines" | null;
}

export interface ClusterPlan extends Report {
  readonly resources: readonly ResourceChange[];
}

export interface StackPlan {
  /** True if the preview succeeded, the engine has nothing to do, and no value changes. */
  readonly isSettled: boolean;
  readonly clusters: readonly ClusterPlan[];
  /** Of the whole stack. After an error the list is incomplete. */
  readonly resources: readonly ResourceChange[];
  readonly errors: readonly string[];
}

/** `steps` must include the resources that stay the same, because they tell whose the others are. */
export function planOfStack(
  reports: readonly ReportOfComponent[],
  steps: readonly EngineStep[],
  errors: readonly string[],
): StackPlan {
  const states = new Map(steps.map(({ urn, oldState, newState }) => [urn, newState ?? oldState]));
  const componentOf = (urn = ""): string | undefined =>
    !urn || typesIn(urn).at(-1) === CLUSTER_TYPE ? urn || undefined : componentOf(states.get(urn)?.parent);
  const providerOf = (urn: string): string | undefined => states.get(urn)?.provider?.replace(/::[^:]*$/, "");
  // A cluster's provider is not its child, but its addons use it.
  const addons = [...states.keys()].filter((urn) => /\$baton:index:Addons\$kubernetes:/.test(urn));
  const byProvider = new Map(addons.map((urn) => [providerOf(urn), componentOf(urn)]));
  const changes = resourceStepsIn(steps);
  const removed = new Set(changes.filter(({ action }) => action === "delete").map(({ urn }) => urn));
  const resources = changes.map((step): ResourceChange => {
    const component = componentOf(step.urn);
    const owner = component ?? byProvider.get(step.urn) ?? byProvider.get(providerOf(step.urn) ?? "");
    const report = reports.find(({ urn }) => urn === owner);
    const partOf = component
      ? partOfUpdate(step, states.get(step.urn), report, component, removed.has(component))
      : null;
    return { ...step, cluster: report?.cluster ?? null, partOf };
  });
  const clusters = reports.map((report): ClusterPlan => {
    const own = resources.filter(({ cluster }) => cluster === report.cluster);
    // A resource outside the clusters may still be in one, through a provider of the user's.
    const isIdle = errors.length === 0 && resources.every(({ cluster }) => cluster && cluster !== report.cluster);
    const untouched =
      errors.length > 0 ? [] : report.untouched.filter((part) => !own.some(({ urn }) => PARTS[part]?.test(urn)));
    return { ...report, isSettled: report.isSettled && isIdle, untouched, resources: own };
  });
  const isSettled = errors.length === 0 && resources.length === 0 && clusters.every((each) => each.isSettled);
  return { isSettled, clusters, resources, errors };
}

/** The resources behind each word of `untouched`. */
const PARTS: Readonly<Record<string, RegExp>> = {
  network: /\$baton:index:Network[$:]/,
  peerings: /\$baton:index:Peering[$:]/,
  endpoint: /\$baton:index:Network\$.*-api$/,
  identities: /\$baton:index:Identities[$:]/,
  CA: /\$command:local:Command::.*-pki$/,
};

/** The Commands that carry out a plan. Those that hold the keys, or delete the cluster, are always named. */
const HOOKS = /-(preflight|generation|install|handover|retire|gate|rollout|settle)$/;

function partOfUpdate(
  { urn, action }: ResourceStep,
  state: StoredResource | undefined,
  report: Report | undefined,
  component: string,
  isClusterRemoved: boolean,
): ResourceChange["partOf"] {
  const [parent = "", type] = typesIn(urn).slice(-2);
  // The user may give the cluster a Command of their own as a child.
  const isHook = HOOKS.test(urn) && String(state?.inputs?.create).includes("baton/cli");
  if (type === COMMAND_TYPE && (isHook || nameIn(urn) === `${nameIn(component)}-plan`)) return "hooks";
  if (type === "baton:index:NodePool") return "machines";
  if (!isMachine(urn) || action === "update") return null;
  const tags = state?.inputs?.tags;
  const slot = String(isMap(tags) ? tags[TAGS.slot] : "");
  const group =
    parent === "baton:index:ControlPlane" ? "control plane" : poolOfSlot(slot) && `pool ${labelOfSlot(slot)}`;
  const isTold = report?.steps.some(({ what }) => what === group) || report?.removedPools.includes(labelOfSlot(slot));
  return isClusterRemoved || isTold ? "machines" : null;
}
