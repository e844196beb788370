import { logsOf } from "../hooks/common/boot-failure";
import { Failure } from "../hooks/support/failure";
import { someOf } from "../model/util/text";
import { listMachines } from "./machines";
import { lastRunOf, openSession, type StackOptions } from "./session";

export async function logs(typed: string, options: StackOptions): Promise<boolean> {
  const name = typed.toLowerCase();
  const session = await openSession(options, "logs");
  const { context } = session;
  const machines = await listMachines(context);
  const machine = machines.find((candidate) => candidate.name === name);
  const read = async (): Promise<string | undefined> => {
    if (machine && "scaleSet" in machine) return context.cloud.bootOutputOf(machine);
    return machine && !machine.stopped
      ? logsOf(context, lastRunOf(session).plan.spec.location, name)
      : context.store.readLog(name);
  };
  const log = await read();
  if (log === undefined && machine)
    throw new Failure(
      "no-log",
      `${name} is powered off, and Baton has no saved log of it.`,
      "Start the machine in Azure",
    );
  if (log === undefined) {
    const known = someOf(
      machines.map((other) => other.name),
      10,
    );
    throw new Failure(
      "no-machine",
      `No machine is named ${name}, and Baton has no saved log under that name.`,
      `Name one of: ${known}`,
    );
  }
  console.log(log.trimEnd());
  return true;
}
