import type { VirtualMachineRunCommand, VirtualMachineRunCommandInstanceView } from "@azure/arm-compute";
import type { MachineScript } from "../../../model/boot/script";
import type { InstanceFacts } from "../../../model/cluster/facts";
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
  run: 10 * MINUTE,
};
/** For the guest agent to take a command and to report on it. Azure itself waits 90 minutes or more for a silent one. */
const TIME_FOR_AGENT = 2 * MINUTE;

const OPERATORS_PREFIX = "baton-run-";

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

/** A VM's name, or an instance of a scale set. */
export type Computer = string | Pick<InstanceFacts, "name" | "scaleSet" | "instanceId">;

/** Runs a script on a machine through a managed Run Command. There is no SSH. */
export async function runCommand(
  arm: ResourceManager,
  computer: Computer,
  script: MachineScript,
  options: RunOptions,
): Promise<ScriptOutcome> {
  const [commands, limit] = [commandsOn(arm, computer), TIME_LIMITS[options.name]];
  // Two operators may examine one machine at once, and deleting a command ends its script.
  const name = options.name === "run" ? `${OPERATORS_PREFIX}${arm.clock.now()}` : options.name;
  const deadline = { what: `The command ${options.name}`, limit: limit + TIME_FOR_AGENT };
  try {
    if (options.name === "run") await deleteLeftovers(arm, commands, []);
    return await within(arm.clock, deadline, (signal) =>
      run(arm, commands, script, { ...options, name, limit }, signal),
    );
  } catch (thrown) {
    // A single request that timed out is Azure's fault, and must not count against the machine.
    if (!(thrown instanceof DeadlinePassed) || thrown.what !== deadline.what) throw thrown;
    const machine = typeof computer === "string" ? computer : computer.name;
    return { succeeded: false, output: `${thrown.message} The guest agent on ${machine} may have stopped.` };
  } finally {
    // One that is left is deleted before the next of its name, or at the end of the next update.
    if (!options.once)
      await commands
        .delete(name)
        .submitted()
        .catch(() => undefined);
  }
}

/** The guest agent can run a command again for as long as Azure holds it, as when its handler is updated. */
export function deleteRunCommands(arm: ResourceManager, vm: string): Promise<void> {
  return deleteLeftovers(
    arm,
    commandsOn(arm, vm),
    Object.keys(TIME_LIMITS).filter((name) => name !== "run"),
  );
}

/** Deletes the commands of these names, and those of operators that have run out of time. */
async function deleteLeftovers(arm: ResourceManager, commands: Commands, names: readonly string[]): Promise<void> {
  const isOver = (name: string): boolean =>
    name.startsWith(OPERATORS_PREFIX) &&
    Number(name.slice(OPERATORS_PREFIX.length)) + TIME_LIMITS.run + TIME_FOR_AGENT < arm.clock.now();
  const left: string[] = [];
  for await (const { name = "", provisioningState } of commands.list())
    if ((names.includes(name) || isOver(name)) && provisioningState !== "Deleting") left.push(name);
  // The end of the deletion is not awaited, because it needs the guest agent too.
  for (const name of left) await arm.write(() => commands.delete(name).submitted());
}

type OfVms = ResourceManager["compute"]["virtualMachineRunCommands"];
type Signal = { abortSignal?: AbortSignal };

interface Commands {
  list(): AsyncIterable<VirtualMachineRunCommand>;
  get(name: string, options: Signal & { expand: string }): Promise<VirtualMachineRunCommand>;
  put(name: string, command: VirtualMachineRunCommand, options: Signal): ReturnType<OfVms["createOrUpdate"]>;
  delete(name: string, options?: Signal): ReturnType<OfVms["delete"]>;
}

function commandsOn({ compute, address }: ResourceManager, computer: Computer): Commands {
  if (typeof computer === "string") {
    const [api, place] = [compute.virtualMachineRunCommands, [address.resourceGroupName, computer] as const];
    return {
      list: () => api.listByVirtualMachine(...place),
      get: (...rest) => api.getByVirtualMachine(...place, ...rest),
      put: (...rest) => api.createOrUpdate(...place, ...rest),
      delete: (...rest) => api.delete(...place, ...rest),
    };
  }
  const api = compute.virtualMachineScaleSetVMRunCommands;
  const place = [address.resourceGroupName, computer.scaleSet, computer.instanceId] as const;
  return {
    list: () => api.list(...place),
    get: (...rest) => api.get(...place, ...rest),
    put: (...rest) => api.createOrUpdate(...place, ...rest),
    delete: (...rest) => api.delete(...place, ...rest),
  };
}

async function run(
  arm: ResourceManager,
  commands: Commands,
  script: MachineScript,
  { name, limit, location, once }: Omit<RunOptions, "name"> & { name: string; limit: number },
  abortSignal: AbortSignal,
): Promise<ScriptOutcome> {
  const read = async (): Promise<VirtualMachineRunCommandInstanceView> =>
    (await commands.get(name, { expand: "instanceView", abortSignal })).instanceView ?? {};
  const exists = (await unlessNotFound(read())) !== undefined;
  // An earlier command of this name may be on its way out, and Azure takes no write to it until it has gone.
  if (exists && !once) await arm.write(() => commands.delete(name, { abortSignal }).pollUntilDone({ abortSignal }));
  if (!exists || !once) {
    const command = {
      location,
      // A machine runs the same text only once, which is what makes a replay harmless.
      source: { script: once ? script.text : `${script.text}# ${arm.clock.now()}\n` },
      protectedParameters: Object.entries(script.secrets).map(([key, value]) => ({ name: key, value })),
      asyncExecution: false,
      timeoutInSeconds: limit / SECOND,
      treatFailureAsDeploymentFailure: false,
    };
    await arm.write(() => commands.put(name, command, { abortSignal }).pollUntilDone({ abortSignal }));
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
