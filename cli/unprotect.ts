import { atMost } from "../hooks/support/at-most";
import { systemClock } from "../hooks/support/clock";
import { SECOND } from "../model/util/time";
import { confirm, type ConfirmOptions } from "./confirm";
import { Pulumi } from "./pulumi";
import { findCluster, journaled, openSession, type StackOptions } from "./session";
import { localTerminal } from "./terminal";

/** The journal is no reason to keep an operator waiting. */
const TIME_FOR_JOURNAL = 20 * SECOND;

/** Changes only the stack's state, so it needs neither the cluster nor Azure. */
export async function unprotect(options: StackOptions & ConfirmOptions): Promise<boolean> {
  const pulumi = new Pulumi(options.stack);
  const { component, resources, protection, target } = await findCluster(pulumi, options.cluster);
  const urns = new Set([component, ...resources, protection].flatMap((each) => (each?.protect ? each.urn : [])));
  if (urns.size === 0) {
    console.log(`The cluster ${target.clusterName} is not protected.`);
    return true;
  }
  const snapshots = target.containerId ? "" : " and its snapshots";
  console.log(`Without its protection, pulumi destroy deletes the cluster ${target.clusterName}${snapshots}.`);
  await confirm(target.clusterName, options);
  for (const urn of urns) await pulumi.unprotect(urn);
  let isInJournal = false;
  const note = async (): Promise<void> => {
    const session = await openSession(await localTerminal(options.stack), options, "unprotect");
    await journaled(session, "unprotect", async () => (isInJournal = true));
  };
  await atMost(systemClock, TIME_FOR_JOURNAL, note());
  if (!isInJournal) console.error("warning: The cluster's journal could not be reached, so it does not tell of this.");
  console.log(
    "Deletion protection is off. The next update turns it on again, unless baton:deletionProtection is false.",
  );
  return true;
}
