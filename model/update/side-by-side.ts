// Building and downloading need no turn, so the new control plane VMs can be built all at once. They still join in turn.
import { TAGS } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import { sideBySideTimeOf } from "./durations";
import type { Change } from "./machine-changes";

/** It leaves the quota aside. A restore deletes every VM but its first, and a short window would leave some idle. */
export function mayBuildSideBySide(change: Change, now: number): boolean {
  const { controlPlane, restore, plan, record } = change;
  const isOfUse = controlPlane.built > 1 || Object.keys(successorsKeptBy(change)).length > 0;
  const fitsWindow = now + sideBySideTimeOf(record, controlPlane.built) <= (plan.window?.closesAt ?? Infinity);
  return isOfUse && plan.spec.controlPlane.count > 1 && !restore && fitsWindow;
}

/** By slot, the VMs that an earlier update built, and that are still what this plan would build. */
export function successorsKeptBy({ plan, observation, inState }: Change): Record<string, string> {
  if (!observation || observation.lostIdentities.includes("control plane")) return {};
  const kept = (observation.successors ?? []).filter(
    ({ name, slot, tags, provisioning, stopped }) =>
      Object.hasOwn(plan.replacements, slot) &&
      tags[TAGS.revision] === revisionsOf(plan.spec)[slot] &&
      provisioning === "succeeded" &&
      !stopped &&
      !observation.record.condemned.includes(name) &&
      // Otherwise Pulumi would try to create it again.
      inState?.machines[slot] === name,
  );
  return Object.fromEntries(kept.map(({ slot, name }) => [slot, name]));
}
