import { applyRules } from "../../model/rules";
import { upgradeSettingsOf } from "../../model/spec/cluster-spec";
import { bindingOf, withoutMarkForReplacement, withRun, withStage } from "../../model/stored/record";
import { changesMasters, summarise } from "../../model/update/make-plan";
import type { Observation } from "../../model/update/observation";
import { isDead, mastersToRemove, membersToRemove, workersToRemove } from "../../model/update/repair";
import { describeRefusal, errorsIn } from "../../model/util/finding";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import { logsOf } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { deleteStrayNodes, refuseMistagged, requireTags } from "../common/lost-machines";
import { observeCluster, observeForRestore } from "../common/observe";
import { changeRecord, readRecord } from "../common/record";
import { watching } from "../common/wait";
import { removeMember } from "../control-plane/etcd-members";
import { takeSnapshot } from "../control-plane/etcd-snapshot";
import { removeMaster } from "../control-plane/remove-master";
import { Drain, undoingDrainMarkersOnFailure } from "../drain/drain";
import { Failure } from "../support/failure";
import { deleteEveryMachine } from "./teardown";

/** Begins a plan. It applies the rules to the cluster as it is now, and removes broken machines and leftovers. */
export async function preflight(context: PlanContext): Promise<void> {
  const { plan, clock } = context;
  const record = await readRecord(context);
  const observe = record.restore ? observeForRestore : observeCluster;
  const observation = record.founded ? await observe(context, record) : undefined;
  refuseMistagged(context, observation?.mistagged ?? []);
  const findings = applyRules({ spec: plan.spec, running: observation && summarise(observation), now: clock.now() });
  if (errorsIn(findings).length > 0) throw new Failure("refused", describeRefusal(findings));

  await changeRecord(context, (current) => withRun(current, plan, clock.now()));
  if (!observation) await deleteUninitializedMachines(context);
  else if (!record.restore) {
    if (changesMasters(plan, observation))
      context.progress.event(`saved snapshot ${(await takeSnapshot(context, observation)).name}`);
    await watching(context, (live) => clearAway(context, live, observation));
  }
  await changeRecord(context, (current) => withStage(current, "prepared"));
}

async function deleteUninitializedMachines(context: PlanContext): Promise<void> {
  await requireTags(context);
  await deleteEveryMachine(context);
  await changeRecord(context, (record) => ({ ...record, tickets: {}, condemned: [] }));
}

async function clearAway(context: PlanContext, live: LiveWorkloads, observation: Observation): Promise<void> {
  const { cloud, kubernetes, plan, progress } = context;
  const { record, masters, workers } = observation;
  // This comes first, because a control plane Node that is still Ready shows that its etcd member must stay.
  await deleteStrayNodes(context, live, observation.strayNodes);
  const leaving = mastersToRemove(plan, record, observation);
  const staying = masters.filter((master) => !leaving.includes(master));
  const isJoining = staying.some(
    ({ slot, name }) => bindingOf(record, slot)?.machine === name && !bindingOf(record, slot)?.proved,
  );
  const others = masters.filter((master) => !master.stopped && master.node).map(({ name }) => name);
  for (const { id } of membersToRemove(observation, isJoining)) await removeMember(context, { id }, others);
  for (const { name, health, stopped } of leaving) {
    progress.event(`removing ${name}: ${health.state === "healthy" ? "it never finished joining" : health.reason}`);
    if (!stopped) await context.store.saveLog(name, await logsOf(context, plan.spec.location, name));
    await removeMaster(context, live, name);
  }
  await removeBrokenWorkers(context, live, observation);
  await Promise.all([
    ...observation.looseNics.map((name) => cloud.deleteNic(name)),
    // Remove the drain markers that a killed run left. This run adds them again to the nodes that it drains.
    ...[...staying, ...workers]
      .filter(({ node }) => node?.hasDrainMarkers)
      .map(({ name }) => kubernetes.removeDrainMarkers(name)),
  ]);
}

// This must precede the node addons, whose rollout would wait for these nodes forever.
async function removeBrokenWorkers(
  context: PlanContext,
  live: LiveWorkloads,
  { workers, record }: Observation,
): Promise<void> {
  const { cloud, kubernetes, plan, progress, store } = context;
  for (const worker of workersToRemove(workers, record.condemned)) {
    if (worker.health.state !== "healthy") progress.event(`removing ${worker.name}: ${worker.health.reason}`);
    await store.saveLog(worker.name, await cloud.bootOutputOf(worker));
    const drain = new Drain(context, live, worker.name, upgradeSettingsOf(plan.spec, worker.slot));
    if (!isDead(worker)) await undoingDrainMarkersOnFailure(context, worker.name, () => drain.run());
    await cloud.deleteInstances(worker.scaleSet, [worker.instanceId]);
    await kubernetes.deleteNode(worker.name);
    await changeRecord(context, (current) => withoutMarkForReplacement(current, worker.name));
  }
}
