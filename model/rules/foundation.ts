import { error, type Finding } from "../finding";
import type { ClusterSpec } from "../spec";
import { applyWaivers } from "../waivers";
import { peeringReplaced } from "./peerings";

const REMEDY = "Leave out --replace, undo the transform, or give a renamed component its old name as an alias.";

/** For a running cluster's vnet, storage or keys, which the engine plans to make anew. */
export function replacementOf(part: string): Finding {
  return error(
    "foundation-replaced",
    "",
    `This update would replace the cluster's ${part}, and the cluster would be lost. ${REMEDY}`,
  );
}

export function replacementOfPeering(name: string, spec: ClusterSpec, now: number): Finding[] {
  const message = `This update would replace the peering ${name}, and so cut it. ${REMEDY}`;
  return applyWaivers(
    [{ ...error(peeringReplaced.name, `baton:network.peerings.${name}`, message), target: name }],
    spec,
    now,
  ).findings;
}
