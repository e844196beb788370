import { CommanderError } from "commander";
import { asFailure, describeFailure, Failure, failureAsJson } from "../hooks/support/failure";
import { commands } from "./commands";

const WRONG_CALL = 2;

/** The `baton` command. Stored hook command lines call this by name. */
export async function run(args: readonly string[]): Promise<never> {
  // A hook's output goes to Pulumi. Any other may be redirected to a file, and console.log hides that the disk is full.
  let lostOutput: NodeJS.ErrnoException | undefined;
  if (args[0] !== "hook") process.stdout.on("error", (thrown: NodeJS.ErrnoException) => (lostOutput ??= thrown));
  try {
    const program = commands();
    if (args[0] !== "hook")
      (await import("@bomb.sh/tab/commander")).default(program as never, { completionCommandName: "completion" });
    await program.parseAsync(args, { from: "user" });
  } catch (thrown) {
    process.exitCode = report(thrown, args);
  }
  // The process exits explicitly, because a hook that has lost its lock may still have work running.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
  );
  if (!lostOutput || lostOutput.code === "EPIPE") return process.exit();
  console.error(
    `error: not-written: The output is incomplete (${lostOutput.message}). Free some space, and run this again.`,
  );
  return process.exit(1);
}

/** Returns the exit status. Commander has printed its own errors. */
function report(thrown: unknown, args: readonly string[]): number {
  const isWrongCall = thrown instanceof CommanderError;
  if (isWrongCall && thrown.exitCode === 0) return 0;
  const failure = isWrongCall
    ? new Failure("wrong-call", thrown.message.replace(/^error: /, ""), "Add --help for more")
    : asFailure(thrown);
  if (!isWrongCall) console.error(`error: ${describeFailure(failure)}`);
  // What follows `--` is a command for a machine.
  if (args.find((word) => word === "--json" || word === "--") === "--json") console.log(failureAsJson(failure));
  return isWrongCall ? WRONG_CALL : 1;
}
