import { randomInt } from "node:crypto";
import { GENERATION_ALPHABET, GENERATION_LENGTH } from "../../model/spec/names";
import { revisionsOf } from "../../model/spec/revision";
import type { Plan } from "../../model/stored/plan";
import { keepingSlotBindings, type SlotBinding } from "../../model/stored/record";
import type { CloudContext } from "./context";
import { changeRecord } from "./record";

export function slotBindingFor(plan: Plan, slot: string, machine: string, passedHealthCheck: boolean): SlotBinding {
  const [value, revision] = [plan.tickets[slot], revisionsOf(plan.spec)[slot]];
  if (value === undefined || revision === undefined) throw new Error(`The plan has no slot ${slot}.`);
  return { value, machine, revision, proved: passedHealthCheck };
}

/**
 * Draws the id that names a slot's next machine. The slot gives up its ticket, so that if the machine is only half
 * made, the next run draws another name rather than collide with it.
 */
export async function startGeneration(context: CloudContext, slot: string): Promise<string> {
  await changeRecord(context, (record) => keepingSlotBindings(record, (other) => other !== slot));
  return Array.from(
    { length: GENERATION_LENGTH },
    () => GENERATION_ALPHABET[randomInt(GENERATION_ALPHABET.length)],
  ).join("");
}
