import { asFailure } from "../hooks/support/failure";
import { counted, someOf } from "../model/util/text";
import { exclusively, openSession, type Session, type StackOptions, upCommand } from "./session";
import { isForgettable } from "./stored-state";

/** Cleans up after a killed run. It takes the cluster's lock first, so it refuses while a hook is still running. */
export async function recover(options: StackOptions): Promise<boolean> {
  const session = await openSession(options, "recover");
  return exclusively(session, "recover", async () => {
    // With no update in progress, some backends answer with an error.
    await session.pulumi.cancel().then(
      () => console.log("Pulumi's lock on the stack is free."),
      (thrown: unknown) => console.log(`Pulumi's lock was left as it is: ${asFailure(thrown).message}`),
    );
    const results = [await clearPendingOperations(session), await undoDrainMarkers(session)];
    console.log(`To continue, run ${upCommand(session)}`);
    return results.every(Boolean);
  });
}

async function clearPendingOperations({ pulumi }: Session): Promise<boolean> {
  const state = await pulumi.exportState("encrypted");
  const pending = state.deployment.pending_operations ?? [];
  const doubtful = pending.filter(({ type, resource }) => !isForgettable(type, resource));
  for (const { resource } of doubtful) {
    console.log(
      `${resource.urn} was being created, and may exist in Azure. Run pulumi refresh, which asks you whether ` +
        "it does.",
    );
  }
  // An import drops every pending operation, so none can be cleared while one is in doubt.
  if (doubtful.length > 0) return false;
  if (pending.length > 0)
    await pulumi.importState({ ...state, deployment: { ...state.deployment, pending_operations: undefined } });
  console.log(`Cleared ${counted(pending.length, "pending operation")}.`);
  return true;
}

async function undoDrainMarkers({ context: { kubernetes }, record }: Session): Promise<boolean> {
  if (!record.founded) return true;
  try {
    const marked = [...(await kubernetes.listNodesAndPods()).nodes.values()]
      .filter((node) => node.hasDrainMarkers)
      .map(({ name }) => name);
    await Promise.all(marked.map((name) => kubernetes.removeDrainMarkers(name)));
    console.log(
      marked.length > 0
        ? `Removed Baton's cordons and taints from ${someOf(marked)}.`
        : "No node has a cordon or taint from Baton.",
    );
    return true;
  } catch (thrown) {
    console.log(`Baton's cordons could not be removed: ${asFailure(thrown).message}`);
    return false;
  }
}
