import type { ClusterShape } from "../model/spec/cluster-spec";
import { nameIn } from "../model/stored/stack-state";
import { orderOf } from "../model/update/order";

/** The flags for an update of only a cluster's hooks and machines. It leaves out the addons, the network and the user's resources. */
export function machineTargetsOf(urn: string, shape: ClusterShape): string[] {
  const name = nameIn(urn);
  const below = `${urn.slice(0, -`::${name}`.length)}**`;
  return [...["keyring", "plan"].map((own) => ({ name: own, does: own })), ...orderOf(shape)]
    .filter(({ does }) => does !== "addons")
    .map(
      (step) =>
        `--target=${below}$${step.does === "machine" ? "azure-native:**" : "command:local:Command"}::${name}-${step.name}`,
    );
}
