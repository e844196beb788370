import { Failure } from "../hooks/support/failure";
import type { MachineScript } from "../model/boot/master";
import { lastLines } from "../model/util/text";
import { lastRunOf, type Session } from "./session";

/** Uses Run Command, which needs neither the API server nor SSH. `command` is the one that the operator typed. */
export async function runOnMaster(
  session: Session,
  master: string,
  command: string,
  script: MachineScript,
): Promise<void> {
  const options = { name: command, location: lastRunOf(session).plan.spec.location, once: false };
  const { succeeded, output } = await session.context.cloud.runScript(master, script, options);
  if (!succeeded)
    throw new Failure(
      `${command}-failed`,
      [`baton ${command} failed on ${master}:`, ...lastLines(output)].join("\n  "),
    );
}
