import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { ClusterShape } from "../model/spec/cluster-spec";
import { revisionsOf } from "../model/spec/revision";
import { HOOK_VARIABLES, hookCommand, type HookStep, type HookTarget, warningsIn } from "../model/stored/hook-protocol";
import type { Plan } from "../model/stored/plan";
import { orderOf, type Trigger, type UpdateStep } from "../model/update/order";
import { hookEnvironment, type Variables } from "./hook-call";

/** An addon's objects are declared only once the cluster has been observed. */
type Awaitable = pulumi.Input<pulumi.Resource>;

export interface HookArgs {
  readonly variables?: Variables;
  /** The id of the slot's VM, or those of all the scale sets. */
  readonly machineId?: pulumi.Output<string>;
}

/** Declares the steps of an update, with the triggers and in the order that `orderOf` gives them. */
export class UpdateSteps {
  private readonly steps: ReadonlyMap<string, UpdateStep>;
  private readonly stepsSideBySide: ReadonlyMap<string, UpdateStep>;
  private readonly resources = new Map<string, readonly Awaitable[]>();

  /** `input` is what the hooks get on standard input. */
  constructor(
    private readonly prefix: string,
    shape: ClusterShape,
    private readonly target: pulumi.Output<HookTarget>,
    private readonly input: pulumi.Output<string>,
    private readonly plan: pulumi.Output<Plan>,
    private readonly isNewPlan: pulumi.Output<boolean>,
  ) {
    this.steps = new Map(orderOf(shape).map((step) => [step.name, step]));
    this.stepsSideBySide = new Map(orderOf(shape, true).map((step) => [step.name, step]));
  }

  /** The slots whose step this is, in their order. */
  slotsOf(does: UpdateStep["does"]): string[] {
    return [...this.steps.values()].flatMap((step) => (step.does === does && step.slot ? step.slot : []));
  }

  /** The hooks that follow a slot's machine, in their order. */
  hooksAfterMachineOf(slot: string): string[] {
    const own = [...this.steps.values()].filter((step) => step.slot === slot && step.triggers.includes("machine"));
    return own.map(({ name }) => name);
  }

  /** Declares a step that is not a hook. `declare` gets what that step must wait for. */
  add<Declared extends readonly Awaitable[]>(name: string, declare: (after: Awaitable[]) => Declared): Declared {
    const [inTurn = [], sideBySide = []] = [this.step(name), this.stepsSideBySide.get(name)].map((step) =>
      step?.after.flatMap((earlier) => this.resourcesOf(earlier)),
    );
    // Only the plan knows the order. The two lists are equally long.
    const declared = declare(
      inTurn.map((one, index) => {
        const other = sideBySide[index] ?? one;
        return other === one ? one : this.plan.apply((known) => pulumi.output(known.sideBySide ? other : one));
      }),
    );
    this.resources.set(name, declared);
    return declared;
  }

  hook(
    name: string,
    { variables, machineId = pulumi.output("") }: HookArgs,
    opts: pulumi.CustomResourceOptions,
  ): local.Command {
    const { does, slot = "", triggers } = this.step(name);
    const { plan } = this;
    const values: Record<Trigger, () => pulumi.Output<string>> = {
      plan: () => plan.id,
      revision: () => plan.apply(({ spec }) => revisionsOf(spec)[slot] ?? ""),
      ticket: () => plan.apply(({ tickets }) => tickets[slot] ?? ""),
      machine: () => machineId,
    };
    const args = {
      create: hookCommand(does as HookStep),
      environment: hookEnvironment(this.target, { ...(slot && { slot }), ...variables, planId: plan.id }),
      // This hook's output becomes part of a machine's name. A secret input would make that name secret.
      ...(does === "generation" ? { logging: local.Logging.Stderr } : { stdin: this.input }),
      addPreviousOutputInEnv: false,
      triggers: triggers.map((trigger) => values[trigger]()),
    };
    // A hook that not every plan triggers would otherwise run again for the new plan's id. A replacement still gets it.
    const ignoreChanges = triggers.includes("plan") ? undefined : ["create", "environment", "stdin"];
    const declare = (dependsOn: Awaitable[]): [local.Command] => [
      new local.Command(
        `${this.prefix}-${name}`,
        args,
        pulumi.mergeOptions(opts, { dependsOn, ignoreChanges, deleteBeforeReplace: false }),
      ),
    ];
    const [command] = this.add(name, declare);
    this.repeatWarnings(command);
    return command;
  }

  /** The provider shows a hook's lines as a passing status, which the closing diagnostics and `--json` leave out. */
  private repeatWarnings(command: local.Command): void {
    if (pulumi.runtime.isDryRun()) return;
    const { stdout, environment } = command;
    pulumi.all([stdout, environment, this.plan.id, this.isNewPlan]).apply(async ([output, ranWith, id, isNew]) => {
      // A Command that did not run in this update still holds the output of an earlier one.
      const warnings = isNew && ranWith?.[HOOK_VARIABLES.planId] === id ? warningsIn(output) : [];
      for (const warning of warnings) await pulumi.log.warn(warning, command);
      // The last one is now the Command's status too, which a pipeline's log would repeat at each later step.
      if (warnings.length > 0) await pulumi.log.info("", command, undefined, true);
    });
  }

  private step(name: string): UpdateStep {
    const step = this.steps.get(name);
    if (!step) throw new Error(`An update has no step ${name}.`);
    return step;
  }

  private resourcesOf(name: string): readonly Awaitable[] {
    const resources = this.resources.get(name);
    if (!resources) throw new Error(`The step ${name} must be declared before those that wait for it.`);
    return resources;
  }
}
