import type { MachineFacts, Workloads } from "../../model/cluster/facts";
import { isLive } from "../../model/cluster/pod";
import { isFinishedUpdate, missingEventsOf, type Present } from "../../model/journal/interrupted";
import { parseEvents } from "../../model/stored/events";
import type { ClusterContext } from "../common/context";
import { listMachines } from "../common/machines";
import { firstLineOf } from "../support/each-of";

/** Seldom do more runs than this come between a kill and the next update that gets as far as here. */
const MOST_RUNS_READ = 20;
const NOTHING: Present = { pods: new Set(), machines: new Set() };

export function presentAmong(live: Workloads, machines: readonly MachineFacts[]): Present {
  return {
    pods: new Set([...live.allPods()].filter(isLive).map(({ uid }) => uid)),
    machines: new Set(machines.filter(({ provisioning }) => provisioning !== "deleting").map(({ name }) => name)),
  };
}

/**
 * Completes the journals of the runs that were killed since the last update succeeded. `readPresent` must show the cluster
 * as it was before the run `own` moved any pod.
 */
export async function completeInterruptedRuns(
  context: ClusterContext,
  own: string,
  readPresent = async (): Promise<Present> =>
    presentAmong(await context.kubernetes.listNodesAndPods(), await listMachines(context)),
): Promise<void> {
  const { journal, progress } = context;
  try {
    const earlier = (await journal.list()).filter((id) => id !== own).slice(0, MOST_RUNS_READ);
    for (const id of earlier) {
      const events = parseEvents(String(await journal.read(id)));
      if (isFinishedUpdate(events)) return;
      if (missingEventsOf(events, NOTHING).length === 0) continue;
      const missing = missingEventsOf(events, await readPresent());
      await journal.append(id, missing.map((event) => `${JSON.stringify(event)}\n`).join(""));
    }
  } catch (thrown) {
    progress.warn(`the journal of an interrupted run may be incomplete: ${firstLineOf(thrown)}`);
  }
}
