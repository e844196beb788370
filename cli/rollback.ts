import type { PlanContext } from "../hooks/common/context";
import { observeCluster } from "../hooks/common/observe";
import { changeHeldRecord, readRecord } from "../hooks/common/record";
import { safePointOf } from "../hooks/common/safe-point";
import { refuseDuringRestore } from "../hooks/common/unfinished-restore";
import { completeInterruptedRuns } from "../hooks/journal/interrupted";
import { rollBack } from "../hooks/pools/roll-back";
import { Failure } from "../hooks/support/failure";
import { poolInSlot } from "../model/spec/cluster-spec";
import { poolSlot } from "../model/spec/names";
import { withRollback } from "../model/update/last-failure";
import { wayBackOf } from "../model/update/way-back";
import { MINUTE } from "../model/util/time";
import { exclusively, lastRunOf, openSession, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

/** Makes the pool's old scale set current again, and rolls the new nodes back onto it. The next update adopts it. */
export async function rollback(terminal: Terminal, poolName: string, options: StackOptions): Promise<boolean> {
  const session = await openSession(terminal, options, poolName, 3 * MINUTE);
  const { plan } = lastRunOf(session);
  const slot = poolSlot(poolName);
  const pool = poolInSlot(plan.spec, slot);
  if (!pool)
    throw new Failure(
      "no-pool",
      `There is no pool ${poolName}.`,
      `Name one of: ${Object.keys(plan.spec.nodePools).join(", ")}`,
    );

  return exclusively(session, `rollback ${poolName}`, async (id) => {
    const context: PlanContext = {
      ...session.context,
      plan,
      asker: { id, purpose: "update", spec: plan.spec },
      attachments: session.attachments,
      safePoint: safePointOf(session.context, id, "ignored"),
    };
    refuseDuringRestore(context, session.record);
    const wayBack = wayBackOf(slot, await observeCluster(context, await readRecord(context)));
    const otherWay = "To go back, restore the pool's earlier settings in the stack file and run pulumi up";
    if (!wayBack) throw new Failure("no-roll", `Pool ${poolName} has no unfinished roll.`, otherWay);
    const { scaleSet, kubernetesVersion } = wayBack;
    await completeInterruptedRuns(context, id);
    await rollBack(context, slot, pool, wayBack);
    const record = await changeHeldRecord(context, (current) => withRollback(current, poolName, scaleSet));

    terminal.print(
      `Pool ${poolName} is back on ${scaleSet}, at ${kubernetesVersion}. The stack file still has the new settings.`,
    );
    terminal.print(
      kubernetesVersion === pool.kubernetesVersion
        ? "To keep the pool as it is now, undo your edit of the stack file."
        : "To keep the pool as it is now, run: pulumi config set --path " +
            `baton:nodePools.${poolName}.kubernetesVersion ${kubernetesVersion} -s ${context.target.stack}`,
    );
    terminal.print(`After that, or to try the roll again, run: ${upCommand({ ...session, record })}`);
    return true;
  });
}
