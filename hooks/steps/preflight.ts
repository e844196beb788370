import { applyRules } from "../../model/rules";
import { existingIdsOf, identityUserOf } from "../../model/spec/cluster-spec";
import { shortRunId } from "../../model/stored/events";
import { fingerprintOf } from "../../model/stored/keyring";
import {
  bindingOf,
  type ClusterRecord,
  finalizedSpecOf,
  withMarkForReplacement,
  withRun,
  withStage,
} from "../../model/stored/record";
import { withAppliedNoted } from "../../model/update/applied-to-nodes";
import { changesMasters, summarise, withAdoptions } from "../../model/update/make-plan";
import { type AzureObservation, isOfCluster, type Observation } from "../../model/update/observation";
import { mastersToRemove, membersToRemove, mendsNodeAddons, workersToRemove } from "../../model/update/repair";
import { describeRefusal, errorsIn } from "../../model/util/finding";
import { recordCommit } from "../common/applied-commit";
import { logsOf } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { stateOfHolder, stillRunning, updateHolderFor } from "../common/holder";
import { readClientIds } from "../common/identities";
import { saveKeyCopies } from "../common/keys";
import { expectedVms, listVms } from "../common/machines";
import { observeAzure, observeCluster } from "../common/observe";
import { publishRecord } from "../common/publish-record";
import { changeHeldRecord, changeRecord, readRecord, withStorage } from "../common/record";
import { refuseMistagged } from "../common/tags";
import { refuseDuringRestore } from "../common/unfinished-restore";
import { takeSnapshot } from "../control-plane/etcd-snapshot";
import { registerAgain } from "../control-plane/register-again";
import { removeMaster } from "../control-plane/remove-master";
import type { Evictions } from "../drain/evictions";
import { endDetachedPods, withEvictions } from "../drain/undo";
import { completeInterruptedRuns, presentAmong } from "../journal/interrupted";
import { enterStep } from "../journal/step";
import { BEFORE_ITS_SUCCESSOR, removeLostWorkers } from "../pools/lost-workers";
import { deleteEveryMachine } from "../retire/permits";
import { allOf } from "../support/all-of";
import { Failure } from "../support/failure";

/** Begins a plan. It applies the rules to the cluster as it is now, and removes broken machines and leftovers. */
export async function preflight(context: PlanContext, isRepair = false): Promise<void> {
  const { plan } = context;
  const record = await readRecord(context);
  const { holder } = record;
  // Pulumi's own lock keeps two updates of a stack apart, unless someone has cancelled it.
  if (holder && holder.id !== plan.id && holder.enginePort !== plan.enginePort)
    if ((await stateOfHolder(context, holder)) === "running") throw stillRunning(context, holder, true);
  let seen = await observeFor(context, record);
  await saveKeyCopies(context);
  await begin(context, seen);
  await recordCommit(context, isRepair);

  if (!seen) {
    await deleteEveryMachine(context, context.asker);
    await changeHeldRecord(context, (current) => ({ ...current, tickets: {}, condemned: [] }));
  }
  const withoutNode = (isOfCluster(seen) && summarise(seen).mastersWithoutNode) || [];
  for (const name of withoutNode) await registerAgain(context, name);
  if (withoutNode.length > 0) seen = await observeFor(context, await readRecord(context));
  if (isOfCluster(seen)) {
    const observation = { ...seen, record: await readRecord(context) };
    if (changesMasters(plan, observation)) await saveSnapshot(context, observation);
    const tidy = async (evictions: Evictions): Promise<void> => {
      const present = presentAmong(evictions.live, [...observation.masters, ...observation.workers]);
      await Promise.all([
        completeInterruptedRuns(context, plan.id, async () => present),
        clearAway(context, evictions, observation),
      ]);
    };
    // A repair must not wait for what an earlier run has broken.
    await withEvictions(context, tidy, "fresh");
  } else {
    // The workloads of a snapshot, or of a new cluster, are not those of an unfinished roll.
    await withStorage(context, () => context.store.saveWorkloadBaseline(undefined));
  }
  const prepared = await changeHeldRecord(context, (current) => ({
    ...withStage(current, "prepared"),
    successors: plan.sideBySide?.built,
  }));
  if (isOfCluster(seen)) await publishRecord(context, prepared);
  enterStep(context, ["control plane", "keys", "token issuer"]);
}

async function saveSnapshot(context: PlanContext, observation: Observation): Promise<void> {
  const { id, outline: { what = "update", from, to } = {} } = context.plan;
  enterStep(context, ["snapshot"]);
  const reason = `before ${what} ${shortRunId(id)}${from && from !== to ? `, from ${from} to ${to}` : ""}`;
  context.progress.note(`saved snapshot ${(await takeSnapshot(context, observation, reason)).name}`);
}

async function observeFor(context: PlanContext, record: ClusterRecord): Promise<AzureObservation | undefined> {
  const { plan } = context;
  const { spec, restore } = plan;
  if (!restore) refuseDuringRestore(context, record);
  const seen = record.founded ? await (restore ? observeAzure : observeCluster)(context, record) : undefined;
  refuseMistagged(context, seen?.mistagged ?? []);
  const running = isOfCluster(seen) ? summarise(seen) : undefined;
  // A machine may have broken since the preview, and a pause lets none be deleted.
  const isScaleOut =
    plan.isScaleOut &&
    isOfCluster(seen) &&
    mastersToRemove(plan, record, seen).length + workersToRemove(seen.workers, record.condemned).length === 0;
  const findings = applyRules({ spec, running, restore, isScaleOut, now: context.clock.now() });
  if (errorsIn(findings).length > 0) throw new Failure("refused", describeRefusal(findings));
  return seen;
}

async function begin(context: PlanContext, seen: AzureObservation | undefined): Promise<void> {
  const { plan, clock, target } = context;
  const clientIds: Record<string, string> = {};
  for (const [id, clientId] of await readClientIds(context, plan.spec)) {
    if (!clientId)
      throw new Failure(
        "identity-missing",
        `The managed identity ${id} was deleted.`,
        `Run pulumi refresh -s ${target.stack}`,
      );
    clientIds[id] = clientId;
  }
  const lost = seen?.lostIdentities ?? [];
  // A restore has not observed the control plane nodes, but they stay if it is cancelled.
  const machines =
    seen && lost.length > 0 ? [...seen.scaleSets, ...(await listVms(context, expectedVms(seen.record)))] : [];
  const marked = machines.filter(({ slot }) => lost.includes(identityUserOf(slot))).map(({ name }) => name);
  await changeRecord(context, (record) => {
    if (!plan.restore) refuseDuringRestore(context, record);
    const started = withAdoptions(withRun(withAppliedNoted(record, plan), plan, clock.now()), plan);
    const [before, after] = [finalizedSpecOf(record), plan.spec].map(
      (spec) => existingIdsOf(spec).controlPlaneIdentityId,
    );
    const keepsIdentity = before === after && !lost.includes("control plane");
    return {
      ...marked.reduce(withMarkForReplacement, started),
      holder: updateHolderFor(context, plan),
      clientIds,
      keysFingerprint: fingerprintOf(context.keys),
      keyVaultId: existingIdsOf(plan.spec).keyVaultId,
      // The cloud controller manager signs in with the old identity until the node addons are updated. So its leader may
      // be refused everything, and give a new node no route.
      hasNodeAddons: record.hasNodeAddons && keepsIdentity && !(isOfCluster(seen) && mendsNodeAddons(plan.spec, seen)),
      ...(plan.restore && {
        restore: { ...plan.restore, hasRemovedMasters: record.restore?.hasRemovedMasters },
        pause: undefined,
      }),
    };
  });
}

async function clearAway(context: PlanContext, evictions: Evictions, observation: Observation): Promise<void> {
  const { live } = evictions;
  const { cloud, kubernetes, plan, progress } = context;
  const { record, masters, successors = [], workers, strayNodes } = observation;
  const leaving = mastersToRemove(plan, record, observation);
  const staying = masters.filter((master) => !leaving.includes(master));
  const isJoining = staying.some(
    ({ slot, name }) => bindingOf(record, slot)?.machine === name && !bindingOf(record, slot)?.proved,
  );
  await endDetachedPods(context, evictions);
  const lostMasters = strayNodes.filter((name) => live.nodes.get(name)?.isMaster);
  for (const name of new Set([...membersToRemove(observation, isJoining), ...lostMasters]))
    await removeMaster(context, evictions, name, { isGone: true });
  for (const { name, health, stopped } of leaving) {
    const reason = health.state === "healthy" ? "it never finished joining" : health.reason;
    progress.note(`removing ${name}: ${reason}`);
    if (!stopped) await context.store.saveLog(name, await logsOf(context, plan.spec.location, name));
    await removeMaster(context, evictions, name, { room: () => BEFORE_ITS_SUCCESSOR, reason });
  }
  const unwanted = successors.filter(({ name, slot }) => plan.sideBySide?.built[slot] !== name);
  await allOf(
    unwanted.map(({ name }) => removeMaster(context, evictions, name, { reason: "this update does not use it" })),
  );
  // This must precede the node addons, whose rollout would wait for these nodes forever.
  await removeLostWorkers(context, evictions, observation);
  await Promise.all([
    ...observation.looseNics.map((name) => cloud.deleteNic(name)),
    // Remove the drain markers that a killed run left. This run adds them again to the nodes that it drains. A cordon
    // that keeps a workload off new nodes stays until its pool rolls.
    ...[...staying, ...workers.filter(({ node }) => !node?.cordonedFor)]
      .filter(({ node }) => node?.hasDrainMarkers)
      .map(({ name }) => kubernetes.removeDrainMarkers(name)),
  ]);
}
