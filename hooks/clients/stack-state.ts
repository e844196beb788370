import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { HookTarget } from "../../model/stored/hook-protocol";
import type { StackState } from "../../model/stored/stack-state";

/** Returns no ids if the state cannot be read. The destroy then treats every resource as at risk. */
export async function idsDeletedBy({ stack, signIn }: HookTarget): Promise<string[]> {
  const args = ["stack", "export", "--non-interactive", `--stack=${signIn.configOf ?? stack}`];
  const { deployment } = await promisify(execFile)("pulumi", args, { maxBuffer: Infinity }).then(
    ({ stdout }) => JSON.parse(stdout) as StackState,
    (): StackState => ({ deployment: {} }),
  );
  return (deployment.resources ?? []).flatMap(({ id, external, retainOnDelete }) =>
    id && !external && !retainOnDelete ? id.toLowerCase() : [],
  );
}
