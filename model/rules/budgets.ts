import { podName } from "../cluster/facts";
import { selects } from "../cluster/selectors";
import type { Budget, PodDetails, WorkloadInventory } from "../impact/inventory";
import { evictionsOf } from "../impact/pod-moves";
import { type Change, drainsNodes } from "../update/machine-changes";
import { counted, groupBy } from "../util/text";
import { type LiveRule, violationBy } from "./rule";

interface Guarded {
  readonly pod: PodDetails;
  readonly budgets: readonly Budget[];
}

// The Eviction API consults no budget for a pod that has not started.
function guardedPods(change: Change, workloads: WorkloadInventory): Guarded[] {
  const inNamespace = groupBy(workloads.budgets, ({ namespace }) => namespace);
  return evictionsOf(change, workloads)
    .filter(({ pod }) => pod.state !== "Pending")
    .map(({ pod }) => ({
      pod,
      budgets: (inNamespace.get(pod.namespace) ?? []).filter(({ selector }) => selects(selector, pod.labels)),
    }));
}

/** Each budget in the way, with one pod that it guards. */
function budgetsOver(guarded: readonly Guarded[]): [Budget, PodDetails][] {
  return [
    ...new Map(
      guarded.flatMap(({ pod, budgets }) =>
        budgets.filter(({ guardsUnready }) => pod.ready || guardsUnready).map((budget) => [budget, pod] as const),
      ),
    ),
  ];
}

function allowsNone({ expectedPods, desiredHealthy }: Budget): boolean {
  return desiredHealthy >= expectedPods;
}

export const disruptionBudget: LiveRule<"workloads"> = {
  name: "disruption-budget",
  description: "Each pod that must move has at most one disruption budget, and that budget can allow an eviction.",
  severity: "error",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => {
    const guarded = guardedPods(change, workloads);
    const budgets = budgetsOver(guarded);
    const strict = budgets
      .filter(([budget]) => allowsNone(budget))
      .map(([budget, pod]) =>
        violationBy(
          podName(budget),
          `Budget ${podName(budget)} (${budget.demand}) ` +
            (budget.expectedPods > 0
              ? `needs all of its ${counted(budget.expectedPods, "pod")}, so ${pod.name} can never leave ${pod.nodeName}. Add a replica, or set maxUnavailable: 1.`
              : `cannot count pods whose controller has no scale, so ${pod.name} can never leave ${pod.nodeName}. Give it a whole number as minAvailable.`),
        ),
      );
    const doubled = [
      ...groupBy(
        guarded.filter((each) => each.budgets.length > 1),
        ({ pod }) => pod.workload,
      ),
    ].map(([workload, [{ pod, budgets: own }]]) =>
      violationBy(
        workload,
        `Pod ${podName(pod)} is under the budgets ${own.map(({ name }) => name).join(" and ")}, and Kubernetes evicts no pod ` +
          "that has more than one. Delete a budget, or narrow its selector.",
      ),
    );
    return {
      violations: [...strict, ...doubled],
      summary: `checked ${counted(budgets.length, "budget")} of the pods that move`,
    };
  },
};

export const budgetExhausted: LiveRule<"workloads"> = {
  name: "budget-exhausted",
  description: "The disruption budget of each pod that must move allows an eviction now.",
  severity: "warning",
  needs: ["workloads"],
  applies: drainsNodes,
  check: (change, { workloads }) => ({
    summary: "no budget is waiting for an unhealthy pod",
    violations: budgetsOver(guardedPods(change, workloads))
      .filter(([budget]) => !allowsNone(budget) && budget.currentHealthy <= budget.desiredHealthy)
      .map(([budget]) =>
        violationBy(
          podName(budget),
          `Budget ${podName(budget)} needs ${budget.desiredHealthy} healthy pods and has ${budget.currentHealthy} of ` +
            `${budget.expectedPods}, so a drain will wait. Fix its pods first.`,
        ),
      ),
  }),
};
