import { dropSnapshotKeysScript } from "../../model/boot/maintenance";
import { type MasterBoot, restoringScript } from "../../model/boot/master";
import { unpackingScript } from "../../model/boot/restore";
import { RESTORE_CANCELLED } from "../../model/guard/run-checks";
import type { InstanceFacts } from "../../model/cluster/facts";
import type { PermitFor } from "../../model/guard/verdict";
import { existingIdsOf } from "../../model/spec/cluster-spec";
import { snapshotKeysOf } from "../../model/stored/key-copies";
import type { Snapshot } from "../../model/stored/plan";
import { slotBindingFor, withSlotBinding } from "../../model/stored/record";
import { MINUTE } from "../../model/util/time";
import { runBootScript } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { readSnapshotKeys } from "../common/keys";
import { listInstances, listScaleSets, listVms } from "../common/machines";
import { changeHeldRecord } from "../common/record";
import { requireTags } from "../common/tags";
import { deleteVmsOutright, readAzure, requirePermit } from "../retire/permits";
import { Failure } from "../support/failure";
import { serveKeysToSnapshot } from "./serve-keys";

const SAS_LIFETIME = 30 * MINUTE;

/** Makes an installed machine the cluster's only control plane node, on a snapshot's data. */
export async function restoreOn(
  context: PlanContext,
  boot: MasterBoot,
  slot: string,
  snapshot: Snapshot,
): Promise<void> {
  const { asker, clock, keys, plan, progress } = context;
  const { from } = snapshot;
  const { name } = boot.machine;
  const { linesOfCas, encryptionKeys } = from
    ? await readSnapshotKeys(context, existingIdsOf(plan.spec).keyVaultId ?? "", from)
    : snapshotKeysOf(keys.keyring, plan.spec);
  const snapshots = from ? context.snapshotsOf(from) : context.snapshots;
  const sasUrl = await snapshots.sasUrlOf(snapshot.name, clock.now() + SAS_LIFETIME);
  progress.machine("booting", name, `testing snapshot ${snapshot.name} on ${name}`);
  await runBootScript(context, name, "snapshot", unpackingScript(boot, sasUrl, linesOfCas));
  // This is the last moment at which the old node's binding can show that it has lost a tag.
  await requireTags(context);
  const { restore: underWay } = await changeHeldRecord(context, (record) => {
    if (!record.restore) return record;
    const restore = { ...record.restore, testedOn: name, hasRemovedMasters: true };
    const bound = withSlotBinding(record, slot, slotBindingFor(plan, slot, name, false));
    // The snapshot may be from before the node addons, which only the update after the restore puts back.
    return {
      ...bound,
      restore,
      hasShrunkInRestore: true,
      hasNodeAddons: false,
      newestApiServer: snapshot.kubernetesVersion,
    };
  });
  // The old nodes must be gone before the new one starts, so that two databases never answer behind one endpoint.
  await deleteVmsOutright(context, { asker }, { except: name });
  // If no old node was left, the guard was not asked.
  if (!underWay) throw new Failure(RESTORE_CANCELLED.kind, RESTORE_CANCELLED.cause);
  progress.machine("booting", name, `restoring snapshot ${snapshot.name} on ${name}`);
  const ofSnapshot = encryptionKeys.filter(({ secret }) => !keys.encryptionKeys.some((key) => key.secret === secret));
  await runBootScript(context, name, "kubeadm", restoringScript(boot, ofSnapshot));
  await reconcileMachines(context, name, snapshot);
  if (from || plan.spec.keys) await serveKeysToSnapshot(context);
  if (ofSnapshot.length > 0) await runBootScript(context, name, "keys", dropSnapshotKeysScript(keys));
}

/**
 * The snapshot holds Nodes that are gone, and lacks those built since. This deletes both kinds, and the rollouts then
 * refill the pools.
 */
async function reconcileMachines(context: PlanContext, master: string, snapshot: Snapshot): Promise<void> {
  const { asker, cloud, kubernetes, progress } = context;
  const nodes = await kubernetes.listNodes();
  const staying = new Set([master]);
  for (const set of await listScaleSets(context)) {
    const [machines, azure] = await Promise.all([listInstances(context, set), readAzure(context)]);
    const permits = new Map<InstanceFacts, PermitFor<"machine">>();
    for (const machine of machines) {
      const { name, createdAt, stopped } = machine;
      if (nodes.has(name) && createdAt <= snapshot.takenAt && !stopped) staying.add(name);
      else permits.set(machine, requirePermit(context, { kind: "machine", name }, { asker }, { ...azure, machines }));
    }
    const endings: (() => Promise<void>)[] = [];
    for (const [machine, permit] of permits) endings.push(await cloud.deleteInstance(machine, permit));
    await Promise.all(endings.map((awaitEnd) => awaitEnd()));
    for (const { name } of permits.values())
      progress.machine("deleted", name, `deleted ${name}, which is stopped or is not in the snapshot`);
  }
  const evidence = { ...(await readAzure(context)), machines: await listVms(context), nodes };
  const gone = [...nodes.values()]
    .filter((node) => (node.isMaster || node.pool !== undefined) && !staying.has(node.name))
    .map(({ name }) => requirePermit(context, { kind: "node", name }, { asker }, evidence));
  await Promise.all(gone.map((permit) => kubernetes.deleteNode(permit)));
  await Promise.all(
    [...staying].filter((name) => nodes.get(name)?.hasDrainMarkers).map((name) => kubernetes.removeDrainMarkers(name)),
  );
}
