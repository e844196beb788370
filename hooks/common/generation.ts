import { randomInt } from "node:crypto";
import { GENERATION_ALPHABET, GENERATION_LENGTH } from "../../model/spec/names";
import { revisionsOf } from "../../model/spec/revision";
import type { Plan } from "../../model/stored/plan";
import { keepingTickets, type Ticket } from "../../model/stored/record";
import type { CloudContext } from "./context";
import { changeRecord } from "./record";

export function ticketFor(plan: Plan, slot: string, machine: string, proved: boolean): Ticket {
  const [value, revision] = [plan.tickets[slot], revisionsOf(plan.spec)[slot]];
  if (value === undefined || revision === undefined) throw new Error(`The plan has no slot ${slot}.`);
  return { value, machine, revision, proved };
}

/**
 * Draws the id that names a slot's next machine. The slot gives up its ticket, so that if the machine is only half
 * made, the next run draws another name rather than collide with it.
 */
export async function startGeneration(context: CloudContext, slot: string): Promise<string> {
  await changeRecord(context, (record) => keepingTickets(record, (other) => other !== slot));
  return Array.from(
    { length: GENERATION_LENGTH },
    () => GENERATION_ALPHABET[randomInt(GENERATION_ALPHABET.length)],
  ).join("");
}
