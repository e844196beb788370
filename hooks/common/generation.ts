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
 * Picks the name suffix of a slot's next machine. The slot's binding is removed, so that after a half-created machine
 * the next run picks another name and does not collide with it.
 */
export async function startGeneration(context: CloudContext, slot: string): Promise<string> {
  await changeRecord(context, (record) => keepingSlotBindings(record, (other) => other !== slot));
  return Array.from(
    { length: GENERATION_LENGTH },
    () => GENERATION_ALPHABET[randomInt(GENERATION_ALPHABET.length)],
  ).join("");
}
