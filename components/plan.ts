import { randomUUID } from "node:crypto";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { describeFinding, describeRefusal, errorsIn, type Finding } from "../model/finding";
import { HOOK_VARIABLES, hookCommand, type HookTarget } from "../model/hook-call";
import type { ObserveResult } from "../model/observation";
import { makePlan, type Plan, summarise } from "../model/plan";
import { describeRepairs } from "../model/report";
import { applyRules } from "../model/rules";
import { changesToFixedKeys, type FixedValues, fixedValuesOf } from "../model/rules/fixed";
import type { ClusterSpec } from "../model/spec";
import { refuse } from "./refuse";

export interface PlanArgs {
  readonly spec: ClusterSpec;
  readonly target: pulumi.Output<HookTarget>;
  readonly keys: pulumi.Output<string>;
}

export interface DeclaredPlan {
  readonly plan: pulumi.Output<Plan>;
  /** The Command that carries the plan, for the policy pack to judge. */
  readonly carrier: pulumi.Resource;
  /** For `dependsOn`. It never resolves if a rule refuses the plan, so nothing that waits on it is touched. */
  readonly allowed: pulumi.Output<pulumi.Resource[]>;
}

export function declarePlan(name: string, { spec, target, keys }: PlanArgs, parent: pulumi.Resource): DeclaredPlan {
  const nonce = randomUUID();
  const observation = observe(target, keys, parent).apply(async (result: ObserveResult) => {
    if (result.state === "error") return refuse(`${result.message}\nNothing was changed.`);
    return result.state === "observed" ? result.observation : undefined;
  });
  const plan = observation.apply((observed) => makePlan(spec, observed, nonce));
  const carrier = new local.Command(
    `${name}-plan`,
    { environment: { [HOOK_VARIABLES.plan]: pulumi.jsonStringify(plan) } },
    { parent },
  );
  // After the carrier is registered, so that a policy pack has its say too.
  const passed = pulumi.all([observation, plan, carrier.urn]).apply(async ([observed, planned]) => {
    const repairs = observed ? describeRepairs(planned, observed) : [];
    if (repairs.length > 0) await pulumi.log.warn(repairs.join("\n"), parent);
    return enforce(applyRules({ spec, running: observed && summarise(observed), now: Date.now() }), parent);
  });

  const fixedNow = target.apply(({ subscriptionId }) => fixedValuesOf(spec, subscriptionId));
  // It ignores changes, so its output is what the first update stored.
  const anchor = new local.Command(
    `${name}-fixed`,
    { environment: { [HOOK_VARIABLES.fixed]: pulumi.jsonStringify(fixedNow) } },
    { parent, ignoreChanges: ["environment"], dependsOn: passed },
  );
  const unchanged = pulumi.all([anchor.environment, fixedNow]).apply(([stored, now]) => {
    const first = JSON.parse(stored?.[HOOK_VARIABLES.fixed] ?? "{}") as FixedValues;
    return enforce(changesToFixedKeys(first, now), parent);
  });
  return { plan, carrier, allowed: unchanged };
}

function observe(
  target: pulumi.Output<HookTarget>,
  keys: pulumi.Output<string>,
  parent: pulumi.Resource,
): pulumi.Output<ObserveResult> {
  const run = async (known: HookTarget, stdin: string): Promise<ObserveResult> => {
    const environment = { [HOOK_VARIABLES.target]: JSON.stringify(known) };
    const { stdout } = await local.run(
      { command: hookCommand("observe"), environment, stdin, logging: local.Logging.None },
      { parent },
    );
    return JSON.parse(stdout) as ObserveResult;
  };
  // First without the keys, which are unknown in the preview of a new stack.
  const result = target
    .apply((known) => run(known, ""))
    .apply<ObserveResult>((first: ObserveResult) =>
      first.state === "needs-keys"
        ? pulumi.all([target, keys]).apply(([known, json]) => run(known, json))
        : target.apply((): ObserveResult => first),
    );
  return pulumi.unsecret(result);
}

async function enforce(findings: readonly Finding[], parent: pulumi.Resource): Promise<pulumi.Resource[]> {
  for (const finding of findings.filter(({ severity }) => severity === "warning"))
    await pulumi.log.warn(describeFinding(finding), parent);
  return errorsIn(findings).length > 0 ? refuse(describeRefusal(findings)) : [];
}
