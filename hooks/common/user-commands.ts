// The user's own commands that can stop an update.
import { attached } from "../../model/spec/attachments";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { poolOfMachine } from "../../model/spec/names";
import { HEALTH_CHECK_FAILED } from "../../model/update/last-failure";
import { lastLines } from "../../model/util/text";
import { MINUTE } from "../../model/util/time";
import { Failure } from "../support/failure";
import type { PlanContext } from "./context";

/** Runs the user's `healthCheckCommand`, if there is one. `name` is the machine's, or the pool's. */
export async function runHealthCheck(
  context: PlanContext,
  settings: UpgradeSettings,
  stage: "master" | "canary" | "pool",
  name: string,
): Promise<void> {
  const command = attached(settings.healthCheckCommand, context.attachments);
  if (!command) return;
  const timeout = settings.readyTimeoutInMinutes * MINUTE;
  const kubeconfig = await context.adminKubeconfig("baton:health-check", timeout + MINUTE);
  const { succeeded, output } = await context.shell({
    command,
    kubeconfig,
    timeout,
    variables: { BATON_CHECK_STAGE: stage, BATON_CHECK_NAME: name },
  });
  if (succeeded) return context.progress.note(`the health check passed after ${stage} ${name}`);
  const cause = [`healthCheckCommand failed after ${stage} ${name}. Its output ends:`, ...lastLines(output)].join(
    "\n  ",
  );
  throw new Failure(HEALTH_CHECK_FAILED, cause, "Fix the problem that the command reports");
}

/** Runs the user's `beforeDrainCommand`, if there is one. Rejects with the signal's reason if that fires first. */
export async function runBeforeDrain(
  context: PlanContext,
  settings: UpgradeSettings,
  node: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  const command = attached(settings.beforeDrainCommand, context.attachments);
  if (!command) return;
  context.progress.emit({ type: "wait", machine: node }, `waiting for beforeDrainCommand to pass for ${node}`);
  const timeout = settings.drainTimeoutInMinutes * MINUTE;
  const kubeconfig = await context.adminKubeconfig("baton:before-drain", timeout + MINUTE);
  const variables = { BATON_NODE: node, BATON_POOL: poolOfMachine(node) ?? "" };
  const { succeeded, output } = await context.shell({ command, kubeconfig, timeout, variables, signal });
  signal?.throwIfAborted();
  // The cluster may have been paused while the command ran.
  if (succeeded) return context.safePoint();
  const cause = [
    `beforeDrainCommand failed for ${node}, which was not drained. Its output ends:`,
    ...lastLines(output),
  ];
  throw new Failure("before-drain", cause.join("\n  "), "Fix the problem that the command reports");
}
