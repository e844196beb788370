import * as pulumi from "@pulumi/pulumi";
import { replacementOf } from "../model/rules/foundation";
import type { ObserveResult, PreviewResult } from "../model/rules/review";
import type { DeclaredAddons } from "../model/stored/declared-addons";
import type { HookTarget, Intent } from "../model/stored/hook-protocol";
import { describeRefusal } from "../model/util/finding";
import { messageOf } from "../model/util/text";
import { invokeHook } from "./hook-call";
import { refuse } from "./refuse";

export type PreviewOfIntent = PreviewResult & { readonly intent: Intent };

/** Reads what is running, and has the live rules review the intended change. The result holds no secret. `keys` is empty for a new stack. */
export function observe(
  target: pulumi.Output<HookTarget>,
  keys: pulumi.Output<string>,
  wanted: pulumi.Output<Intent>,
  parent: pulumi.Resource,
  addons: Promise<DeclaredAddons>,
): pulumi.Output<PreviewOfIntent> {
  const run = async ([known, intent, json]: [HookTarget, Intent, string]): Promise<PreviewOfIntent> => {
    const stdin = json && JSON.stringify({ ...JSON.parse(json), addons: await addons });
    const variables = { intent: JSON.stringify(intent) };
    const stdout = await invokeHook("observe", { target: known, variables, stdin }, { parent }).catch(
      (thrown: unknown) => {
        if (!messageOf(thrown).includes("Cannot find module 'baton/cli'")) throw thrown;
        return refuse(
          "hook-not-found: Pulumi runs Baton's hooks in a folder from which Node cannot find the package baton. Add it " +
            "to the project's dependencies under that name. With the Automation API, import it before the update " +
            "starts, or set workDir to a folder in that project. Nothing was changed.",
        );
      },
    );
    const result = JSON.parse(stdout) as ObserveResult;
    if (result.state === "error") return refuse(`${result.message}\nNothing was changed.`);
    return result.state === "needs-keys" ? refuse(describeRefusal([replacementOf("keys")])) : { ...result, intent };
  };
  const call = pulumi.all([target, wanted, keys]) as pulumi.Output<[HookTarget, Intent, string]>;
  return pulumi.unsecret(call.apply(run)) as pulumi.Output<PreviewOfIntent>;
}
