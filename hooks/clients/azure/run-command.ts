import type { VirtualMachineRunCommandInstanceView } from "@azure/arm-compute";
import type { MachineScript } from "../../../model/boot/master";
import { MINUTE, SECOND } from "../../../model/util/time";
import { backoff } from "../../support/clock";
import { type ResourceManager, unlessNotFound } from "./resource-manager";

const TIME_LIMIT = 20 * MINUTE;

export interface RunOptions {
  readonly name: string;
  readonly location: string;
  /** If an earlier hook started a command of this name on the machine, wait for that one instead. */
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
  const commands = arm.compute.virtualMachineRunCommands;
  const group = arm.address.resourceGroupName;
  const read = async (): Promise<VirtualMachineRunCommandInstanceView> =>
    (await commands.getByVirtualMachine(group, vm, options.name, { expand: "instanceView" })).instanceView ?? {};
  if (!options.once || !(await unlessNotFound(read()))) {
    await arm.write(() =>
      commands.createOrUpdate(group, vm, options.name, {
        location: options.location,
        // Azure runs a command again only when it has changed.
        source: { script: options.once ? script.text : `${script.text}# ${arm.clock.now()}\n` },
        protectedParameters: Object.entries(script.secrets).map(([name, value]) => ({ name, value })),
        asyncExecution: false,
        timeoutInSeconds: TIME_LIMIT / SECOND,
        treatFailureAsDeploymentFailure: false,
      }),
    );
  }
  const deadline = arm.clock.now() + TIME_LIMIT + MINUTE;
  for (let attempt = 0; arm.clock.now() < deadline; attempt++) {
    const { executionState = "Pending", exitCode, output, error, executionMessage } = await read();
    if (!["Pending", "Running", "Unknown"].includes(executionState)) {
      const text = [output, error].filter(Boolean).join("\n") || (executionMessage ?? executionState);
      return { succeeded: executionState === "Succeeded" && exitCode === 0, output: text };
    }
    // Azure's throttle allows one read of a VM every five seconds, once its burst is used up.
    await arm.clock.sleep(backoff(attempt + 2, 5 * SECOND));
  }
  return { succeeded: false, output: `The command ${options.name} did not end within ${TIME_LIMIT / MINUTE} minutes.` };
}
