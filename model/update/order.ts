// The order of an update, as data. The components declare their resources from it, and the simulation runs it.
import type { ClusterShape } from "../spec/cluster-spec";
import { poolSlot } from "../spec/names";
import type { HookStep } from "../stored/hook-protocol";

/**
 * The step runs again when this changes: the plan's id, the slot's template hash or replacement id, or its machines.
 */
export type Trigger = "plan" | "revision" | "ticket" | "machine";

export interface UpdateStep {
  /** The name of its resource, after the cluster's. A group of addons has many resources. */
  readonly name: string;
  readonly does: HookStep | "machine" | "addons";
  readonly slot?: string;
  readonly triggers: readonly Trigger[];
  /** The steps that must finish first. */
  readonly after: readonly string[];
}

export const NODE_ADDONS_STEP = "node-addons";
export const ROLLOUT_STEP = "rollout";
export const CLUSTER_ADDONS_STEP = "cluster-addons";

/**
 * Each step is listed after all that it waits for. `isSideBySide` only takes edges away, so the dependencies in a
 * stack's state never contradict those of the next update.
 */
export function orderOf({ masterSlots, pools }: ClusterShape, isSideBySide = false): UpdateStep[] {
  const steps: UpdateStep[] = [];
  const add = (name: string, does: UpdateStep["does"], after: string[], triggers: Trigger[], slot?: string): string => {
    steps.push({ name, does, slot, triggers, after });
    return name;
  };
  const machineOf = (slot: string, after: string[]): string => {
    const generation = add(`${slot}-generation`, "generation", after, ["revision", "ticket"], slot);
    return add(slot, "machine", [generation], [], slot);
  };

  const preflight = add("preflight", "preflight", [], ["plan"]);
  const retirements: string[] = [];
  let previous = preflight;
  for (const slot of masterSlots) {
    const hook = (does: HookStep, after: string[]): string => add(`${slot}-${does}`, does, after, ["machine"], slot);
    const machine = machineOf(slot, [isSideBySide ? preflight : previous]);
    // etcd takes one new member at a time.
    previous = hook("handover", masterSlots.length > 1 ? [hook("install", [machine]), previous] : [machine]);
    if (slot !== masterSlots.at(-1)) retirements.push(hook("retire", [previous]));
  }
  // An older API server drops fields that it does not know, so the addons wait for the whole control plane.
  previous = add(NODE_ADDONS_STEP, "addons", [add("gate", "gate", [previous, ...retirements], ["plan"])], []);

  // One process rolls all pools, so that two drains never each count on the other's pod.
  const scaleSets = pools.map((pool) => machineOf(poolSlot(pool), [previous]));
  const rollout = add(ROLLOUT_STEP, "rollout", [previous, ...scaleSets], ["plan", "machine"]);
  add("settle", "settle", [rollout, add(CLUSTER_ADDONS_STEP, "addons", [rollout], [])], ["plan"]);
  return steps;
}
