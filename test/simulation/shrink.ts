import fc from "fast-check";
import { Simulation } from "./history";

const promiseIn = (violation) => violation?.split(":")[0];

/** A shorter history that breaks the same promise. */
export async function shrink(history, violation) {
  const holds = async (steps) => promiseIn(await new Simulation({ ...history, steps }).run()) !== promiseIn(violation);
  const { counterexample } = await fc.check(fc.asyncProperty(fc.subarray(history.steps), holds), {
    examples: [[history.steps]],
    numRuns: 1,
  });
  return { ...history, steps: counterexample?.[0] ?? history.steps };
}
