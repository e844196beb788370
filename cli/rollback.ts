import type { PlanContext } from "../hooks/common/context";
import { observeCluster } from "../hooks/common/observe";
import { changeRecord, readRecord } from "../hooks/common/record";
import { watching } from "../hooks/common/wait";
import { rollAtItsSize } from "../hooks/pools/autoscaled";
import { Failure } from "../hooks/support/failure";
import { poolInSlot } from "../model/spec/cluster-spec";
import { poolSlot } from "../model/spec/names";
import { withSlotBinding } from "../model/stored/record";
import { MINUTE } from "../model/util/time";
import { exclusively, lastRunOf, openSession, type StackOptions, upCommand } from "./session";
import { reinstateScaleSet } from "./stored-state";

/** Makes the pool's old scale set current again, in the stack's state too, and rolls the new nodes back onto it. */
export async function rollback(poolName: string, options: StackOptions): Promise<boolean> {
  const session = await openSession(options, poolName, 3 * MINUTE);
  const { plan } = lastRunOf(session);
  // A pause is what usually comes before a rollback, so it does not stop one.
  const context: PlanContext = { ...session.context, plan, safePoint: async () => undefined };
  const slot = poolSlot(poolName);
  const pool = poolInSlot(plan.spec, slot);
  if (!pool)
    throw new Failure(
      "no-pool",
      `There is no pool ${poolName}.`,
      `Name one of: ${Object.keys(plan.spec.nodePools).join(", ")}`,
    );

  return exclusively(session, "rollback", async () => {
    const { workers, scaleSets, record } = await observeCluster(context, await readRecord(context));
    const [oldest] = workers
      .filter((worker) => worker.slot === slot && worker.node)
      .sort((a, b) => a.createdAt - b.createdAt);
    const kubernetesVersion = oldest?.node?.kubeletVersion;
    const otherWay = "To go back, restore the pool's earlier settings in the stack file and run pulumi up";
    const isMidRoll = scaleSets.filter((set) => set.slot === slot).length > 1;
    if (!oldest || !kubernetesVersion || !isMidRoll)
      throw new Failure("no-roll", `Pool ${poolName} has no unfinished roll.`, otherWay);
    const { scaleSet } = oldest;
    const reinstated = reinstateScaleSet(await session.pulumi.exportState("encrypted"), scaleSet);
    if (!reinstated)
      throw new Failure("no-roll", `The stack's state no longer holds the scale set ${scaleSet}.`, otherWay);

    await session.pulumi.importState(reinstated.state);
    const binding = { value: reinstated.replacementId, revision: reinstated.revision, machine: scaleSet, proved: true };
    await changeRecord(context, (current) => withSlotBinding(current, slot, binding));
    // The old nodes need no canary, and the health check that stopped the roll must not stop the rollback.
    const settings = { ...pool.upgradeSettings, canarySoakInMinutes: 0, healthCheckCommand: undefined };
    const goal = { pool: { ...pool, kubernetesVersion }, scaleSet, markedForReplacement: record.condemned };
    await watching(context, (live) => rollAtItsSize(context, live, slot, settings, goal));

    console.log(
      `Pool ${poolName} is back on ${scaleSet}, at ${kubernetesVersion}. The stack file still has the new settings.`,
    );
    console.log(
      kubernetesVersion === pool.kubernetesVersion
        ? "To keep the pool as it is now, undo your edit of the stack file."
        : "To keep the pool as it is now, run: pulumi config set --path " +
            `baton:nodePools.${poolName}.kubernetesVersion ${kubernetesVersion} -s ${context.target.stack}`,
    );
    console.log(`After that, or to try the roll again, run: ${upCommand(session)}`);
    return true;
  });
}
