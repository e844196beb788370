import { Failure } from "../hooks/support/failure";
import { STAGE_VARIABLE, type StageRequest } from "../model/stored/hook-protocol";
import type { ConfirmOptions } from "./confirm";
import { OVER_EXISTING_OBJECTS } from "./pulumi";
import type { Terminal } from "./terminal";

/** Rebuilds a lost state, with an update that takes the keys from the cluster and imports what exists. */
export async function adopt(terminal: Terminal, options: ConfirmOptions): Promise<boolean> {
  const { pulumi, print } = terminal;
  const stack = await pulumi.selectedStack();
  print(
    `This makes ${stack} the owner of the living clusters that its program declares. Any other state of them must ` +
      "never be used again. It replaces no machine that works.",
  );
  await terminal.confirm(stack, options, "stack");
  const request: StageRequest = { purpose: "adopt" };
  const variables = { [STAGE_VARIABLE]: JSON.stringify(request) };
  // The first update leaves an annotation on each object, and a setting on the provider. The second takes those away.
  if (!(await pulumi.up({ ...variables, ...OVER_EXISTING_OBJECTS })) || !(await pulumi.up(variables)))
    throw new Failure("not-adopted", "The state is not whole yet.", "Fix the cause above, then run baton adopt again");
  print("The state is rebuilt. To see whether the stack file asks for more, run pulumi preview.");
  return true;
}
