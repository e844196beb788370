import { listJoinedVms } from "../hooks/common/machines";
import { observeCluster } from "../hooks/common/observe";
import { renewScript } from "../model/boot/maintenance";
import { isPresentVoter } from "../model/cluster/etcd-quorum";
import { dateOf } from "../model/kubernetes/certificate-expiry";
import { summarise } from "../model/update/make-plan";
import { MINUTE } from "../model/util/time";
import { awaitMember, runOnMaster } from "./run-on-master";
import { exclusively, openSession, type StackOptions } from "./session";
import type { Terminal } from "./terminal";

/** Uses only Run Command, so that it works after the certificates have expired. */
export async function renew(terminal: Terminal, options: StackOptions): Promise<boolean> {
  const session = await openSession(terminal, options, "renew", 3 * MINUTE);
  const { context, record } = session;
  return exclusively(session, "renew", async () => {
    const vms = await listJoinedVms(context, record);
    const running = vms.filter(({ stopped }) => !stopped).map(({ name }) => name);
    // If no member can be asked, the certificates have expired, and there is no quorum left to protect.
    const before = await context.etcd.members(running);
    for (const { name, stopped } of vms) {
      context.progress.note(
        stopped ? `skipping ${name}, which is powered off` : `renewing the certificates of ${name}`,
      );
      if (stopped) continue;
      await runOnMaster(session, name, "renew", renewScript());
      if (isPresentVoter(before, name)) await awaitMember(context, name);
    }
    const { certificatesExpireAt } = summarise(await observeCluster(context, record));
    terminal.print(
      `The API answers${certificatesExpireAt ? `, and its certificates expire on ${dateOf(certificatesExpireAt)}` : ""}.`,
    );
    return true;
  });
}
