import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { findingsIn, makeReport, type Report } from "../model/report";
import { reportAsText } from "../model/report/text";
import { changesToFixedKeys, type FixedValues, fixedValuesOf } from "../model/rules/fixed";
import { planToStore, type PreviewResult } from "../model/rules/review";
import type { ClusterSpec, PeeringSpec } from "../model/spec/cluster-spec";
import { HOOK_VARIABLES, type HookTarget, REPORT_FILE_VARIABLE } from "../model/stored/hook-protocol";
import type { Plan } from "../model/stored/plan";
import { changeOf, intentOf } from "../model/update/machine-changes";
import { describeFinding, describeRefusal, type Finding } from "../model/util/finding";
import { isMadeAnew } from "./guard";
import { observe, type PreviewOfIntent } from "./observe";
import { refuse } from "./refuse";

export interface PlanArgs {
  readonly spec: pulumi.Output<ClusterSpec>;
  readonly peerings: Readonly<Record<string, PeeringSpec>>;
  readonly target: pulumi.Output<HookTarget>;
  readonly keys: pulumi.Output<string>;
}

export interface DeclaredPlan {
  readonly plan: pulumi.Output<Plan>;
  readonly previewResult: pulumi.Output<PreviewResult>;
  /** The Command that holds the plan in its inputs, where the policy pack reads it. */
  readonly planCommand: pulumi.Resource;
  /** For `dependsOn`. It never resolves if a rule refuses the plan, so nothing that waits on it is touched. */
  readonly allowed: pulumi.Output<pulumi.Resource[]>;
}

export function declarePlan(
  name: string,
  { spec, peerings, target, keys }: PlanArgs,
  parent: pulumi.Resource,
): DeclaredPlan {
  const nonce = randomUUID();
  const intent = spec.apply((known) => intentOf(known, peerings, nonce));
  const previewResult = observe(target, keys, intent, parent);
  const plan = previewResult.apply(({ observation, review, intent: wanted }) =>
    planToStore(changeOf(wanted, observation), review, Date.now()),
  );
  const planCommand = new local.Command(
    `${name}-plan`,
    { environment: { [HOOK_VARIABLES.plan]: pulumi.jsonStringify(plan) } },
    { parent },
  );

  const fixedNow = target.apply(({ subscriptionId }) => spec.apply((known) => fixedValuesOf(known, subscriptionId)));
  const reportOn = ({ observation, review, intent: wanted }: PreviewOfIntent, others: Finding[]): Report =>
    makeReport(changeOf(wanted, observation), review, others, Date.now());
  // This waits until the plan's Command is registered, so that a policy pack can report its violations too.
  const passed = pulumi.all([previewResult, planCommand.urn]).apply(async ([result]): Promise<pulumi.Resource[]> => {
    const recorded = result.observation?.record.run?.plan.spec ?? result.intent.spec;
    const report = reportOn(
      result,
      changesToFixedKeys(fixedValuesOf(recorded, ""), fixedValuesOf(result.intent.spec, "")),
    );
    return report.isRefused ? announce(report, parent) : [];
  });
  // Under another cluster name or subscription, the cluster state blob would not be found. This Command ignores
  // changes, so its output holds the values of the first update.
  const immutableSettings = new local.Command(
    `${name}-fixed`,
    { environment: { [HOOK_VARIABLES.fixed]: pulumi.jsonStringify(fixedNow) } },
    { parent, ignoreChanges: ["environment"], dependsOn: passed },
  );
  // An environment that is unknown, as in a first preview, would skip an `apply` on it.
  const stored = immutableSettings.urn.apply(async () =>
    (await isMadeAnew(immutableSettings.id)) ? pulumi.output(undefined) : immutableSettings.environment,
  );
  const allowed = pulumi.all([previewResult, stored, fixedNow]).apply(([result, environment, now]) => {
    const first = JSON.parse(environment?.[HOOK_VARIABLES.fixed] ?? JSON.stringify(now)) as FixedValues;
    return announce(reportOn(result, changesToFixedKeys(first, now)), parent);
  });
  return { plan, previewResult, planCommand, allowed };
}

async function announce(report: Report, parent: pulumi.Resource): Promise<pulumi.Resource[]> {
  const file = process.env[REPORT_FILE_VARIABLE];
  if (file) appendFileSync(file, `${JSON.stringify(report)}\n`);
  const findings = findingsIn(report);
  await pulumi.log.info(reportAsText(report), parent);
  // The report of an up-to-date stack is one line, so the warnings are logged separately.
  if (report.isSettled)
    for (const finding of findings.filter(({ severity }) => severity === "warning"))
      await pulumi.log.warn(describeFinding(finding), parent);
  return report.isRefused ? refuse(describeRefusal(findings)) : [];
}
