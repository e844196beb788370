import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { replacementOf } from "../model/rules/foundation";
import type { ObserveResult, PreviewResult } from "../model/rules/review";
import { HOOK_VARIABLES, hookCommand, type HookTarget, type Intent } from "../model/stored/hook-protocol";
import { describeRefusal } from "../model/util/finding";
import { isMadeAnew } from "./guard";
import { refuse } from "./refuse";

export type PreviewOfIntent = PreviewResult & { readonly intent: Intent };

/** Reads what is running, and has the live rules review the intended change. The result holds no secret. */
export function observe(
  target: pulumi.Output<HookTarget>,
  keys: pulumi.Output<string>,
  wanted: pulumi.Output<Intent>,
  parent: pulumi.Resource,
): pulumi.Output<PreviewOfIntent> {
  const run = async ([known, intent]: [HookTarget, Intent], stdin: string): Promise<PreviewOfIntent> => {
    const environment = {
      [HOOK_VARIABLES.target]: JSON.stringify(known),
      [HOOK_VARIABLES.intent]: JSON.stringify(intent),
    };
    const { stdout } = await local.run(
      { command: hookCommand("observe"), environment, stdin, logging: local.Logging.None },
      { parent },
    );
    const result = JSON.parse(stdout) as ObserveResult;
    if (result.state === "error") return refuse(`${result.message}\nNothing was changed.`);
    return result.state === "needs-keys" ? refuse(describeRefusal([replacementOf("keys")])) : { ...result, intent };
  };
  // The keys are unknown in the preview of a new stack, and an unknown input would keep the hook from running.
  const call = pulumi.all([target, wanted]) as pulumi.Output<[HookTarget, Intent]>;
  const previewResult = call
    .apply(async (known) => ({ known, isNew: await isMadeAnew(keys) }))
    .apply(({ known, isNew }) => (isNew ? pulumi.output("") : keys).apply((json) => run(known, json)));
  return pulumi.unsecret(previewResult) as pulumi.Output<PreviewOfIntent>;
}
