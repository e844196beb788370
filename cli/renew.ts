import { observeCluster } from "../hooks/common/observe";
import { renewScript } from "../model/boot/maintenance";
import { dateOf } from "../model/kubernetes/certificate-expiry";
import { summarise } from "../model/update/make-plan";
import { MINUTE } from "../model/util/time";
import { runOnMaster } from "./run-on-master";
import { exclusively, openSession, type StackOptions } from "./session";

/** Uses only Run Command, so that it works after the certificates have expired. */
export async function renew(options: StackOptions): Promise<boolean> {
  const session = await openSession(options, "renew", 3 * MINUTE);
  const { context, record } = session;
  return exclusively(session, "renew", async () => {
    // Renews one node at a time, so that a working cluster stays up.
    for (const { name, stopped } of await context.cloud.listVms()) {
      context.progress.event(
        stopped ? `skipping ${name}, which is powered off` : `renewing the certificates of ${name}`,
      );
      if (!stopped) await runOnMaster(session, name, "renew", renewScript());
    }
    const { certificatesExpireAt } = summarise(await observeCluster(context, record));
    console.log(
      `The API answers${certificatesExpireAt ? `, and its certificates expire on ${dateOf(certificatesExpireAt)}` : ""}.`,
    );
    return true;
  });
}
