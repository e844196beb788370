// Picks the spec that one update applies: the next stage, or what can be done while that waits for its window.
import type { ClusterSpec } from "../spec/cluster-spec";
import { keptKeysOf, keysOfNewCluster } from "../spec/key-rotation";
import { type Opening, openingFor } from "../spec/maintenance-windows";
import { poolOfSlot } from "../spec/names";
import { nextIssuerUse } from "../spec/workload-identity";
import type { Intent } from "../stored/hook-protocol";
import { finalizedSpecOf, keysInUseOf } from "../stored/record";
import { firstTurnOf } from "./durations";
import { type AzureObservation, isOfCluster, type Observation } from "./observation";
import { withSizesRaised } from "./scale-out";
import { stagesOf, type UpgradeStage, waitingSpecOf } from "./stages";
import { repairSpecOf, standingOf } from "./standing";

export interface Way {
  /** What this update applies. */
  readonly spec: ClusterSpec;
  /** Those that are left. The last is the stack file, except in a repair and an adoption. */
  readonly stages: readonly UpgradeStage[];
  /** Absent unless the next stage needs a maintenance window. */
  readonly window?: WindowNeeded;
  /** True if this update leaves the next stage for a later window, and applies only what needs none. */
  readonly isWaiting: boolean;
}

export interface WindowNeeded {
  /** The first in which there is time to begin. Absent if some step is longer than every window. */
  readonly opening: Opening | undefined;
  readonly isOpen: boolean;
  /** The time of the longest step that cannot be cut in two. */
  readonly longestTurn: number;
}

export function wayOf({ spec, purpose, scalesOut }: Intent, observation: AzureObservation | undefined): Way {
  const standing = isOfCluster(observation) ? standingOf(observation) : undefined;
  if (!standing || !isOfCluster(observation)) {
    const keys = observation
      ? keptKeysOf(spec.keyRotation, keysInUseOf(observation.record))
      : keysOfNewCluster(spec.keyRotation);
    // No older API server is left to refuse the issuer, but after a restore pods may still hold its tokens.
    const publicIssuer =
      spec.publicIssuer ?? nextIssuerUse(false, observation?.record.run?.plan.spec.publicIssuer, true);
    const whole = { ...spec, keys, publicIssuer };
    return { spec: whole, stages: [{ spec: whole, disrupts: [] }], isWaiting: false };
  }
  if (purpose === "repair") {
    const present = repairSpecOf(observation, standing);
    const repair = scalesOut ? withSizesRaised(present, spec) : present;
    return { spec: repair, stages: [{ spec: repair, running: standing.running, disrupts: [] }], isWaiting: false };
  }
  const stages = stagesOf(spec, standing);
  const [next = { spec, disrupts: [] }] = stages;
  if (purpose === "adopt") {
    const isReached = stages.length === 1 && next.disrupts.length === 0;
    const adopted = isReached ? next.spec : waitingSpecOf(spec, next, standing);
    return { spec: adopted, stages: [{ spec: adopted, running: standing.running, disrupts: [] }], isWaiting: false };
  }
  const window = windowFor(stages, spec, observation, purpose === "wait");
  const isWaiting = window?.isOpen === false && (purpose === "upgrade" || purpose === "wait");
  return { spec: isWaiting ? waitingSpecOf(spec, next, standing) : next.spec, stages, window, isWaiting };
}

function windowFor(
  stages: readonly UpgradeStage[],
  { maintenanceWindows }: ClusterSpec,
  { record, observedAt: now }: Observation,
  isTakenToBeShut: boolean,
): WindowNeeded | undefined {
  const [next] = stages;
  // A cluster that has never been finished serves nobody yet.
  const isInService = record.hasNodeAddons || finalizedSpecOf(record) !== undefined;
  if (!maintenanceWindows || !isInService || !next?.disrupts.length) return undefined;
  const turnsOf = (spec: ClusterSpec, slots: readonly string[]): number[] =>
    slots.map((slot) => firstTurnOf(record, spec, slot));
  const longestTurn = Math.max(...stages.flatMap(({ spec, disrupts }) => turnsOf(spec, disrupts)));
  // The control plane goes first, and then pools roll side by side.
  const masters = next.disrupts.filter((slot) => !poolOfSlot(slot));
  const firstTurn = Math.min(...turnsOf(next.spec, masters.length > 0 ? masters : next.disrupts));
  const first = openingFor(maintenanceWindows, now, longestTurn) && openingFor(maintenanceWindows, now, firstTurn);
  const isSkipped = first && isTakenToBeShut && first.opensAt <= now;
  const opening = isSkipped ? openingFor(maintenanceWindows, first.closesAt, firstTurn) : first;
  return { opening, isOpen: !isTakenToBeShut && opening !== undefined && opening.opensAt <= now, longestTurn };
}
