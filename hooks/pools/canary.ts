import { isLive, podName, type PodFacts, workloadOf } from "../../model/cluster/pod";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import type { Room } from "../../model/workloads/pending";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/user-commands";
import { Drain } from "../drain/drain";
import type { Evictions } from "../drain/evictions";
import { Failure } from "../support/failure";

export interface CanaryCheck {
  readonly canary: string;
  /** An outdated node, whose pods give the canary real work. It is drained but kept, so that a failure loses nothing. */
  readonly canarySourceNode: string | undefined;
  readonly settings: UpgradeSettings;
  room(): Room;
  readonly signal: AbortSignal;
}

export function hasCanaryChecks({ canarySoakInMinutes = 0, healthCheckCommand }: UpgradeSettings): boolean {
  return canarySoakInMinutes > 0 || healthCheckCommand !== undefined;
}

/**
 * Rejects unless the workloads that were healthy before the roll are healthy on the canary, and stay so through the
 * soak.
 */
export async function tryCanary(
  context: PlanContext,
  evictions: Evictions,
  { canary, canarySourceNode, settings, room, signal }: CanaryCheck,
): Promise<void> {
  const { clock, progress } = context;
  const { live, workloads } = evictions;
  const failure = (what: string, pod?: PodFacts): Failure =>
    Object.assign(new Failure("canary-failed", `On the canary ${canary}, ${what}.`, "Fix the cause"), {
      workload: pod && workloadOf(pod),
    });
  const lookOut = async (): Promise<void> => {
    signal.throwIfAborted();
    await context.safePoint();
    await evictions.check();
    const crashing = live
      .podsOn(canary)
      .find((pod) => isLive(pod) && pod.state === "CrashLoopBackOff" && workloads.of(pod)?.isWhole === false);
    if (crashing) throw failure(`pod ${podName(crashing)} is not ready (${crashing.state})`, crashing);
    if (live.nodes.get(canary)?.ready !== "yes") throw failure("the Node stopped being Ready");
  };
  const awaitWorkloads = async (): Promise<void> => {
    for (await lookOut(); evictions.awaitedBy(canarySourceNode ?? "", room()).length > 0; await lookOut())
      await clock.sleep(SECOND, signal);
  };

  if (canarySourceNode) {
    progress.note(`moving the pods of ${canarySourceNode}, to test the canary ${canary}`);
    await new Drain({ ...context, safePoint: lookOut }, evictions, canarySourceNode, settings, room).run(signal);
  }
  await awaitWorkloads();
  const soak = (settings.canarySoakInMinutes ?? 0) * MINUTE;
  if (soak > 0) progress.note(`watching ${canary} for ${describeDuration(soak)}`);
  for (const end = clock.now() + soak; clock.now() < end; await clock.sleep(SECOND, signal)) await lookOut();
  await awaitWorkloads();
  await runHealthCheck(context, settings, "canary", canary);
}
