import { confirm, type ConfirmOptions } from "./confirm";
import { Pulumi } from "./pulumi";
import { findCluster, type StackOptions } from "./session";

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
  console.log(
    "Deletion protection is off. The next update turns it on again, unless baton:deletionProtection is false.",
  );
  return true;
}
