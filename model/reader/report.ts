// The preview's report, as far as a reader can give it.
import { valuesInSpec } from "../config/applied-values";
import { compareValues } from "../config/changed-values";
import { makeReport, type Report } from "../report";
import { changesToFixedKeys, fixedValuesOf } from "../rules/fixed";
import { type Check, type InventoryResult, review } from "../rules/review";
import { finalizedSpecOf } from "../stored/record";
import { type Change, wholeOf } from "../update/machine-changes";
import { type Finding, warning } from "../util/finding";
import { hiddenKeysIn, type Proposal } from "./proposal";
import { PUBLISHED_NAME } from "./published-record";
import { rulesOutOfReach } from "./reach";

export function readersReportOf(proposal: Proposal, change: Change, inventory: InventoryResult, now: number): Report {
  const { record, destination: spec } = change;
  const own = review(wholeOf(change), inventory, now, rulesOutOfReach(change));
  const fixed = changesToFixedKeys(fixedValuesOf(record?.run?.plan.spec ?? spec, ""), fixedValuesOf(spec, ""));
  const { changes } = compareValues({ spec: record && finalizedSpecOf(record) }, { spec, values: valuesInSpec(spec) });
  const report = makeReport(
    change,
    { ...own, checks: [...own.checks, ...unknownsIn(proposal, change)] },
    [...proposal.warnings, ...doubtsOn(change), ...fixed],
    now,
    { changes, isPartial: true },
  );
  // Only the engine's steps could confirm that a part is untouched, or that an addon stays as it is.
  return { ...report, isSettled: false, untouched: [] };
}

function unknownsIn({ spec }: Proposal, { record }: Change): Check[] {
  return (record ? hiddenKeysIn(spec) : []).map((key) => ({
    rule: "secret-setting",
    status: "unknown",
    summary: `${key} is a secret, and is taken to be unchanged. Another value replaces the machines that have it`,
    findings: [],
  }));
}

function doubtsOn({ record }: Change): Finding[] {
  if (!record || record.run?.stage === "settled") return [];
  if (record.run) {
    const message =
      `The update that began at ${new Date(record.run.startedAt).toISOString()} is still running, or has stopped. ` +
      "The steps here include whatever it has yet to do.";
    return [warning("update-unfinished", "", message)];
  }
  const message =
    `The ConfigMap kube-system/${PUBLISHED_NAME} is missing, or this release of Baton cannot read it. So machines ` +
    "are judged by their tags, and stages, maintenance windows, changed values and fixed keys are left out. The " +
    "next update that changes the cluster writes it.";
  return [warning("not-published", "", message)];
}
