import { type PodFacts, podName, workloadOf } from "../../model/cluster/facts";
import { daemonSetOf } from "../../model/cluster/health";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { runHealthCheck } from "../common/health-check";
import { waitWhile } from "../common/wait";
import { Drain } from "../drain/drain";
import { Failure } from "../support/failure";

export interface CanaryCheck {
  readonly canary: string;
  /** An outdated node, whose pods give the canary real work. It is drained but kept, so that a failure loses nothing. */
  readonly canarySourceNode: string | undefined;
  readonly settings: UpgradeSettings;
  /** From the baseline: how many pods of each workload were ready before the roll's first run. */
  readonly readyBefore: Readonly<Record<string, number>>;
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
  live: LiveWorkloads,
  { canary, canarySourceNode, settings, readyBefore, signal }: CanaryCheck,
): Promise<void> {
  const { clock, progress } = context;
  const unready = (): PodFacts[] =>
    live
      .podsOn(canary)
      .filter(
        (pod) =>
          readyBefore[workloadOf(pod)] !== 0 &&
          !daemonSetOf(pod) &&
          !pod.ready &&
          !pod.finished &&
          pod.deletionDeadline === undefined,
      );
  const failure = (what: string): Failure =>
    new Failure("canary-failed", `On the canary ${canary}, ${what}.`, "Fix the cause");
  const describe = (pod: PodFacts | undefined): string | undefined =>
    pod && `pod ${podName(pod)} is not ready (${pod.state})`;
  const lookOut = async (): Promise<void> => {
    signal.throwIfAborted();
    await context.safePoint();
    const crashing = describe(unready().find(({ state }) => state === "CrashLoopBackOff"));
    if (crashing) throw failure(crashing);
    if (live.nodes.get(canary)?.ready !== "yes") throw failure("the Node stopped being Ready");
  };

  if (canarySourceNode) {
    progress.event(`moving the pods of ${canarySourceNode}, to test the canary ${canary}`);
    await new Drain(context, live, canarySourceNode, settings).run(signal);
  }
  const soak = (settings.canarySoakInMinutes ?? 0) * MINUTE;
  if (soak > 0) progress.event(`watching ${canary} for ${describeDuration(soak)}`);
  for (const end = clock.now() + soak; clock.now() < end; await live.changed(SECOND)) await lookOut();
  const stuck = await waitWhile(context, live, settings.readyTimeoutInMinutes * MINUTE, () =>
    lookOut().then(() => describe(unready()[0])),
  );
  if (stuck) throw failure(stuck);
  await runHealthCheck(context, settings, "canary", canary);
}
