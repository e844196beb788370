import { Failure } from "../hooks/failure";
import { observeCluster } from "../hooks/observe";
import { renewScript } from "../model/boot/upkeep";
import { dateOf } from "../model/certificates";
import { summarise } from "../model/plan";
import { lastLines } from "../model/text";
import { MINUTE } from "../model/time";
import { exclusively, lastRunOf, openSession, type StackOptions } from "./session";

/** Through Run Command alone, so that it works after the certificates have expired. */
export async function renew(options: StackOptions): Promise<boolean> {
  const session = await openSession(options, "renew", 3 * MINUTE);
  const { context, record } = session;
  const { location } = lastRunOf(session).plan.spec;
  return exclusively(session, "renew", async () => {
    // In turn, so that a cluster that still serves goes on serving.
    for (const { name, stopped } of await context.cloud.listVms()) {
      context.progress.event(
        stopped ? `skipping ${name}, which is powered off` : `renewing the certificates of ${name}`,
      );
      if (stopped) continue;
      const { succeeded, output } = await context.cloud.runScript(name, renewScript(), {
        name: "renew",
        location,
        once: false,
      });
      if (!succeeded)
        throw new Failure(
          "renew-failed",
          [`${name} could not renew its certificates:`, ...lastLines(output)].join("\n  "),
        );
    }
    const { certificatesExpireAt } = summarise(await observeCluster(context, record));
    console.log(
      `The API answers${certificatesExpireAt ? `, and its certificates expire on ${dateOf(certificatesExpireAt)}` : ""}.`,
    );
    return true;
  });
}
