import type { VirtualMachineRunCommandInstanceView } from "@azure/arm-compute";
import type { MachineScript } from "../../../model/boot/script";
import { MINUTE, SECOND } from "../../../model/util/time";
import { backoff } from "../../support/clock";
import { DeadlinePassed, within } from "./deadlines";
import { type ResourceManager, unlessNotFound } from "./resource-manager";

/** Each of Baton's commands, and how long its script may run. A VM may also have commands of the user's. */
const TIME_LIMITS = {
  install: 20 * MINUTE,
  snapshot: 20 * MINUTE,
  kubeadm: 20 * MINUTE,
  defragment: 20 * MINUTE,
  renew: 5 * MINUTE,
  keys: 5 * MINUTE,
  labeller: 3 * MINUTE,
  register: 3 * MINUTE,
  stop: 3 * MINUTE,
  logs: MINUTE,
};
/** For the guest agent to take a command and to report on it. Azure itself waits 90 minutes or more for a silent one. */
const TIME_FOR_AGENT = 2 * MINUTE;

export type CommandName = keyof typeof TIME_LIMITS;

export interface RunOptions {
  readonly name: CommandName;
  readonly location: string;
  /**
   * If an earlier hook started a command of this name on the machine, wait for that one instead. Such a command stays
   * until `deleteRunCommands`. Any other is deleted when it ends.
   */
  readonly once: boolean;
}

export interface ScriptOutcome {
  readonly succeeded: boolean;
  /** The last 4 KB. */
  readonly output: string;
}

/** Runs a script on a VM through a managed Run Command. There is no SSH. */
export async function runCommand(
  arm: ResourceManager,
  vm: string,
  script: MachineScript,
  options: RunOptions,
): Promise<ScriptOutcome> {
  const { name, once } = options;
  const deadline = { what: `The command ${name}`, limit: TIME_LIMITS[name] + TIME_FOR_AGENT };
  try {
    return await within(arm.clock, deadline, (signal) => run(arm, vm, script, options, signal));
  } catch (thrown) {
    // A single request that timed out is Azure's fault, and must not count against the machine.
    if (!(thrown instanceof DeadlinePassed) || thrown.what !== deadline.what) throw thrown;
    return { succeeded: false, output: `${thrown.message} The guest agent on ${vm} may have stopped.` };
  } finally {
    // One that is left is deleted before the next of its name, or at the end of the next update.
    if (!once) await startDeleting(arm, vm, name).catch(() => undefined);
  }
}

/** The guest agent can run a command again for as long as Azure holds it, as when its handler is updated. */
export async function deleteRunCommands(arm: ResourceManager, vm: string): Promise<void> {
  const names: string[] = [];
  const listed = arm.compute.virtualMachineRunCommands.listByVirtualMachine(arm.address.resourceGroupName, vm);
  for await (const { name = "", provisioningState } of listed)
    if (Object.hasOwn(TIME_LIMITS, name) && provisioningState !== "Deleting") names.push(name);
  for (const name of names) await arm.write(() => startDeleting(arm, vm, name));
}

// The end of the deletion is not awaited, because it needs the guest agent too.
function startDeleting(arm: ResourceManager, vm: string, name: string): Promise<void> {
  return arm.compute.virtualMachineRunCommands.delete(arm.address.resourceGroupName, vm, name).submitted();
}

async function run(
  arm: ResourceManager,
  vm: string,
  script: MachineScript,
  { name, location, once }: RunOptions,
  abortSignal: AbortSignal,
): Promise<ScriptOutcome> {
  const commands = arm.compute.virtualMachineRunCommands;
  const group = arm.address.resourceGroupName;
  const read = async (): Promise<VirtualMachineRunCommandInstanceView> =>
    (await commands.getByVirtualMachine(group, vm, name, { expand: "instanceView", abortSignal })).instanceView ?? {};
  const exists = (await unlessNotFound(read())) !== undefined;
  // An earlier command of this name may be on its way out, and Azure takes no write to it until it has gone.
  if (exists && !once)
    await arm.write(() => commands.delete(group, vm, name, { abortSignal }).pollUntilDone({ abortSignal }));
  if (!exists || !once) {
    const command = {
      location,
      // A machine runs the same text only once, which is what makes a replay harmless.
      source: { script: once ? script.text : `${script.text}# ${arm.clock.now()}\n` },
      protectedParameters: Object.entries(script.secrets).map(([key, value]) => ({ name: key, value })),
      asyncExecution: false,
      timeoutInSeconds: TIME_LIMITS[name] / SECOND,
      treatFailureAsDeploymentFailure: false,
    };
    await arm.write(() =>
      commands.createOrUpdate(group, vm, name, command, { abortSignal }).pollUntilDone({ abortSignal }),
    );
  }
  for (let attempt = 0; ; attempt++) {
    const { executionState = "Pending", exitCode, output, error, executionMessage } = await read();
    if (!["Pending", "Running", "Unknown"].includes(executionState)) {
      const text = [output, error].filter(Boolean).join("\n") || (executionMessage ?? executionState);
      return { succeeded: executionState === "Succeeded" && exitCode === 0, output: text };
    }
    // Azure's throttle allows one read of a VM every five seconds, once its burst is used up.
    await arm.clock.sleep(backoff(attempt + 2, 5 * SECOND), abortSignal);
  }
}
