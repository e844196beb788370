// The part of a report that an update carries along in its plan, for the journal and for whoever watches.
import { binaryVersionOf, describeVersion } from "../spec/cluster-spec";
import type { Outline, OutlineStep } from "../stored/events";
import { finalizedSpecOf } from "../stored/record";
import { handoverOf, turnOf } from "../update/durations";
import { type Change, type GroupChange, groupsOf } from "../update/machine-changes";
import { machinesAtOnce } from "../update/rollout-step";
import { counted, shortened, someOf } from "../util/text";
import { changesByStage, type Step, stepsOf } from "./steps";
import { type ValueChange, versionChangesIn } from "./values";
import { changeRowsOf } from "./wording";

/** The plan must fit in one variable. */
const [MOST_CHANGES, LONGEST_CHANGE] = [30, 200];

export function outlineOf(change: Change, values: readonly ValueChange[] = []): Outline {
  const all = stepsOf(changesByStage(change));
  const own = all.filter(({ stage }) => stage === 1);
  const endOf = (steps: readonly Step[]): number =>
    Math.max(0, ...steps.map(({ startsAtSecond, seconds }) => startsAtSecond + seconds));
  const rows = changeRowsOf({ changes: [...values, ...versionChangesIn(change)] });
  const more = rows.length > MOST_CHANGES ? [`and ${counted(rows.length - MOST_CHANGES, "more change")}`] : [];
  const stages = change.isWaiting ? 0 : change.stages.length - 1;
  const to = binaryVersionOf(change.spec.controlPlane);
  // A rerun may find the control plane upgraded and the workers not, so it starts from the last update that succeeded.
  const before = change.record && finalizedSpecOf(change.record);
  return {
    what: nameOf(change),
    from: before && binaryVersionOf(before.controlPlane),
    to,
    changes: [...rows.slice(0, MOST_CHANGES).map((row) => shortened(row.join(" "), LONGEST_CHANGE)), ...more],
    steps: own.map(({ number, what, change: text, seconds, causes, changesMachines }): OutlineStep => {
      const group = changesMachines && groupsOf(change).find(({ name }) => name === what);
      return { number, what, change: text, seconds, ...(group && workOf(change, group, causes)) };
    }),
    ...(stages > 0 && { later: { stages, seconds: endOf(all) - endOf(own) } }),
  };
}

function nameOf({ restore, purpose, plan }: Change): string {
  if (restore) return `restore of ${restore.name}`;
  if (plan.isScaleOut) return "scale-out";
  return purpose === "repair" ? "repair" : purpose === "adopt" ? "adoption" : "update";
}

function workOf(change: Change, group: GroupChange, causes: readonly string[]): Partial<OutlineStep> {
  const { built, kept, leaving, cleared, settings } = group;
  const drained = leaving.length - cleared.length;
  // After the first of the nodes that are built side by side, this many fit into the time that the first took.
  const ofMasters = change.isSideBySide ? turnOf(change.record, group.slot) / handoverOf(change.record) : 1;
  const atOnce = group === change.controlPlane ? ofMasters : machinesAtOnce(settings, built + kept.length || drained);
  return drained > 0
    ? { machines: { count: drained, atOnce, lastPhase: "deleted" }, reason: reasonOf(group, causes) }
    : { machines: { count: built, atOnce: group === change.controlPlane ? 1 : built, lastPhase: "healthy" } };
}

/** Undefined where the stack file is not the cause. */
function reasonOf({ name, wanted, built }: GroupChange, causes: readonly string[]): string | undefined {
  if (!wanted) return `${name} is removed`;
  if (built === 0) return `${name} gets fewer machines`;
  if (causes.some((key) => /(kubernetes|emulated)Version$/.test(key)))
    return `${name} goes to Kubernetes ${describeVersion(wanted)}`;
  return causes.length > 0 ? `${name} gets new machines, because ${someOf(causes)} changed` : undefined;
}
