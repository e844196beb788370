import { escVariablesOf } from "../hooks/clients/esc";
import type { CloudContext } from "../hooks/common/context";
import { connectToCloud } from "../hooks/connect";
import { systemClock } from "../hooks/support/clock";
import { asFailure } from "../hooks/support/failure";
import { Progress } from "../hooks/support/progress";
import type { HookTarget } from "../model/stored/hook-protocol";
import { shortened } from "../model/util/text";
import { SECOND } from "../model/util/time";
import { confirm, type ConfirmOptions } from "./confirm";
import { Pulumi, type StackCommands } from "./pulumi";

/** All that a command reaches outside its own code. */
export interface Terminal {
  readonly pulumi: StackCommands;
  print(text: string): void;
  /** Adds no line end. */
  write(stream: "stdout" | "stderr", content: Buffer | string): void;
  /** Shows a screen in place of the last one. Absent unless the output is a terminal. */
  readonly redraw?: (text: string) => void;
  /** Rejects unless the operator types the name, or has said --yes. */
  confirm(name: string, options: ConfirmOptions, of?: "cluster" | "stack"): Promise<void>;
  /** `subject` starts each progress line. Without one, no line is printed. */
  connect(target: HookTarget, subject: string | undefined): CloudContext;
}

export async function localTerminal(typedStack: string | undefined): Promise<Terminal> {
  const pulumi = new Pulumi(typedStack);
  // The state may hold a name that the stack no longer has, or one without its organization.
  const stack = await pulumi.selectedStack();
  const variables = await escVariablesOf(stack).catch((thrown: unknown) => {
    // A recovery must not depend on ESC, if the operator has a sign-in of their own.
    console.error(
      `warning: The stack's ESC environments could not be opened, so this signs in to Azure without their variables. ` +
        asFailure(thrown).message,
    );
  });
  Object.assign(process.env, variables);
  return {
    pulumi,
    print: (text) => console.log(text),
    write: (stream, content) => void process[stream].write(content),
    redraw: process.stdout.isTTY ? redrawing(process.stdout) : undefined,
    confirm,
    connect(target, subject) {
      const progress = Progress.start(subject ?? "", systemClock, (line) => subject && console.error(line));
      setInterval(() => progress.tick(), 3 * SECOND).unref();
      const signIn = { ...target.signIn, ...(target.signIn.configOf && { configOf: stack }) };
      return connectToCloud({ ...target, stack, signIn }, systemClock, progress);
    },
  };
}

// A line that wrapped, or a screen that scrolled, could not be erased.
function redrawing(stream: NodeJS.WriteStream): (text: string) => void {
  let height = 0;
  return (text) => {
    const lines = text.split("\n").slice(0, (stream.rows || Infinity) - 1);
    stream.moveCursor(0, -height);
    stream.clearScreenDown();
    stream.write(lines.map((line) => `${shortened(line, stream.columns || Infinity)}\n`).join(""));
    height = lines.length;
  };
}
