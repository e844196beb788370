import type { PolicyConfigSchema, ResourceValidationArgs, ResourceValidationPolicy } from "@pulumi/policy";
import { judge, LIVE_RULES, RULES } from "../model/rules";
import { type Limit, LIMITS, type LimitSettings } from "../model/rules/limits";
import { whyLeftOut } from "../model/rules/not-known";
import type { RuleHeading, RuleInput } from "../model/rules/rule";
import { HOOK_VARIABLES } from "../model/stored/hook-protocol";
import type { Plan } from "../model/stored/plan";

// A policy sees only desired resources. The program puts what it observed into the plan's Command for that reason.
function planIn({ type, name, props }: ResourceValidationArgs): Plan | undefined {
  if (type !== "command:local:Command" || !name.endsWith("-plan")) return undefined;
  const json = (props.environment as Record<string, string> | undefined)?.[HOOK_VARIABLES.plan];
  if (json === undefined) return undefined;
  const plan = JSON.parse(json) as Plan;
  // An up-to-date stack repeats a plan from an earlier run, so what that plan observed is out of date.
  return (plan.madeAt ?? 0) >= performance.timeOrigin ? plan : { ...plan, running: undefined, findings: [] };
}

type Judgement = (plan: Plan & RuleInput, resource: ResourceValidationArgs) => readonly { message: string }[];

function policyOf({ name, description, severity }: RuleHeading, judgement: Judgement): ResourceValidationPolicy {
  return {
    name,
    description,
    enforcementLevel: severity === "error" ? "mandatory" : "advisory",
    validateResource: (resource, report) => {
      const plan = planIn(resource);
      if (plan) for (const { message } of judgement({ ...plan, now: Date.now() }, resource)) report(message);
    },
  };
}

function policyOfLimit(limit: Limit): ResourceValidationPolicy {
  const policy = policyOf({ ...limit, severity: "error" }, (plan, resource) =>
    whyLeftOut(limit.name, plan.spec) ? [] : limit.check(plan, resource.getConfig<LimitSettings>()),
  );
  return limit.settings
    ? { ...policy, configSchema: { properties: limit.settings } as PolicyConfigSchema }
    : { ...policy, enforcementLevel: "disabled" };
}

const noOverprovisioning: ResourceValidationPolicy = {
  name: "no-overprovisioning",
  description: "A pool's scale set boots no spare machines, which would join the cluster and then vanish.",
  enforcementLevel: "mandatory",
  validateResource: ({ type, urn, props }, report) => {
    const isPool = type === "azure-native:compute:VirtualMachineScaleSet" && urn.includes("baton:index:NodePool$");
    if (isPool && props.overprovision !== false)
      report("overprovision must be false. Remove the transform that changes it.");
  },
};

export const policies: ResourceValidationPolicy[] = [
  ...RULES.map((rule) => policyOf(rule, (plan) => judge(rule, plan).findings)),
  ...LIVE_RULES.map((rule) =>
    policyOf(rule, ({ findings = [] }) => findings.filter((finding) => finding.rule === rule.name)),
  ),
  ...LIMITS.map(policyOfLimit),
  noOverprovisioning,
];
