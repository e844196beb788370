import { GENERATION_ALPHABET, GENERATION_LENGTH, generationOf } from "../../model/spec/names";
import type { Plan } from "../../model/stored/plan";
import { digest } from "../../model/util/text";
import type { CloudContext } from "./context";

/** The name suffix of a slot's machine: that of the machine which the plan keeps or adopts, or else a new one. */
export function generationFor({ host }: CloudContext, plan: Plan, slot: string): string {
  const existing = plan.machines?.[slot];
  if (existing) return generationOf(existing);
  const bytes = Buffer.from(digest(host.randomId(), 2 * GENERATION_LENGTH), "hex");
  return Array.from(bytes, (byte) => GENERATION_ALPHABET[byte % GENERATION_ALPHABET.length]).join("");
}
