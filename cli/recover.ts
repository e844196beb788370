import { hasMachines, RECORD_MISSING } from "../hooks/common/record";
import { completeInterruptedRuns } from "../hooks/journal/interrupted";
import { asFailure } from "../hooks/support/failure";
import { type ClusterSpec, identityIdsOf } from "../model/spec/cluster-spec";
import type { CloudSettings, HookTarget } from "../model/stored/hook-protocol";
import type { Plan } from "../model/stored/plan";
import { type ClusterRecord, emptyRecord, withHashesKept } from "../model/stored/record";
import { commandOf, revealed, type StoredCluster, type StoredResource, variableOf } from "../model/stored/stack-state";
import { counted, someOf } from "../model/util/text";
import { exclusively, findCluster, openSession, type Session, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

/** Cleans up after a killed run. It takes the cluster first, so it refuses while an update is still running. */
export async function recover(terminal: Terminal, options: StackOptions & { force?: boolean }): Promise<boolean> {
  let wasLost = false;
  const session = await openSession(terminal, options, "recover").catch(async (thrown: unknown) => {
    if (asFailure(thrown).kind !== RECORD_MISSING) throw thrown;
    wasLost = true;
    await rebuildRecord(terminal, options);
    return openSession(terminal, options, "recover");
  });
  const cleanUp = async (id: string): Promise<boolean> => {
    // With no update in progress, some backends answer with an error.
    await terminal.pulumi.cancel().then(
      () => terminal.print("Pulumi's lock on the stack is free."),
      (thrown: unknown) => terminal.print(`Pulumi's lock was left as it is: ${asFailure(thrown).message}`),
    );
    const results = [await clearPendingOperations(session), await undoDrainMarkers(session)];
    await completeInterruptedRuns(session.context, id);
    // The lost blob may have noted that a restore still had to refresh the state.
    if (wasLost && session.record.run?.plan.restore) results.push(await terminal.pulumi.refresh());
    terminal.print(`To continue, run ${upCommand(session)}`);
    return results.every(Boolean);
  };
  return exclusively(session, "recover", cleanUp, options.force);
}

/** The new blob binds no slot. The next update adopts the machines that match the stack file. */
async function rebuildRecord({ pulumi, connect, print }: Terminal, options: StackOptions): Promise<void> {
  const cluster = await findCluster(pulumi, options.cluster);
  const context = connect(cluster.target, "recover");
  const plan = JSON.parse(variableOf(commandOf(cluster, "preflight"), "plan") ?? "null") as Plan | null;
  const ownerId = String(revealed(cluster.teardown?.outputs?.stdout));
  const rebuilt: ClusterRecord = {
    ...emptyRecord(ownerId, variableOf(cluster.teardown, "apiAddress") ?? ""),
    // If in doubt the cluster counts as initialized, because the machines of one that is not are discarded.
    founded: await hasMachines(context),
    hasNodeAddons: commandOf(cluster, "settle") !== undefined,
    ...(plan && {
      clientIds: clientIdsIn(cluster, plan.spec),
      run: withHashesKept({ plan, stage: "started", startedAt: context.clock.now() }),
    }),
  };
  await context.store.update((record) => record ?? rebuilt);
  print("Rebuilt the cluster state blob from the stack's state. Any pause, or mark for replacement, is forgotten.");
}

// Each control plane node's Command keeps the client id that the node joined with. If they differ, none is trusted.
function clientIdsIn(
  { resources, target }: StoredCluster & { target: HookTarget },
  spec: ClusterSpec,
): Record<string, string> {
  const settings = resources.flatMap((resource) => variableOf(resource, "cloud") ?? []);
  const [first, ...others] = new Set(settings.map((json) => (JSON.parse(json) as CloudSettings).identityClientId));
  const id = identityIdsOf(spec, target).get("control plane");
  return id && first ? { [id]: others.length > 0 ? "mixed" : first } : {};
}

async function clearPendingOperations({ pulumi, print }: Session): Promise<boolean> {
  const state = await pulumi.exportState("encrypted");
  const pending = state.deployment.pending_operations ?? [];
  const doubtful = pending.filter(({ type, resource }) => !isForgettable(type, resource));
  for (const { resource } of doubtful) {
    print(
      `${resource.urn} was being created, and may exist in Azure. Run pulumi refresh, which asks you whether ` +
        "it does.",
    );
  }
  // An import drops every pending operation, so none can be cleared while one is in doubt.
  if (doubtful.length > 0) return false;
  if (pending.length > 0)
    await pulumi.importState({ ...state, deployment: { ...state.deployment, pending_operations: undefined } });
  print(`Cleared ${counted(pending.length, "pending operation")}.`);
  return true;
}

async function undoDrainMarkers({ context: { kubernetes }, record, print }: Session): Promise<boolean> {
  if (!record.founded) return true;
  try {
    const marked = [...(await kubernetes.listNodes()).values()]
      .filter((node) => node.hasDrainMarkers)
      .map(({ name }) => name);
    await Promise.all(marked.map((name) => kubernetes.removeDrainMarkers(name)));
    print(
      marked.length > 0
        ? `Removed Baton's cordons and taints from ${someOf(marked)}.`
        : "No node has a cordon or taint from Baton.",
    );
    return true;
  } catch (thrown) {
    print(`Baton's cordons could not be removed: ${asFailure(thrown).message}`);
    return false;
  }
}

/**
 * Whether an interrupted operation can be dropped from the state. Hooks find a half-created machine by its tags, and
 * Kubernetes objects are applied again. Any other Azure resource that was being created would block its own name.
 */
export function isForgettable(operation: string, { type }: StoredResource): boolean {
  return operation !== "creating" || !type.startsWith("azure-native:") || /:compute:|:NetworkInterface$/.test(type);
}
