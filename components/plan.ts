import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { specDigestOf } from "../model/config/applied-values";
import { compareValues } from "../model/config/changed-values";
import { tokenTooShort } from "../model/config/sign-in";
import { findingsIn, makeReport, type Report } from "../model/report";
import { outlineOf } from "../model/report/outline";
import { reportAsText } from "../model/report/text";
import type { ComparedValues } from "../model/report/values";
import { changesToFixedKeys, type FixedValues, fixedValuesOf } from "../model/rules/fixed";
import { asReviewed, planToStore, type PreviewResult } from "../model/rules/review";
import { attached, type Attachments, detach, digestsIn } from "../model/spec/attachments";
import type { ClusterSpec, PeeringSpec } from "../model/spec/cluster-spec";
import { type AppliedValues, appliedValuesIn } from "../model/stored/applied-values";
import type { DeclaredAddons } from "../model/stored/declared-addons";
import { HOOK_VARIABLES, type HookTarget, type Intent, REPORT_FILE_VARIABLE } from "../model/stored/hook-protocol";
import type { Keyring } from "../model/stored/keyring";
import type { Plan } from "../model/stored/plan";
import { finalizedSpecOf } from "../model/stored/record";
import { inStateOf } from "../model/stored/stack-state";
import { buildsMachines, type Change, changeOf, intentOf, wholeOf } from "../model/update/machine-changes";
import { describeFinding, describeRefusal, type Finding } from "../model/util/finding";
import { SECOND } from "../model/util/time";
import type { ValuesOfSpec } from "./applied-values";
import { requestedRestore, requestedStage } from "./config";
import { isMadeAnew } from "./guard";
import { invokeHook } from "./hook-call";
import { observe, type PreviewOfIntent } from "./observe";
import { providerAmong, valueOf } from "./outputs";
import type { DeclaredKeys } from "./pki";
import { refuse } from "./refuse";
import { enginePort } from "./run";
import { providersFixedToken } from "./sign-in";
import { formerAttachments, fullStackName, type Stored } from "./stored";

export interface PlanArgs {
  readonly spec: ClusterSpec;
  readonly peerings: Readonly<Record<string, PeeringSpec>>;
  readonly target: pulumi.Output<HookTarget>;
  readonly keys: DeclaredKeys;
  /** The text of each secret setting. */
  readonly secrets: readonly string[];
  readonly stored: Stored;
  readonly values: ValuesOfSpec;
  readonly addons: Promise<DeclaredAddons>;
  /** What the program itself has found. These refuse only an update that builds machines. */
  readonly findings: readonly Finding[];
}

export interface DeclaredPlan {
  readonly plan: pulumi.Output<Plan>;
  /** False if the stack is up to date, and so repeats its last plan. */
  readonly isNew: pulumi.Output<boolean>;
  /** The id in the journal of an update that repeats its plan, but changes something else. Otherwise it is empty. */
  readonly runId: pulumi.Output<string>;
  /** Reads from the plan's settings. The result is a secret if it holds the text of an attachment. */
  setting<T>(pick: (spec: ClusterSpec) => T): pulumi.Output<T>;
  /** What hooks get on standard input: the keys and the attachments, as secret JSON. */
  readonly hookInput: pulumi.Output<string>;
  readonly previewResult: pulumi.Output<PreviewResult>;
  readonly appliedValues: pulumi.Output<AppliedValues>;
  /** The Command that holds the plan in its inputs, where the policy pack reads it. */
  readonly planCommand: pulumi.Resource;
  /** For `dependsOn`. It never resolves if a rule refuses the plan, so nothing that waits on it is touched. */
  readonly allowed: pulumi.Output<pulumi.Resource[]>;
}

export function declarePlan(
  name: string,
  { spec, peerings, target, keys, secrets, stored: storedCluster, values, addons, findings }: PlanArgs,
  parent: pulumi.Resource,
): DeclaredPlan {
  const nonce = randomUUID();
  const detached = pulumi.unsecret(
    keys.known.apply(async (json) => {
      const salt = json ? (JSON.parse(json) as Keyring).tokenSeed : nonce;
      const parts = detach(spec, secrets, salt);
      return { ...parts, values: await values(parts.spec, salt) };
    }),
  );
  const intent = detached.apply(async ({ spec: plain }): Promise<Intent> => {
    const [found, request] = [await storedCluster, requestedStage(plain.clusterName)];
    const inState = found ? inStateOf(found) : { machines: {} };
    return {
      ...intentOf(plain, peerings, nonce),
      stack: fullStackName(),
      inState,
      restore: requestedRestore(plain.clusterName),
      purpose: request?.purpose ?? (pulumi.runtime.isDryRun() ? "preview" : undefined),
      scalesOut: request?.purpose === "repair" ? request.scalesOut : undefined,
    };
  });
  const previewResult = observe(target, keys.known, intent, parent, addons);
  const wantedValues = detached.values as pulumi.Output<AppliedValues>;
  // A repair and an adoption apply no edit.
  const comparedIn = async ({ observation, intent: wanted }: PreviewOfIntent): Promise<ComparedValues | undefined> =>
    wanted.purpose === "repair" || wanted.purpose === "adopt"
      ? undefined
      : compareValues(
          { spec: observation && finalizedSpecOf(observation.record), values: appliedValuesIn(await storedCluster) },
          { spec: wanted.spec, values: (await valueOf(wantedValues)) as AppliedValues },
        );
  // It is kept out of the outputs, each of which would copy every machine in it.
  let judged: Promise<readonly [Change, ComparedValues | undefined]> | undefined;
  const judge = (result: PreviewOfIntent): NonNullable<typeof judged> =>
    (judged ??= Promise.all([
      asReviewed(changeOf(result.intent, result.observation), result.review),
      comparedIn(result),
    ]));
  const made = previewResult.apply(async (result) => {
    const [change, compared] = await judge(result);
    const outline = outlineOf(change, compared?.changes);
    const stored = planToStore(change, result.review, { madeAt: Date.now(), enginePort: enginePort(), outline });
    return { stored, outline };
  });
  const plan = made.stored as pulumi.Output<Plan>;
  const planned = pulumi.all([plan, detached.attachments]).apply(async ([known, own]): Promise<Attachments> => {
    const digests = digestsIn(known.spec as ClusterSpec);
    const texts = digests.every((each) => each in own)
      ? own
      : { ...(await formerAttachments(storedCluster, parent)), ...own };
    return Object.fromEntries(digests.flatMap((each) => (texts[each] === undefined ? [] : [[each, texts[each]]])));
  });
  const setting = <T>(pick: (planned: ClusterSpec) => T): pulumi.Output<T> =>
    plan.apply((known) =>
      planned.apply((attachments) => {
        const [plain, whole] = [pick(known.spec), attached(pick(known.spec), attachments)];
        return JSON.stringify(plain) === JSON.stringify(whole) ? plain : pulumi.secret(whole);
      }),
    ) as pulumi.Output<T>;
  const hookInput = pulumi
    .all([keys.keyring, planned])
    .apply(([json, attachments]) =>
      Object.keys(attachments).length > 0 ? JSON.stringify({ ...JSON.parse(json), attachments }) : json,
    );
  const planCommand = new local.Command(
    `${name}-plan`,
    { environment: { [HOOK_VARIABLES.plan]: pulumi.jsonStringify(plan) } },
    { parent },
  );

  const fixedNow = target.apply(({ subscriptionId }) => fixedValuesOf(spec, subscriptionId));
  // Short of the stack file the old values stay, so that the next report tells the whole edit again.
  const appliedValues = pulumi.all([plan, previewResult, wantedValues]).apply(async ([known, result, wanted]) => {
    if (!known.spec.stage && result.intent.purpose !== "repair") return wanted;
    const finalized = result.observation && finalizedSpecOf(result.observation.record);
    const before = appliedValuesIn(await storedCluster);
    const isInUse = before && finalized && before.specDigest === specDigestOf(finalized);
    return { ...(before ?? wanted), specDigest: isInUse ? specDigestOf(known.spec as ClusterSpec) : "" };
  }) as pulumi.Output<AppliedValues>;
  const reportOn = async (result: PreviewOfIntent, others: Finding[]): Promise<Report> => {
    const [change, compared] = await judge(result);
    const ofRoll = buildsMachines(wholeOf(change))
      ? findings
      : findings.map((each) => ({ ...each, severity: "warning" as const }));
    return makeReport(change, result.review, [...ofRoll, ...others], Date.now(), compared);
  };
  // This waits until the plan's Command is registered, so that a policy pack can report its violations too.
  const passed = pulumi.all([previewResult, planCommand.urn]).apply(async ([result]): Promise<pulumi.Resource[]> => {
    const recorded = result.observation?.record.run?.plan.spec ?? result.intent.spec;
    const report = await reportOn(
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
  const allowed = pulumi.all([previewResult, stored, fixedNow]).apply(async ([result, environment, now]) => {
    const first = JSON.parse(environment?.[HOOK_VARIABLES.fixed] ?? JSON.stringify(now)) as FixedValues;
    const changes = changesToFixedKeys(first, now);
    const report = await reportOn(result, changes);
    const ofToken = tokenTooShort(
      await providersFixedToken(providerAmong({ parent }, "azure-native")),
      report.seconds * SECOND,
      Date.now(),
    );
    return announce(ofToken.length > 0 ? await reportOn(result, [...changes, ...ofToken]) : report, parent);
  });
  // A new plan's preflight begins the journal. A repeated one has none, though it may change an addon or a peering.
  const runId = pulumi.unsecret(
    pulumi.all([made, target, hookInput, allowed]).apply(async ([{ stored: known, outline }, where, stdin]) => {
      if (pulumi.runtime.isDryRun() || known.id === nonce || outline.changes.length === 0) return "";
      const current = JSON.stringify({ ...known, enginePort: enginePort() });
      const variables = { runId: nonce, plan: current, outline: JSON.stringify(outline) };
      return invokeHook("begin", { target: where, variables, stdin }, { parent }).catch(() => "");
    }),
  );
  return {
    plan,
    runId,
    isNew: plan.apply(({ id }) => id === nonce),
    setting,
    hookInput,
    previewResult,
    appliedValues,
    planCommand,
    allowed,
  };
}

async function announce(report: Report, parent: pulumi.Resource): Promise<pulumi.Resource[]> {
  const file = process.env[REPORT_FILE_VARIABLE];
  if (file) appendFileSync(file, `${JSON.stringify({ ...report, urn: await valueOf(parent.urn) })}\n`);
  const findings = findingsIn(report);
  await pulumi.log.info(reportAsText(report), parent);
  // The report of an up-to-date stack is one line, so the warnings are logged separately.
  if (report.isSettled)
    for (const finding of findings.filter(({ severity }) => severity === "warning"))
      await pulumi.log.warn(describeFinding(finding), parent);
  return report.isRefused ? refuse(describeRefusal(findings)) : [];
}
