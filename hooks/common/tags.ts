// A machine that is missing from a list may only have lost a tag. These checks come before anything acts on its absence.
import type { NodeFacts } from "../../model/cluster/facts";
import { describeMistagged, type Mistagged, mistaggedAmong } from "../../model/update/machine-tags";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";
import { listComputeResources } from "./machines";
import { findRecord } from "./record";

export function refuseMistagged(context: CloudContext, mistagged: readonly Mistagged[]): void {
  if (mistagged.length > 0) throw mistaggedFailure(context, mistagged);
}

export function mistaggedFailure({ target }: CloudContext, mistagged: readonly Mistagged[]): Failure {
  const lines = mistagged.map((resource) => `\n  ${describeMistagged(resource, target)}`);
  const cause = `Baton finds machines by their tags, so it changes no machine while a tag is wrong.${lines.join("")}\n`;
  return new Failure("missing-tag", cause, "Run the az commands above");
}

/** If no Nodes are given, as when the API server is down, it checks the machines that the cluster state blob names. */
export async function requireTags(context: CloudContext, nodes: Iterable<NodeFacts> = []): Promise<void> {
  const [resources, record] = await Promise.all([listComputeResources(context), findRecord(context)]);
  refuseMistagged(context, mistaggedAmong(resources, record ?? { tickets: {} }, nodes));
}
