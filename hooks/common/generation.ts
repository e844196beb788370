import {
  GENERATION_ALPHABET,
  GENERATION_LENGTH,
  generationName,
  generationOf,
  poolOfSlot,
} from "../../model/spec/names";
import type { Plan } from "../../model/stored/plan";
import { machineKeptIn, withSuccessor } from "../../model/stored/record";
import { digest } from "../../model/util/text";
import type { CloudContext } from "./context";
import { changeRecord, readRecord, requireHold } from "./record";

/** The name suffix of a slot's machine: that of the machine which the plan keeps or adopts, or else a new one. */
export async function generationFor(context: CloudContext, plan: Plan, slot: string): Promise<string> {
  const existing = machineKeptIn(plan, await readRecord(context), slot) ?? plan.sideBySide?.built[slot];
  if (existing) return generationOf(existing);
  const bytes = Buffer.from(digest(context.host.randomId(), 2 * GENERATION_LENGTH), "hex");
  const generation = Array.from(bytes, (byte) => GENERATION_ALPHABET[byte % GENERATION_ALPHABET.length]).join("");
  if (plan.sideBySide && !poolOfSlot(slot))
    await changeRecord(context, (record) => {
      requireHold(record, plan.id);
      return withSuccessor(record, slot, generationName(slot, generation));
    });
  return generation;
}
