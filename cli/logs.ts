import { logsOf } from "../hooks/common/boot-failure";
import { Failure } from "../hooks/support/failure";
import { findMachine } from "./machine";
import { lastRunOf, openSession, type Session, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

export async function logs(terminal: Terminal, typed: string, options: StackOptions): Promise<boolean> {
  terminal.print((await bootLogOf(await openSession(terminal, options, "logs"), typed.toLowerCase())).trimEnd());
  return true;
}

async function bootLogOf(session: Session, name: string): Promise<string> {
  const { context } = session;
  const savedOr = async (failure: unknown): Promise<string> =>
    (await context.store.readLog(name)) ?? Promise.reject(failure);
  return findMachine(session, name, ", and Baton has no saved log under that name").then((machine) => {
    if ("scaleSet" in machine) return context.cloud.bootOutputOf(machine);
    if (!machine.stopped) return logsOf(context, lastRunOf(session).plan.spec.location, name);
    const cause = `${name} is powered off, and Baton has no saved log of it.`;
    return savedOr(new Failure("no-log", cause, "Start the machine in Azure"));
  }, savedOr);
}
