import { listJoinedVms } from "../hooks/common/machines";
import { Failure } from "../hooks/support/failure";
import { defragmentScript } from "../model/boot/etcd-space";
import { isPresentVoter } from "../model/cluster/etcd-quorum";
import { etcdQuotaOf } from "../model/spec/etcd-quota";
import { finalizedSpecOf } from "../model/stored/record";
import { awaitMember, runOnMaster } from "./run-on-master";
import { exclusively, openSession, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

/** Defragments one member at a time, so that the others keep quorum. */
export async function defragment(terminal: Terminal, options: StackOptions): Promise<boolean> {
  const session = await openSession(terminal, options, "defragment");
  const { context, record } = session;
  const quota = etcdQuotaOf(finalizedSpecOf(record));
  return exclusively(session, "defragment", async () => {
    const members = (await listJoinedVms(context, record)).filter(({ stopped }) => !stopped);
    if (members.length === 0)
      throw new Failure("no-master", "No control plane node is running.", "Start a control plane VM in Azure");
    const before = await context.etcd.members(members.map(({ name }) => name));
    for (const member of members) {
      context.progress.note(`compacting and defragmenting etcd on ${member.name}`);
      await runOnMaster(session, member.name, "defragment", defragmentScript("shrink", quota));
      if (isPresentVoter(before, member.name)) await awaitMember(context, member.name);
    }
    // The alarm is disarmed last, because a member that is still too large would raise it again.
    for (const { name } of members) await runOnMaster(session, name, "defragment", defragmentScript("disarm", quota));
    terminal.print("etcd is defragmented, and has no NOSPACE alarm.");
    return true;
  });
}
