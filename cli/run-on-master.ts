import type { CommandName } from "../hooks/clients/azure/run-command";
import type { ClusterContext } from "../hooks/common/context";
import { retry } from "../hooks/support/clock";
import { Failure } from "../hooks/support/failure";
import type { MachineScript } from "../model/boot/script";
import { isPresentVoter } from "../model/cluster/etcd-quorum";
import { lastLines } from "../model/util/text";
import { MINUTE, SECOND } from "../model/util/time";
import { lastRunOf, type Session } from "./session";

/** Uses Run Command, which needs neither the API server nor SSH. `command` is the one that the operator typed. */
export async function runOnMaster(
  session: Session,
  master: string,
  command: CommandName,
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

/** Waits until a member that was restarted votes again. Restarting the next one before that could end the quorum. */
export async function awaitMember({ clock, etcd }: ClusterContext, master: string): Promise<void> {
  await retry(clock, { within: 5 * MINUTE, longestPause: 5 * SECOND, isTransient: () => true }, async () => {
    if (isPresentVoter(await etcd.members([master]), master)) return;
    const cause = `The etcd member on ${master} has not come back, so Baton has left the remaining members alone.`;
    throw new Failure("member-away", cause, `See baton logs ${master}, and run pulumi up to replace that node`);
  });
}
