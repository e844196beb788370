import { Command, CommanderError } from "commander";
import { messageOf } from "../model/text";

const WRONG_CALL = 2;

/** The `baton` command. Stored hook command lines call this by name. Each command loads only what it needs. */
export async function run(args: readonly string[]): Promise<never> {
  const program = new Command("baton")
    .description("Operate a cluster that Baton's Pulumi program made.")
    .exitOverride();
  program
    .command("hook")
    .description("what Pulumi runs; not for typing")
    .argument("<step>")
    .action(async (step: string, _options: object, command: Command) => {
      const { isHookStep, runHook } = await import("../hooks/run.js");
      process.exitCode = isHookStep(step)
        ? await runHook(step)
        : command.error(`error: there is no hook named ${step}`);
    });
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) console.error(`error: ${messageOf(thrown)}`);
    process.exitCode = thrown instanceof CommanderError ? thrown.exitCode && WRONG_CALL : 1;
  }
  // A hook that has lost its lock still has work under way, which must not go on.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write("", flushed))),
  );
  return process.exit();
}
