import { tokenSecret, WORKER_TOKEN_GROUP } from "../../model/boot/cluster-objects";
import type { Workloads } from "../../model/cluster/facts";
import { minorsBetween, versionOfImage } from "../../model/kubernetes/versions";
import { isHeld, poolInSlot, type PoolSpec } from "../../model/spec/cluster-spec";
import { groupNameOf, labelOfSlot, poolOfSlot, poolSlot, slotOfScaleSet } from "../../model/spec/names";
import { revisionsOf } from "../../model/spec/revision";
import { bootstrapToken } from "../../model/stored/keys";
import type { Plan } from "../../model/stored/plan";
import {
  type ClusterRecord,
  durationKeyOf,
  finalizedSpecOf,
  slotBindingFor,
  withDuration,
  withSlotBinding,
} from "../../model/stored/record";
import { withAppliedTo } from "../../model/update/applied-to-nodes";
import { machinesIn, roundsOf } from "../../model/update/rollout-step";
import { goalOf, type PoolGoal } from "../../model/update/slot-choice";
import { MINUTE } from "../../model/util/time";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/user-commands";
import { changeHeldRecord, changeRecord, readRecord } from "../common/record";
import { awaitListed } from "../common/wait";
import type { Evictions } from "../drain/evictions";
import { withEvictions } from "../drain/undo";
import { enterStep } from "../journal/step";
import { rollAtItsSize } from "../pools/autoscaled";
import { beginNodeChange, finishNodeChange, prepareLabeller } from "../pools/node-settings";
import { rollBackFailedPools } from "../pools/roll-back";
import { giveUpWayBack } from "../pools/roll-pool";
import { sideBySide } from "../pools/side-by-side";
import { allOf } from "../support/all-of";
import { asFailure, Failure } from "../support/failure";

/**
 * Moves each pool onto its scale set, at the declared count. The pools in `poolOrder` roll one at a time, and then the
 * others side by side. With nothing to do, it returns at once.
 */
export async function rollOut(context: PlanContext, scaleSets: readonly string[]): Promise<void> {
  const { plan } = context;
  // A held pool may be one that the stack file has dropped, and so has no resource to name its scale set.
  const held = Object.entries(plan.machines ?? {}).filter(([slot]) => poolOfSlot(slot) && isHeld(plan.spec, slot));
  const sets = new Map([...held, ...scaleSets.map((scaleSet) => [slotOfScaleSet(scaleSet), scaleSet] as const)]);
  const inTurn = [...new Set(plan.spec.poolOrder)].map(poolSlot).filter((slot) => sets.has(slot));
  const turns = [...inTurn.map((slot) => [slot]), [...sets.keys()].filter((slot) => !inTurn.includes(slot))];
  const begun = new Map<string, PoolGoal>();
  await withEvictions(context, async (evictions) => {
    for (const slot of sets.keys()) refuseOlderApiServers(evictions.live, poolOf(plan, slot).kubernetesVersion);
    await changeHeldRecord(context, (record) =>
      [...sets].reduce((current, [slot, scaleSet]) => {
        const bound = withSlotBinding(current, slot, slotBindingFor(plan, slot, scaleSet, true));
        // Preflight has noted the settings of each scale set that was there before.
        return withAppliedTo(bound, scaleSet, current.nodeSettings?.[scaleSet] ?? [poolOf(plan, slot)]);
      }, record),
    );
    await prepareLabeller(context, [...sets.values()]);
    // Another cluster's node addons lead to its endpoint, so no worker can be healthy until the next update.
    for (const slots of plan.restore?.from ? [] : turns) {
      enterStep(
        context,
        slots.map((slot) => groupNameOf(poolOfSlot(slot))),
      );
      const record = await readRecord(context);
      await sideBySide(context, slots, async (ofPool, slot) => {
        const goal = goalOf(plan.spec, slot, sets.get(slot) ?? "", record);
        if (!goal) return;
        const withWayBack = { ...goal, wayBack: revisionToKeep(plan, slot, record) };
        begun.set(slot, withWayBack);
        await rollOnto(ofPool, evictions, record, slot, withWayBack);
      });
    }
    // An earlier run may have been killed after its last deletion.
    await evictions.workloads.takeUpInherited(undefined, plan.spec.upgradeSettings);
    await evictions.awaitAll();
    for (const [slot, goal] of begun) if (goal.wayBack) await giveUpWayBack(context, evictions, slot, goal);
    // The pods that a taint evicts may need the nodes that another pool has only just got.
    for (const [slot, { scaleSet, pool }] of begun)
      await finishNodeChange(
        { ...context, progress: context.progress.about(labelOfSlot(slot)) },
        evictions,
        scaleSet,
        pool,
      );
  }).catch(async (thrown: unknown) => {
    const failure = asFailure(thrown);
    await rollBackFailedPools(context, failure, [...begun.keys()]);
    throw failure;
  });
  enterStep(context, ["other addons"]);
}

function poolOf({ spec }: Plan, slot: string): PoolSpec {
  const pool = poolInSlot(spec, slot);
  if (!pool) throw new Error(`The plan has no slot ${slot}.`);
  return pool;
}

/** A pool's health check comes after its last old node has gone, so one that may have to go back keeps the empty set. */
function revisionToKeep(plan: Plan, slot: string, record: ClusterRecord): string | undefined {
  const finalized = finalizedSpecOf(record);
  const before = finalized && revisionsOf(finalized)[slot];
  const goesBack = poolOf(plan, slot).upgradeSettings.onFailure === "rollBack" && !isHeld(plan.spec, slot);
  return goesBack && before !== revisionsOf(plan.spec)[slot] ? before : undefined;
}

async function rollOnto(
  context: PlanContext,
  evictions: Evictions,
  before: ClusterRecord,
  slot: string,
  goal: PoolGoal,
): Promise<void> {
  const { clock } = context;
  const {
    scaleSet,
    pool: { upgradeSettings: settings },
  } = goal;
  await beginNodeChange(context, evictions, before, scaleSet, goal.pool);
  const startedAt = clock.now();
  const { count, deleted } = await admittingWorkers(context, goal, (admitting) =>
    rollAtItsSize(admitting, evictions, slot, settings, goal),
  );
  // Only a complete roll gives a useful duration. A resumed one already has some of its machines.
  if (deleted > 0 && deleted === count && !goal.isHeld) {
    const round =
      (clock.now() - startedAt - (settings.canarySoakInMinutes ?? 0) * MINUTE) / roundsOf(settings, count, deleted);
    await changeRecord(context, (record) => withDuration(record, durationKeyOf(slot), round));
  }
  const wasBuilt = finalizedSpecOf(before) !== undefined && !context.plan.restore;
  // The check runs even if this run replaced nothing, because an earlier run may have done that and then failed it.
  if (wasBuilt && !goal.isHeld) await runHealthCheck(context, settings, "pool", labelOfSlot(slot));
}

/** A new scale set's machines may boot before Azure lists it. They get their token, and so their Nodes, only afterwards. */
async function admittingWorkers<T>(
  context: PlanContext,
  { scaleSet, pool }: PoolGoal,
  roll: (context: PlanContext) => Promise<T>,
): Promise<T> {
  // The token never expires, because the scale set runs the same boot script whenever it grows. It is deleted with
  // the scale set.
  const secret = tokenSecret(bootstrapToken(context.keys, scaleSet), scaleSet, WORKER_TOKEN_GROUP);
  const admitted = awaitListed(context, "listScaleSets", scaleSet).then(() => context.kubernetes.apply(secret));
  // With no surge an old node goes first, and it must not go unless a new one can join.
  if (machinesIn(pool.upgradeSettings.maxSurge, 1) === 0) await admitted;
  // If that fails, the roll stops at its next safe point.
  const rolled = roll({
    ...context,
    safePoint: () => Promise.race([admitted, Promise.resolve()]).then(() => context.safePoint()),
  });
  await allOf([rolled, admitted]);
  return rolled;
}

// The control plane was checked earlier, but `--target` can skip that check, and the cluster can change after it.
function refuseOlderApiServers(live: Workloads, kubeletVersion: string): void {
  for (const pod of live.allPods()) {
    const version =
      pod.isMirror &&
      pod.name.startsWith("kube-apiserver-") &&
      live.nodes.has(pod.nodeName ?? "") &&
      versionOfImage(pod.image);
    if (!version || minorsBetween(version, kubeletVersion) <= 0) continue;
    const cause = `The API server on ${pod.nodeName} runs ${version}, and a kubelet at ${kubeletVersion} may not be newer.`;
    throw new Failure("version-skew", cause, "Leave out --target and --exclude");
  }
}
