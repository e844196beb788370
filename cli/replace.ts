import { listMachines } from "../hooks/common/machines";
import { changeRecord } from "../hooks/common/record";
import { Failure } from "../hooks/support/failure";
import { withMarkForReplacement } from "../model/stored/record";
import { someOf } from "../model/util/text";
import { openSession, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

export async function replace(terminal: Terminal, typed: string, options: StackOptions): Promise<boolean> {
  const name = typed.toLowerCase();
  const session = await openSession(terminal, options, "replace");
  const names = (await listMachines(session.context)).map((machine) => machine.name);
  if (
    !names.includes(name) &&
    !Object.values(session.record.tickets).some(({ machine }) => machine === name && name.startsWith("master-"))
  ) {
    const cause = `No machine is named ${name}. If it was deleted, the next pulumi up replaces it without being asked.`;
    throw new Failure("no-machine", cause, `Name one of: ${someOf(names, 10)}`);
  }
  await changeRecord(session.context, (record) => withMarkForReplacement(record, name));
  terminal.print(`${name} is marked for replacement. To rebuild it, run ${upCommand(session)}`);
  return true;
}
