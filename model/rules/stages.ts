// The rules on an upgrade as a whole: each of its stages, who may run it, and when.
import { existingIdsOf, isHeld, poolInSlot, poolPath } from "../spec/cluster-spec";
import { kindsChanged } from "../spec/key-rotation";
import { describeMoment } from "../spec/maintenance-windows";
import { labelOfSlot } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import type { Waived } from "../spec/waivers";
import type { Change } from "../update/machine-changes";
import type { WindowNeeded } from "../update/next-stage";
import type { UpgradeStage } from "../update/stages";
import { error, errorsIn, type Finding } from "../util/finding";
import { describeDuration } from "../util/time";
import { applyRules, judge } from ".";
import type { Rule, RuleInput } from "./rule";

export const OUTSIDE_WINDOW = "outside-window";

/** Judges the stack file, which is the last stage. On the way to it only an error counts, and each is told once. */
export function judgeStages(
  rule: Rule,
  stages: readonly UpgradeStage[],
  input: Pick<RuleInput, "restore" | "isScaleOut" | "now">,
): Waived {
  const [last, ...earlier] = stages.map((stage) => ({ stage, ...judge(rule, { ...input, ...stage }) })).reverse();
  const findings = [...(last?.findings ?? [])];
  for (const { stage, findings: found } of rule.severity === "error" ? earlier.reverse() : [])
    for (const finding of found) {
      if (findings.some(({ path, target }) => path === finding.path && target === finding.target)) continue;
      const { kubernetesVersion } = stage.spec.controlPlane;
      const isOnTheWay = kubernetesVersion !== last?.stage.spec.controlPlane.kubernetesVersion;
      const where = isOnTheWay ? `On the way, at ${kubernetesVersion}: ` : "";
      findings.push({ ...finding, message: where + finding.message });
    }
  return { findings, waivers: last?.waivers ?? [] };
}

export function findingsOnTheWay(change: Change, now: number): Finding[] {
  return [...ofSeveralStages(change), ...ofWindow(change, now), ...ofRollbacks(change), ...ofIdentity(change)];
}

export function describeWindow({ opening, isOpen }: WindowNeeded): string {
  if (!opening) return "no window is long enough";
  const { name, opensAt, closesAt, timeZone } = opening;
  return isOpen
    ? `${name} is open until ${describeMoment(closesAt, timeZone)}`
    : `${name} opens on ${describeMoment(opensAt, timeZone)}`;
}

function ofSeveralStages({ purpose, stages }: Change): Finding[] {
  if (purpose || stages.length === 1) return [];
  const message =
    `The stack file is ${stages.length} updates away, and pulumi up makes only one. Run baton upgrade, which makes ` +
    "them in turn.";
  const isRotation = kindsChanged(stages[0]?.spec.keys, stages[1]?.spec.keys).length > 0;
  const isNewIssuer = stages[0]?.spec.publicIssuer !== stages[1]?.spec.publicIssuer;
  const key = isRotation ? "keyRotation" : isNewIssuer ? "workloadIdentity.enabled" : "kubernetesVersion";
  return [error("several-stages", `baton:${key}`, message)];
}

function ofWindow(change: Change, now: number): Finding[] {
  const { window, purpose, isWaiting, spec, stages } = change;
  const path = "baton:maintenanceWindows";
  if (!window || window.isOpen) return [];
  if (!window.opening) {
    const message =
      `One step of this update takes about ${describeDuration(window.longestTurn)}, but ${path} has no window of ` +
      "that length in the next year. Make one longer.";
    return [error("window-too-short", path, message)];
  }
  const shut = `This edit replaces or drains machines, and no maintenance window has time for that now: ${describeWindow(window)}.`;
  if (!purpose) {
    const remedy = `Run this then, or run baton upgrade, which applies the rest now. In an emergency, remove ${path}.`;
    return [error(OUTSIDE_WINDOW, path, `${shut} ${remedy}`)];
  }
  // The rest of an edit may not go with today's machines, as when an addon needs the new version.
  const [misfit] = isWaiting ? errorsIn(applyRules({ spec, running: stages[0]?.running, now })) : [];
  const cause = misfit?.message ?? (isWaiting && changesIdentity(change) && "It changes the control plane's identity.");
  return cause ? [error(OUTSIDE_WINDOW, path, `${shut} The rest of it cannot be applied alone. ${cause}`)] : [];
}

/** The foundation always follows the stack file, and would take away the identity that the nodes still use. */
function changesIdentity({ record, destination }: Change): boolean {
  const [last, before, wanted] = [record?.run?.plan.spec, record?.run?.from, destination];
  const idOf = (spec = last): string | undefined => existingIdsOf(spec).controlPlaneIdentityId;
  return idOf(last) !== idOf(wanted) || idOf(before) !== idOf(wanted);
}

function ofIdentity(change: Change): Finding[] {
  if ((change.purpose !== "repair" && change.purpose !== "adopt") || !changesIdentity(change)) return [];
  const path = "baton:identity.controlPlaneIdentityId";
  const message = `${path} has changed, so a control plane node cannot be built as it was. Undo that edit, or apply it.`;
  return [error("identity-changed", path, message)];
}

/** After `baton rollback`, a plain `pulumi up` is a person's wish to try again. */
function ofRollbacks({ record, stages, purpose }: Change): Finding[] {
  if (purpose === "retry") return [];
  const isUnattended = purpose === "upgrade" || purpose === "wait";
  return Object.entries(record?.rolledBack ?? {}).flatMap(([slot, revision]) => {
    const stage = stages.find(({ spec }) => !isHeld(spec, slot) && revisionsOf(spec)[slot] === revision);
    const goesBack = stage && poolInSlot(stage.spec, slot)?.upgradeSettings.onFailure === "rollBack";
    if (!stage || !(isUnattended || goesBack)) return [];
    const message =
      `Pool ${labelOfSlot(slot)} was rolled back from these same settings. Change or undo the edit. If the cause lay ` +
      "elsewhere and is fixed, run baton upgrade --retry.";
    return [error("rolled-back", poolPath(labelOfSlot(slot)), message)];
  });
}
