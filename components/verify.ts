import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { HookTarget } from "../model/stored/hook-protocol";
import type { Plan } from "../model/stored/plan";
import { messageOf } from "../model/util/text";
import { invokeHook } from "./hook-call";
import { valueOf } from "./outputs";
import { refuse } from "./refuse";

export interface VerifyArgs {
  readonly target: pulumi.Output<HookTarget>;
  readonly keys: pulumi.Output<string>;
  readonly plan: pulumi.Output<Plan>;
  readonly runId: pulumi.Output<string>;
  readonly finalize: pulumi.Resource;
}

/**
 * An invoke, so that it runs in every update, even one that changes nothing. It waits on the URN rather than through
 * `dependsOn`, which `--continue-on-error` would skip in silence.
 */
export async function verifyAfterFinalize(
  { target, keys, plan, runId, finalize }: VerifyArgs,
  parent: pulumi.Resource,
): Promise<void> {
  if (pulumi.runtime.isDryRun()) return void (await valueOf(finalize.urn));
  // `baton restore` follows its update with a refresh and an ordinary update, which is verified.
  if ((await valueOf(plan))?.restore) return void (await valueOf(finalize.urn));
  const call = pulumi.all([target, pulumi.jsonStringify(plan), keys, runId, finalize.urn]);
  const verified = call.apply(async ([known, json, stdin, run]) => {
    try {
      await invokeHook(
        "verify",
        { target: known, variables: { plan: json, runId: run }, stdin, logging: local.Logging.Stdout },
        { parent },
      );
    } catch (thrown) {
      // The provider wraps the hook's own explanation in the command line and its progress.
      await refuse(/^error: ([\w-]+: verify stopped\.[^]*)/m.exec(messageOf(thrown))?.[1] ?? messageOf(thrown));
    }
  });
  await valueOf(verified);
}
