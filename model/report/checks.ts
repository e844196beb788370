// Every rule's result for one change.
import { RULES } from "../rules";
import { restoreVersion } from "../rules/operations";
import { type Check, notRun, type Review } from "../rules/review";
import type { Rule } from "../rules/rule";
import { findingsOnTheWay, judgeStages } from "../rules/stages";
import { buildsMachines, type Change, wholeOf } from "../update/machine-changes";
import { summarise } from "../update/make-plan";
import type { Finding } from "../util/finding";
import { groupBy, someOf } from "../util/text";
import type { ValueChange } from "./values";

const KEYS_SHOWN = 10;

const DOWNLOADS: Check = {
  rule: "downloads",
  status: "later",
  summary: "each new machine tests them before it joins",
  findings: [],
};

function unknownValuesIn({ destination: { unknownKeys = [] } }: Change): Check[] {
  const summary =
    `Only the update will know ${someOf(unknownKeys, KEYS_SHOWN)}. Each counts here as a change if Changes lists it, and ` +
    "otherwise as it was. The update applies every rule before it changes the cluster";
  return unknownKeys.length > 0 ? [{ rule: "unknown-value", status: "unknown", summary, findings: [] }] : [];
}

/** `others` are findings from outside the lists of rules. */
export function checksOf(
  change: Change,
  review: Review,
  others: readonly Finding[],
  now: number,
  values: readonly ValueChange[] = [],
): Check[] {
  // Addons and peerings lie outside the plan.
  const isScaleOut =
    change.plan.isScaleOut &&
    !change.isUpToDate &&
    values.every(({ name }) => /^baton:nodePools\..+\.(count|minCount|maxCount)$/.test(name));
  const running = change.observation && summarise(change.observation);
  const input = { spec: change.spec, running, restore: change.restore, now };
  // Before any update has begun, the stages know nothing of what runs.
  const stages = change.stages.map((stage) => ({ running, ...stage }));
  const applies = (rule: Rule): boolean =>
    !!running || !rule.needsCluster || (rule === restoreVersion && !!change.restore);
  const ofRules = RULES.filter(applies).map((rule): Check => {
    const skipped = notRun(rule.name, change.destination, review.outOfReach);
    if (skipped) return skipped;
    const { findings, waivers } = judgeStages(rule, stages, { restore: change.restore, isScaleOut, now });
    const gap = change.restore
      ? rule.gapIn && "a restore does not look at the cluster"
      : running && rule.gapIn?.(running);
    const status = findings.length > 0 ? rule.severity : gap ? "unknown" : "ok";
    const notes = [gap ?? (findings.length > 0 ? undefined : rule.summarise?.(input)), ...waivers];
    const waived = waivers.length > 0 && { isWaived: true };
    return { rule: rule.name, status, summary: notes.filter(Boolean).join("; "), findings, ...waived };
  });
  const ofOthers = [...groupBy([...findingsOnTheWay(change, now), ...others], ({ rule }) => rule)].map(
    ([rule, findings]) => ({
      rule,
      status: findings[0].severity,
      summary: "",
      findings,
    }),
  );
  // What is happening in the cluster now, such as a running update, comes before the standing advice on the file.
  return [
    ...unknownValuesIn(change),
    ...review.checks,
    ...ofRules,
    ...(buildsMachines(wholeOf(change)) ? [DOWNLOADS] : []),
    ...ofOthers,
  ];
}
