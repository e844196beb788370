import { type UpgradeSettings, upgradeSettingsOf } from "../../model/spec/cluster-spec";
import { groupNameOf, labelOfSlot } from "../../model/spec/names";
import { finalizedSpecOf } from "../../model/stored/record";
import { machinesAtOnce } from "../../model/update/rollout-step";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import { NO_ROOM_HELD } from "../../model/workloads/pending";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/user-commands";
import { readRecord } from "../common/record";
import { requireTimeFor } from "../common/window";
import { Drain, DRAIN_BLOCKED } from "../drain/drain";
import type { Evictions } from "../drain/evictions";
import { undoDrainMarkers } from "../drain/undo";
import { enterStep } from "../journal/step";
import { allOf, mapAtMost } from "../support/all-of";
import { asFailure } from "../support/failure";
import { hasCanaryChecks } from "./canary";
import { rollPool } from "./roll-pool";
import { sideBySide } from "./side-by-side";

/**
 * Drains and deletes the pools that the stack file no longer has. They go together, so that no pod moves from one to
 * another.
 */
export async function removePools(context: PlanContext, evictions: Evictions, slots: readonly string[]): Promise<void> {
  const { spec } = context.plan;
  const before = finalizedSpecOf(await readRecord(context));
  const settings = new Map(slots.map((slot) => [slot, upgradeSettingsOf(spec, slot, before)]));
  const all = [...settings.values(), ...Object.values(spec.nodePools).map(({ upgradeSettings }) => upgradeSettings)];
  enterStep(
    context,
    slots.map((slot) => groupNameOf(labelOfSlot(slot))),
  );
  for (const slot of slots) await requireTimeFor(context, slot);
  if (all.some(hasCanaryChecks)) await tryWithoutPools(context, evictions, settings, all);
  await sideBySide(context, slots, (ofPool, slot) =>
    rollPool(ofPool, evictions, slot, upgradeSettingsOf(spec, slot, before)),
  );
  await evictions.awaitAll();
}

/** A removal needs no new machine, so every node can be kept until the soak and the health checks have passed. */
async function tryWithoutPools(
  context: PlanContext,
  evictions: Evictions,
  removed: ReadonlyMap<string, UpgradeSettings>,
  all: readonly UpgradeSettings[],
): Promise<void> {
  const { kubernetes, clock, plan, progress } = context;
  const nodesIn = (slot: string): string[] =>
    [...evictions.live.nodes.values()].filter(({ pool }) => pool === labelOfSlot(slot)).map(({ name }) => name);
  const nodes = [...removed.keys()].flatMap(nodesIn);
  if (nodes.length === 0) return;
  const awaitWorkloads = (): Promise<void> =>
    evictions.awaitWorkloads(() => nodes.flatMap((node) => evictions.awaitedBy(node, NO_ROOM_HELD)));
  try {
    for (const node of nodes) evictions.workloads.leaving.add(node);
    await allOf(nodes.map((node) => kubernetes.addDrainMarkers(node, ["taint"])));
    await allOf([...removed].map(([slot, settings]) => drainAll(context, evictions, nodesIn(slot), settings)));
    await awaitWorkloads();
    const soak = Math.max(...all.map(({ canarySoakInMinutes = 0 }) => canarySoakInMinutes)) * MINUTE;
    if (soak > 0) progress.note(`watching the pods that have moved for ${describeDuration(soak)}`);
    for (const end = clock.now() + soak; clock.now() < end; await clock.sleep(SECOND))
      await Promise.all([context.safePoint(), evictions.check()]);
    await awaitWorkloads();
    for (const [name, pool] of Object.entries(plan.spec.nodePools))
      await runHealthCheck(context, pool.upgradeSettings, "pool", name);
  } catch (thrown) {
    const failure = asFailure(thrown);
    await undoDrainMarkers(context, nodes, failure);
    throw failure;
  }
}

async function drainAll(
  context: PlanContext,
  evictions: Evictions,
  nodes: readonly string[],
  settings: UpgradeSettings,
): Promise<void> {
  await mapAtMost(machinesAtOnce(settings, nodes.length), nodes, (node) =>
    // The removal itself tries a blocked node again, and reports it.
    new Drain(context, evictions, node, settings).run().catch((thrown: unknown) => {
      if (asFailure(thrown).kind !== DRAIN_BLOCKED) throw thrown;
    }),
  );
}
