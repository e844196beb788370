// Work that replaces machines begins only while the plan's maintenance window has time for it.
import type { Plan } from "../../model/stored/plan";
import { type ClusterRecord, machineKeptIn, WINDOW_CLOSED } from "../../model/stored/record";
import { firstTurnOf, handoverOf } from "../../model/update/durations";
import { Failure } from "../support/failure";
import type { CloudContext, PlanContext } from "./context";
import { readRecord } from "./record";

/** When work on this slot must have ended. Infinity if it needs no window. */
export function closingTimeOf({ window }: Plan, slot: string): number {
  return window?.slots.includes(slot) ? window.closesAt : Infinity;
}

export function windowClosed({ window }: Plan): Failure {
  const closesAt = new Date(window?.closesAt ?? 0).toISOString().replace(/:\d\d\.\d+/, "");
  const cause = `The maintenance window closes at ${closesAt}, which leaves no time to replace another machine.`;
  return new Failure(WINDOW_CLOSED, cause, "Wait for the next window");
}

/** For a VM that was built beside others. Once it has begun to join it goes on, because half a handover weakens etcd. */
export function requireTimeForHandover({ plan, clock }: PlanContext, record: ClusterRecord, slot: string): void {
  if (clock.now() + handoverOf(record) > closingTimeOf(plan, slot)) throw windowClosed(plan);
}

/** For a control plane node that is yet to be built. One that is built in its turn is then always handed over. */
export async function requireTimeFor(context: CloudContext & { readonly plan: Plan }, slot: string): Promise<void> {
  const { plan, clock } = context;
  if (closingTimeOf(plan, slot) === Infinity) return;
  const record = await readRecord(context);
  const isLate = clock.now() + firstTurnOf(record, plan.spec, slot) > closingTimeOf(plan, slot);
  if (isLate && !machineKeptIn(plan, record, slot)) throw windowClosed(plan);
}
