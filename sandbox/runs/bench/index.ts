// What `npm run bench` runs. docs/speed.md gives the method.
import { table } from "../demo/print";
import { timeControlPlane } from "./control-plane";
import { timeLargePreviews } from "./large-previews";
import { timeMinors } from "./minors";
import { type RollOptions, timeRoll } from "./roll";

const BENCHMARKS = {
  roll: timeRoll,
  "control-plane": timeControlPlane,
  minors: timeMinors,
  preview: timeLargePreviews,
};
const MUST_BE_ZERO = [
  "podsMovedTwice",
  "budgetsBroken",
  "deletedUndrained",
  "poolsOverTheirSurge",
  "oldMachinesLeft",
  "promisesBroken",
];

export type Benchmark = keyof typeof BENCHMARKS;

export interface BenchOptions extends RollOptions {
  readonly json?: boolean;
}

/** False if an update broke a promise. How fast it was never decides that. */
export async function runBench(projectDir: string, benchmark: Benchmark, options: BenchOptions): Promise<boolean> {
  const figures = await BENCHMARKS[benchmark](projectDir, options);
  const rounded = (_: string, value: unknown): unknown =>
    typeof value === "number" ? Number(value.toFixed(2)) : value;
  const rows = Object.entries(figures).map(([name, value]) => [name, JSON.stringify(value, rounded)]);
  console.log(options.json ? JSON.stringify(figures, rounded, 2) : table(rows).join("\n"));
  return Object.entries(figures).every(([name, value]) => !MUST_BE_ZERO.includes(name) || value === 0);
}
