import { CommanderError } from "commander";
import { asFailure, describeFailure } from "../hooks/support/failure";
import { commands } from "./commands";

const WRONG_CALL = 2;

/** The `baton` command. Stored hook command lines call this by name. */
export async function run(args: readonly string[]): Promise<never> {
  try {
    await commands().parseAsync(args, { from: "user" });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) console.error(`error: ${describeFailure(asFailure(thrown))}`);
    process.exitCode = thrown instanceof CommanderError ? thrown.exitCode && WRONG_CALL : 1;
  }
  // The process exits explicitly, because a hook that has lost its lock may still have work running.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
  );
  return process.exit();
}
