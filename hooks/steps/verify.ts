import type { ClusterSpec } from "../../model/spec/cluster-spec";
import { driftOf } from "../../model/update/drift";
import { counted } from "../../model/util/text";
import { MINUTE, SECOND } from "../../model/util/time";
import type { ClusterContext } from "../common/context";
import { observeCluster } from "../common/observe";
import { readRecord } from "../common/record";
import { retry } from "../support/clock";
import { asFailure, Failure } from "../support/failure";

/** Long enough for an addon's pods to follow the last change of nodes. */
const UNTIL_STABLE = {
  within: MINUTE,
  longestPause: 10 * SECOND,
  isTransient: (thrown: unknown) => asFailure(thrown).kind === "not-as-declared",
};
const PROBLEMS_SHOWN = 10;

const isOfAddon = (line: string): boolean => line.startsWith("addon ");

/**
 * Succeeds only if every live machine runs what the stack declares and is healthy, and there is nothing else. A
 * repair does not touch the addons, so it does not answer for them.
 */
export async function verify(context: ClusterContext, spec: ClusterSpec, isRepair = false): Promise<void> {
  const { masters, workers } = await retry(context.clock, UNTIL_STABLE, async () => {
    const observation = await observeCluster(context, await readRecord(context));
    const drift = driftOf(spec, observation).filter((line) => !isRepair || !isOfAddon(line));
    if (drift.length === 0) return observation;
    context.progress.waiting(`waiting: ${drift[0]}`);
    const more = drift.length > PROBLEMS_SHOWN ? [`and ${drift.length - PROBLEMS_SHOWN} more`] : [];
    throw new Failure(
      "not-as-declared",
      ["The cluster is not as the stack declares:", ...drift.slice(0, PROBLEMS_SHOWN), ...more].join("\n  "),
      drift.some(isOfAddon) ? "If an addon was edited or deleted by hand, run pulumi refresh" : undefined,
    );
  });
  context.progress.note(
    `${counted(masters.length, "control plane node")} and ${counted(workers.length, "worker")} are healthy ` +
      "and as declared",
  );
}
