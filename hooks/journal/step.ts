import type { PlanContext } from "../common/context";

/**
 * Tells that the update has come to the step of the preview's table with one of these names, if it has such a step. A
 * pool's name may stand there twice: for its machines, and later for a taint.
 */
export function enterStep(
  { plan, progress }: Pick<PlanContext, "plan" | "progress">,
  names: readonly string[],
  which: "first" | "last" = "first",
): void {
  const steps = plan.outline?.steps ?? [];
  const step = steps.filter(({ what }) => names.includes(what)).at(which === "first" ? 0 : -1)?.number;
  if (step === undefined) return;
  const of = steps.at(-1)?.number ?? step;
  const together = new Set(steps.filter(({ number }) => number === step).map(({ what }) => what));
  progress.emit({ type: "stage", phase: "step", step, of }, `step ${step} of ${of}: ${[...together].join(", ")}`);
}
