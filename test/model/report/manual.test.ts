import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { compareValues } from "../../../model/config/changed-values";
import { makeReport } from "../../../model/report";
import { planAsMarkdown } from "../../../model/report/markdown";
import { planOfStack } from "../../../model/report/stack";
import { reportAsText } from "../../../model/report/text";
import { DAY } from "../../../model/util/time";
import { aBudget, NOW, withPool } from "../../support/model";
import { anObject, CLUSTER, readEdit, stepsOfCluster, urnOf } from "../../support/report";
import { aPodOf, FIRST, reviewOf, SECOND } from "../../support/review";

function reportOn(to) {
  const from = { nodeProfile: "2027-01", apiServer: { authorizedIpRanges: ["203.0.113.0/24"] } };
  const alter = ({ masters }) => masters.forEach((master) => (master.certificateExpiresAt = NOW + 365 * DAY));
  const pods = [aPodOf("web", FIRST), aPodOf("web", SECOND), aPodOf("wiki")];
  const { change, review } = reviewOf({ from, to, alter, pods, budgets: [aBudget("web", 2, 1)] });
  return makeReport(change, review, [], NOW, compareValues(readEdit(from), readEdit({ ...from, ...to })));
}

function assertShown(opening, output) {
  const page = readFileSync("docs/preview.md", "utf8");
  assert.equal(page.split(opening)[1].split("\n```")[0], output);
}

test("the manual's report is what a preview prints", () => {
  const to = { kubernetesVersion: "1.36.6", ...withPool({ vmSize: "Standard_D8ds_v5" }) };
  assertShown("```text\n", reportAsText(reportOn(to)));
});

test("the manual's plan is what baton plan prints", () => {
  const report = { ...reportOn({ deletionProtection: false }), urn: urnOf(CLUSTER, "prod") };
  const steps = [
    ...stepsOfCluster("prod"),
    anObject("delete", "apps/v1:Deployment", "search"),
    { ...anObject("update", "apps/v1:Deployment", "web"), detailedDiff: { "spec.replicas": {} } },
  ];
  assertShown("$ npx baton plan\n", planAsMarkdown(planOfStack([report], steps, [])));
});
