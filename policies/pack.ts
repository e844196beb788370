import type { ResourceValidationArgs, ResourceValidationPolicy } from "@pulumi/policy";
import { HOOK_VARIABLES } from "../model/hook-call";
import type { Plan } from "../model/plan";
import { RULES } from "../model/rules";
import type { Rule } from "../model/rules/rule";

// A policy sees only desired resources. The program puts what it observed into the plan's Command for that reason.
function planIn({ type, name, props }: ResourceValidationArgs): Plan | undefined {
  if (type !== "command:local:Command" || !name.endsWith("-plan")) return undefined;
  const json = (props.environment as Record<string, string> | undefined)?.[HOOK_VARIABLES.plan];
  return json === undefined ? undefined : (JSON.parse(json) as Plan);
}

function policyOf(rule: Rule): ResourceValidationPolicy {
  return {
    name: rule.name,
    description: rule.description,
    enforcementLevel: rule.severity === "error" ? "mandatory" : "advisory",
    validateResource: (resource, report) => {
      const plan = planIn(resource);
      if (plan) for (const { message } of rule.check({ ...plan, now: Date.now() })) report(message);
    },
  };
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
  ...RULES.filter((rule) => !rule.needsFreshObservation).map(policyOf),
  noOverprovisioning,
];
