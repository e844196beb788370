import { logsOf } from "../hooks/common/boot-failure";
import { listMachines } from "../hooks/common/machines";
import { Failure } from "../hooks/support/failure";
import { someOf } from "../model/util/text";
import { lastRunOf, openSession, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

export async function logs(terminal: Terminal, typed: string, options: StackOptions): Promise<boolean> {
  const name = typed.toLowerCase();
  const session = await openSession(terminal, options, "logs");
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
  terminal.print(log.trimEnd());
  return true;
}
