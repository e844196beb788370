// Runs a range of seeds in this process.
import { CHECKS } from "../../model/guard/verdict";
import { describeStep, drawHistory } from "./draw";
import { drawKeysHistory, drawTimerHistory } from "./draw-timer";
import { Simulation } from "./history";
import { shrink } from "./shrink";

/** How often each of the guard's checks has raised each of its objections. */
export const objections = {};
for (const [name, check] of Object.entries(CHECKS)) {
  CHECKS[name] = (...values) => {
    const objection = check(...values);
    if (objection) objections[`${name}: ${objection.kind}`] = (objections[`${name}: ${objection.kind}`] ?? 0) + 1;
    return objection;
  };
}

/** Stops at the first violation, and then returns a report of it. */
export async function search(seeds, { timer, keys }) {
  const tally = { histories: 0, steps: 0, beyondRepair: 0, objections, claims: {} };
  for (const seed of seeds) {
    const history = (keys ? drawKeysHistory : timer ? drawTimerHistory : drawHistory)(seed);
    const simulation = new Simulation(history);
    const violation = await simulation.run();
    if (violation) return { ...tally, report: await reportOn(await shrink(history, violation)) };
    tally.histories++;
    for (const [claim, count] of Object.entries(simulation.checker.claims.checked))
      tally.claims[claim] = (tally.claims[claim] ?? 0) + count;
    tally.steps += history.steps.length;
    tally.beyondRepair += Number(simulation.isBeyondRepair);
  }
  return tally;
}

async function reportOn(history) {
  const simulation = new Simulation(history);
  const violation = await simulation.run();
  const lines = [...simulation.trace, "", JSON.stringify(history.file), ...history.steps.map(describeStep), ""];
  return [...lines, `Seed ${history.seed} breaks a promise. ${violation}`].join("\n");
}
