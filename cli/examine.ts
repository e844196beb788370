// Commands on a machine, over Run Command. They need neither SSH nor the API server.
import { Failure } from "../hooks/support/failure";
import {
  commandLineOf,
  type CommandOutcome,
  examineScript,
  LONGEST_COMMAND_IN_SECONDS,
  outcomeIn,
} from "../model/boot/examine";
import { lastLines } from "../model/util/text";
import { findMachine, type Machine } from "./machine";
import { journaled, lastRunOf, openSession, type Session, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

/** The status of a command that `timeout` has ended. */
const TIMED_OUT = 124;
const LONGEST_COMMAND_LINE = 32_000;
const LINES_READ = 2000;

export interface UnitOptions extends StackOptions {
  readonly unit: string;
  readonly since?: string;
  readonly until?: string;
}

export async function run(
  terminal: Terminal,
  typed: string,
  words: readonly string[],
  options: StackOptions,
): Promise<boolean> {
  const line = commandLineOf(words);
  if (line.length > LONGEST_COMMAND_LINE) {
    const cause = `The command has ${line.length} characters, but it may have ${LONGEST_COMMAND_LINE}.`;
    throw new Failure("invalid-value", cause, "Shorten it");
  }
  const session = await openSession(terminal, options, "run");
  const machine = await runningMachine(session, typed);
  // The arguments may hold a secret, so the journal gets only the program's name.
  const program = /^\s*([\w./-]+)(\s|$)/.exec(words[0] ?? "")?.[1];
  return journaled(session, `run ${machine.name}${program ? ` -- ${program}` : ""}`, () =>
    runOn(session, machine, line, "Filter it on the machine, with grep, head or tail"),
  );
}

export async function unitLogs(terminal: Terminal, typed: string, options: UnitOptions): Promise<boolean> {
  const { unit, since, until } = options;
  const session = await openSession(terminal, options, "logs");
  const range = [...(since ? [`--since=${since}`] : []), ...(until ? [`--until=${until}`] : [])];
  const line = commandLineOf([
    "journalctl",
    `--unit=${unit}`,
    `--lines=${LINES_READ}`,
    "--no-pager",
    "--no-hostname",
    "--utc",
    ...range,
  ]);
  return runOn(
    session,
    await runningMachine(session, typed),
    line,
    "For earlier lines, add --until with the time of the first",
  );
}

async function runningMachine(session: Session, typed: string): Promise<Machine> {
  const machine = await findMachine(session, typed);
  if (!machine.stopped) return machine;
  throw new Failure(
    "powered-off",
    `${machine.name} is powered off, so it can run no command.`,
    "Start the machine in Azure",
  );
}

async function runOn(session: Session, machine: Machine, line: string, ifCut: string): Promise<boolean> {
  const { status, stdout, stderr } = await outcomeOn(session, machine, line);
  session.write("stdout", stdout.content);
  session.write("stderr", stderr.content);
  if (stdout.isCut || stderr.isCut)
    session.write("stderr", `warning: This is only the end of the output, since Azure returns 4 KB. ${ifCut}.\n`);
  if (status === 0) return true;
  const how = status === TIMED_OUT ? `did not end within ${LONGEST_COMMAND_IN_SECONDS} s` : `exited with ${status}`;
  throw new Failure("command-failed", `The command on ${machine.name} ${how}.`);
}

async function outcomeOn(session: Session, machine: Machine, line: string): Promise<CommandOutcome> {
  const { cloud, host } = session.context;
  const key = host.randomId();
  const options = { name: "run", location: lastRunOf(session).plan.spec.location, once: false } as const;
  const script = examineScript(line, host.randomId(), key);
  const { output } = await cloud.runScript("scaleSet" in machine ? machine : machine.name, script, options);
  const outcome = outcomeIn(output, key);
  if (outcome) return outcome;
  const cause = [`${machine.name} gave no result, though the command may have run. Azure says:`, ...lastLines(output)];
  throw new Failure("no-answer", cause.join("\n  "));
}
