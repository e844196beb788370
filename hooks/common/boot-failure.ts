import { failingPodsIn } from "../../model/boot/failing-pods";
import { printLogsScript } from "../../model/boot/maintenance";
import { type MachineScript, failedStepIn } from "../../model/boot/script";
import { lastLines } from "../../model/util/text";
import type { CommandName } from "../clients/azure/run-command";
import { asFailure, Failure } from "../support/failure";
import type { CloudContext, PlanContext } from "./context";

/**
 * Saves the machine's log before the machine is deleted. The failure names the machine and the step, and quotes any
 * failing pod of the control plane, and then the log's last lines.
 */
export async function bootFailure(
  { store }: CloudContext,
  machine: string,
  log: string,
  reason?: string,
): Promise<Failure> {
  const { pods, rest } = failingPodsIn(log);
  await store.saveLog(machine, [...pods, rest].join("\n"));
  const step = failedStepIn(log);
  const what = reason
    ? `${machine} did not become healthy: ${reason}.`
    : `${machine} failed to boot${step ? `, at the step "${step}"` : ""}.`;
  const lines = lastLines(rest.replace(/^(FAILED STEP: .*|\[std(out|err)\])$/gm, ""));
  const end = lines.length > 0 ? [`Its log (baton logs ${machine}) ends:`, ...lines].join("\n  ") : "";
  const cause = [[what, ...pods].join("\n  "), end].filter(Boolean).join(pods.length > 0 ? "\n" : " ");
  return new Failure(reason ? "unhealthy-successor" : "boot-failed", cause, "Fix the cause");
}

/** The output of a control plane node's failing pods, and the end of its boot log and of its kubelet's. */
export function logsOf({ cloud }: CloudContext, location: string, master: string): Promise<string> {
  return cloud.runScript(master, printLogsScript(), { name: "logs", location, once: false }).then(
    ({ output }) => output,
    (thrown: unknown) => `The log could not be read: ${asFailure(thrown).message}`,
  );
}

/** Runs one of a control plane node's boot scripts, or waits for it if an earlier hook started it. */
export async function runBootScript(
  context: PlanContext,
  master: string,
  name: CommandName,
  script: MachineScript,
): Promise<void> {
  const outcome = await context.cloud.runScript(master, script, {
    name,
    location: context.plan.spec.location,
    once: true,
  });
  if (!outcome.succeeded) throw await bootFailure(context, master, outcome.output);
}

/**
 * For a control plane node that has passed its health checks, and so never needs its boot scripts again. A failure only
 * warns, since the end of each update tries again.
 */
export async function deleteRunCommands({ cloud, progress }: CloudContext, master: string): Promise<void> {
  await cloud.deleteRunCommands(master).catch((thrown: unknown) => {
    progress.warn(`the finished Run Commands of ${master} were not deleted: ${asFailure(thrown).message}`);
  });
}
