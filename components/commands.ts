import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { HOOK_VARIABLES, hookCommand, type HookStep, type HookTarget } from "../model/stored/hook-protocol";

type Variables = Partial<Record<Exclude<keyof typeof HOOK_VARIABLES, "target">, pulumi.Input<string>>>;

export function hookEnvironment(
  target: pulumi.Output<HookTarget>,
  variables: Variables = {},
): Record<string, pulumi.Input<string>> {
  const named = Object.entries(variables).map(([key, value]) => [HOOK_VARIABLES[key as keyof Variables], value]);
  return { [HOOK_VARIABLES.target]: pulumi.jsonStringify(target), ...Object.fromEntries(named) };
}

export interface HookArgs {
  readonly variables: Variables;
  /** A change to any of these runs the hook again. */
  readonly triggers: pulumi.Input<string>[];
}

/** Declares the Commands that run a plan's hooks. */
export class PlanHooks {
  constructor(
    private readonly target: pulumi.Output<HookTarget>,
    private readonly keys: pulumi.Output<string>,
    readonly planId: pulumi.Output<string>,
  ) {}

  /** Runs once in every plan. */
  inEveryPlan(
    name: string,
    step: HookStep,
    args: Partial<HookArgs>,
    opts: pulumi.CustomResourceOptions,
  ): local.Command {
    return this.declare(
      name,
      step,
      { variables: args.variables ?? {}, triggers: [this.planId, ...(args.triggers ?? [])] },
      opts,
    );
  }

  /** Runs only when its triggers change. A replacement still gets the current plan's id. */
  onChange(name: string, step: HookStep, args: HookArgs, opts: pulumi.CustomResourceOptions): local.Command {
    return this.declare(name, step, args, { ...opts, ignoreChanges: ["create", "environment", "stdin"] });
  }

  private declare(
    name: string,
    step: HookStep,
    { variables, triggers }: HookArgs,
    opts: pulumi.CustomResourceOptions,
  ): local.Command {
    const args = {
      create: hookCommand(step),
      environment: hookEnvironment(this.target, { ...variables, planId: this.planId }),
      // This hook's output becomes part of a machine's name. A secret input would make that name secret.
      ...(step === "generation" ? { logging: local.Logging.Stderr } : { stdin: this.keys }),
      addPreviousOutputInEnv: false,
      triggers,
    };
    return new local.Command(name, args, { ...opts, deleteBeforeReplace: false });
  }
}
