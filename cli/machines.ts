import type { CloudContext } from "../hooks/common/context";
import type { InstanceFacts, VmFacts } from "../model/cluster/facts";

/** The cluster's machines as Azure lists them. It needs no API server. */
export async function listMachines({ cloud }: CloudContext): Promise<(VmFacts | InstanceFacts)[]> {
  const [vms, sets] = await Promise.all([cloud.listVms(), cloud.listScaleSets()]);
  return [...vms, ...(await Promise.all(sets.map((set) => cloud.listInstances(set)))).flat()];
}
