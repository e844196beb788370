import { escVariablesOf } from "../hooks/clients/esc";
import type { CloudContext } from "../hooks/common/context";
import { connectToCloud } from "../hooks/connect";
import { systemClock } from "../hooks/support/clock";
import { asFailure } from "../hooks/support/failure";
import { Progress } from "../hooks/support/progress";
import type { HookTarget } from "../model/stored/hook-protocol";
import { SECOND } from "../model/util/time";
import { confirm, type ConfirmOptions } from "./confirm";
import { Pulumi, type StackCommands } from "./pulumi";

/** All that a command reaches outside its own code. */
export interface Terminal {
  readonly pulumi: StackCommands;
  print(text: string): void;
  /** Rejects unless the operator types the name, or has said --yes. */
  confirm(name: string, options: ConfirmOptions, of?: "cluster" | "stack"): Promise<void>;
  /** `subject` starts each progress line. */
  connect(target: HookTarget, subject: string): CloudContext;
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
    confirm,
    connect(target, subject) {
      const progress = new Progress(subject, systemClock, (line) => console.error(line));
      setInterval(() => progress.tick(), 5 * SECOND).unref();
      const signIn = { ...target.signIn, ...(target.signIn.configOf && { configOf: stack }) };
      return connectToCloud({ ...target, stack, signIn }, systemClock, progress);
    },
  };
}
