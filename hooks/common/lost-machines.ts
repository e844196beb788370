// A machine that is missing from a list may only have lost a tag. These checks come before anything acts on its absence.
import type { NodeFacts } from "../../model/cluster/facts";
import { describeMistagged, type Mistagged, mistaggedAmong } from "../../model/update/machine-tags";
import { MINUTE } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import { Failure } from "../support/failure";
import type { CloudContext, PlanContext } from "./context";
import { waitWhile } from "./wait";

export function refuseMistagged({ target }: CloudContext, mistagged: readonly Mistagged[]): void {
  if (mistagged.length === 0) return;
  const lines = mistagged.map((resource) => `\n  ${describeMistagged(resource, target)}`);
  const cause = `Baton finds machines by their tags, so it changes no machine while a tag is wrong.${lines.join("")}\n`;
  throw new Failure("missing-tag", cause, "Run the az commands above");
}

/** If no Nodes are given, as when the API server is down, it checks the machines that the cluster state blob names. */
export async function requireTags(context: CloudContext, nodes: Iterable<NodeFacts> = []): Promise<void> {
  const [resources, record] = await Promise.all([context.cloud.listComputeResources(), context.store.read()]);
  refuseMistagged(context, mistaggedAmong(resources, record ?? { tickets: {} }, nodes));
}

/** Deletes Nodes for which Azure lists no machine. It waits until their kubelets have stopped reporting too. */
export async function deleteStrayNodes(
  context: PlanContext,
  live: LiveWorkloads,
  names: readonly string[],
): Promise<void> {
  if (names.length === 0) return;
  await requireTags(context, live.nodes.values());
  const timeout = context.plan.spec.upgradeSettings.readyTimeoutInMinutes * MINUTE;
  const alive = await waitWhile(context, live, timeout, () => {
    const ready = names.find((name) => live.nodes.get(name)?.ready === "yes");
    return Promise.resolve(
      ready && `Node ${ready} is Ready, but its machine is not in ${context.target.resourceGroupName}`,
    );
  });
  if (alive)
    throw new Failure(
      "stray-node",
      `${alive}.`,
      "Move the machine back into that resource group, or drain and delete the Node",
    );
  await Promise.all(names.map((name) => context.kubernetes.deleteNode(name)));
}
