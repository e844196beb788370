// Changes the labels, taints and annotations of a pool that keeps its scale set.
import { machineSubnetOf } from "../../model/azure/cidr";
import { labellerConfigMap, labellerScript } from "../../model/boot/node-labels";
import { bootSettingsOf } from "../../model/boot/worker";
import type { NodeFacts, Workloads } from "../../model/cluster/facts";
import { BOOT_ALLOWANCE } from "../../model/cluster/health";
import { differencesOf, evictingTaintsIn, isEvictedBy } from "../../model/cluster/node-changes";
import { isPerNode } from "../../model/cluster/pod";
import { attached } from "../../model/spec/attachments";
import { templateTagsOf } from "../../model/spec/autoscaler-tags";
import { existingIdsOf, type NodeSettings, poolInSlot, type PoolSpec } from "../../model/spec/cluster-spec";
import { groupNameOf, poolOfSlot, labelOfSlot, slotOfScaleSet } from "../../model/spec/names";
import { describeTaint, identityOfTaint, needsLabeller, registeredLabelsOf } from "../../model/spec/node-settings";
import type { ClusterRecord } from "../../model/stored/record";
import { appliedTo, changeDueIn, withAppliedTo } from "../../model/update/applied-to-nodes";
import { isNodeOf } from "../../model/update/machine-tags";
import { canonicalJson, counted, lastLines } from "../../model/util/text";
import { MINUTE } from "../../model/util/time";
import { NO_ROOM_HELD } from "../../model/workloads/pending";
import type { PlanContext } from "../common/context";
import { findScaleSet, listInstances, listVms } from "../common/machines";
import { changeHeldRecord, readRecord } from "../common/record";
import { waitWhile } from "../common/wait";
import { closingTimeOf, windowClosed } from "../common/window";
import { Drain } from "../drain/drain";
import { enterStep } from "../journal/step";
import type { Evictions } from "../drain/evictions";
import { undoingDrainMarkersOnFailure } from "../drain/undo";
import { Failure } from "../support/failure";

/** Lets the control plane label the new Nodes of these scale sets, and of those that their pools may go back to. */
export async function prepareLabeller(context: PlanContext, scaleSets: readonly string[]): Promise<void> {
  const { cloud, kubernetes, plan } = context;
  const record = await readRecord(context);
  const latest = Object.entries(record.nodeSettings ?? {}).flatMap(([scaleSet, applied]) => {
    const settings = scaleSets.includes(scaleSet) ? poolInSlot(plan.spec, slotOfScaleSet(scaleSet)) : applied.at(-1);
    return settings ? [[scaleSet, settings] as const] : [];
  });
  if (!latest.some(([, settings]) => needsLabeller(settings))) return;
  await kubernetes.apply(labellerConfigMap(Object.fromEntries(latest)));
  if (record.hasLabeller) return;
  const install = async (master: string): Promise<void> => {
    const options = { name: "labeller", location: plan.spec.location, once: false } as const;
    const { succeeded, output } = await cloud.runScript(master, labellerScript(plan.id), options);
    const cause = [`The service that labels new Nodes could not be started on ${master}:`, ...lastLines(output)];
    if (!succeeded) throw new Failure("script-failed", cause.join("\n  "));
  };
  await Promise.all((await listVms(context)).map(({ name }) => install(name)));
  await changeHeldRecord(context, (current) => ({ ...current, hasLabeller: true }));
}

/**
 * Makes every change that evicts no pod. A taint that would evict comes only as PreferNoSchedule, so that a pod which
 * has to move does not go to the next node of the same pool.
 */
export async function beginNodeChange(
  context: PlanContext,
  { live }: Evictions,
  before: ClusterRecord,
  scaleSet: string,
  pool: PoolSpec,
): Promise<void> {
  const change = changeDueIn(scaleSet, context.plan.spec, before);
  if (!change) return;
  const evicting = evictingTaintsIn(change);
  const declared = pool.nodeTaints.map(identityOfTaint);
  const meanwhile = evicting
    .map((taint) => ({ ...taint, effect: "PreferNoSchedule" }))
    .filter((taint) => !declared.includes(identityOfTaint(taint)));
  if (change.isEdit) {
    const applied = appliedTo(scaleSet, before);
    const next = { ...pool, nodeTaints: [...pool.nodeTaints, ...meanwhile] };
    await changeHeldRecord(context, (record) => withAppliedTo(record, scaleSet, [...applied, next]));
    await registerNewNodesWith(context, live, before, scaleSet, pool);
  }
  const taintsToAdd = [...change.taintsToAdd.filter((taint) => !evicting.includes(taint)), ...meanwhile];
  const nodes = nodesOf(scaleSet, live).filter((node) => change.isEdit || differencesOf(node, change).length > 0);
  await Promise.all(nodes.map(({ name }) => context.kubernetes.changeNode(name, { ...change, taintsToAdd })));
  if (nodes.length > 0)
    context.progress.note(`set the labels, taints and annotations of ${counted(nodes.length, "Node")}`);
}

/** Moves the pods that a new taint would evict, as a drain does, and only then puts the taint on their node. */
export async function finishNodeChange(
  context: PlanContext,
  evictions: Evictions,
  scaleSet: string,
  pool: PoolSpec,
): Promise<void> {
  const { kubernetes, plan, clock, progress } = context;
  const { live } = evictions;
  const change = changeDueIn(scaleSet, plan.spec, await readRecord(context));
  if (!change?.isEdit) return;
  const taints = evictingTaintsIn(change);
  if (taints.length > 0) enterStep(context, [groupNameOf(poolOfSlot(slotOfScaleSet(scaleSet)))], "last");
  const hasTenants = (node: string): boolean =>
    live.podsOn(node).some((pod) => isEvictedBy(taints, pod) && !pod.finished && !isPerNode(pod));
  const names = nodesOf(scaleSet, live).map(({ name }) => name);
  const occupied = names.filter(hasTenants);
  await Promise.all(names.filter((name) => !hasTenants(name)).map((name) => kubernetes.changeNode(name, change)));
  for (const node of occupied) {
    if (clock.now() >= closingTimeOf(plan, slotOfScaleSet(scaleSet))) throw windowClosed(plan);
    const described = taints.map(describeTaint).join(", ");
    progress.note(`moving the pods of ${node} that do not tolerate ${described}`);
    evictions.departures.explain(node, `the node gets the taint ${described}`);
    await undoingDrainMarkersOnFailure(context, live, node, async () => {
      const drain = new Drain(context, evictions, node, pool.upgradeSettings, undefined, (pod) =>
        isEvictedBy(taints, pod),
      );
      await drain.run();
      await evictions.awaitWorkloads(() => evictions.awaitedBy(node, NO_ROOM_HELD), undefined, node);
      await kubernetes.changeNode(node, change);
    });
    await kubernetes.removeDrainMarkers(node);
    evictions.departures.keep(node);
    evictions.forget(node);
  }
  await changeHeldRecord(context, (record) => withAppliedTo(record, scaleSet, [pool]));
}

function nodesOf(scaleSet: string, { nodes }: Workloads): NodeFacts[] {
  return [...nodes.values()].filter(({ name }) => isNodeOf({ kind: "virtualMachineScaleSets", name: scaleSet }, name));
}

/** The autoscaler adds machines while no update runs, so the scale set itself must know the new settings. */
async function registerNewNodesWith(
  context: PlanContext,
  live: Evictions["live"],
  record: ClusterRecord,
  scaleSet: string,
  pool: PoolSpec,
): Promise<void> {
  const { cloud, clock } = context;
  const [name, applied] = [labelOfSlot(slotOfScaleSet(scaleSet)), appliedTo(scaleSet, record)];
  const set = await findScaleSet(context, scaleSet);
  if (!set) return;
  const kept = { ...pool.tags, ...templateTagsOf(name, pool) };
  const former = applied.flatMap((each) => Object.keys(templateTagsOf(name, each)));
  const stale = Object.entries(set.tags).filter(([tag]) => former.includes(tag) && !Object.hasOwn(kept, tag));
  if (stale.length > 0)
    await cloud.changeTags("virtualMachineScaleSets", scaleSet, "Delete", Object.fromEntries(stale));

  const registered = (settings: NodeSettings): string =>
    canonicalJson([registeredLabelsOf(name, settings), settings.nodeTaints]);
  if (applied.every((each) => registered(each) === registered(pool))) return;
  await cloud.setBootScript(scaleSet, await bootSettingsFor(context, record, scaleSet));
  // These have the old script, and would otherwise register after the others have been changed.
  const booting = (await listInstances(context, set)).filter(
    ({ provisioning, stopped, createdAt }) =>
      ["pending", "succeeded"].includes(provisioning) && !stopped && clock.now() - createdAt < BOOT_ALLOWANCE,
  );
  await waitWhile(
    context,
    live,
    pool.upgradeSettings.readyTimeoutInMinutes * MINUTE,
    async () =>
      booting.filter((each) => !live.nodes.has(each.name)).map((each) => `${each.name} has not registered yet`)[0],
  );
}

async function bootSettingsFor(context: PlanContext, { clientIds }: ClusterRecord, scaleSet: string): Promise<object> {
  const { apiAddress, keys, azureInventory } = context;
  const [spec, slot] = [attached(context.plan.spec, context.attachments), slotOfScaleSet(scaleSet)];
  const [{ addressPrefix }, { subnetId = "", kubeletIdentityId = "" }] = [spec.network, existingIdsOf(spec)];
  return bootSettingsOf({
    spec,
    pool: poolInSlot(spec, slot) as PoolSpec,
    poolName: labelOfSlot(slot),
    scaleSet,
    apiAddress,
    keys,
    subnetPrefix: addressPrefix
      ? machineSubnetOf(addressPrefix)
      : (await azureInventory.existing.subnet(subnetId)).prefix,
    identityClientId: clientIds?.[kubeletIdentityId],
  });
}
