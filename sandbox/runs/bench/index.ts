// What `npm run bench` runs. docs/speed.md gives the method.
import { readFileSync, writeFileSync } from "node:fs";
import type { Journal } from "../../azure/control";
import type { LiveCluster } from "../../harness/live-cluster";
import { Stack } from "../../harness/pulumi-stack";
import { logToStderr } from "../../support/log";
import { compiledFile, dataFile } from "../../support/paths";
import { inTemporarySandbox } from "../../workspace/temporary";
import { table } from "../demo/print";
import { rollInBatches } from "./baselines";
import { BenchCluster, type Shape, surgeOf, TO } from "./cluster";
import { costFigures, type HookReading, rollFigures, secondsOf } from "./figures";
import { timePreviews } from "./previews";
import { readProcessors } from "./processors";
import { timelineOf } from "./timeline";

const SERIAL_SAMPLE = 10;
const MUST_BE_ZERO = ["podsMovedTwice", "budgetsBroken", "deletedUndrained", "poolsOverTheirSurge", "oldMachinesLeft"];

export interface BenchOptions extends Shape {
  readonly baselines: boolean;
  readonly json?: boolean;
  readonly svg: string;
}

/** False if the roll broke a promise. How fast it was never decides that. */
export function runBench(projectDir: string, options: BenchOptions): Promise<boolean> {
  return inTemporarySandbox({ projectDir, stackFile: dataFile("runs/bench/stack.yaml") }, async (sandbox) => {
    const { nodes, pools, seed } = options;
    const cluster = new BenchCluster(sandbox, options);
    logToStderr(`Building one control plane node and ${nodes} hollow workers`);
    const live = await cluster.build();
    const figures: Record<string, unknown> = {
      ...{ nodes, pools, seed },
      ...(await timePreviews(sandbox)),
      ...(await rollWithBaton(cluster, options.svg)),
      ...(options.baselines && (await rollWithLoops(cluster, live))),
    };

    const rounded = (_: string, value: unknown): unknown =>
      typeof value === "number" ? Number(value.toFixed(2)) : value;
    const rows = Object.entries(figures).map(([name, value]) => [name, JSON.stringify(value, rounded)]);
    console.log(options.json ? JSON.stringify(figures, rounded, 2) : table(rows).join("\n"));
    return MUST_BE_ZERO.every((name) => figures[name] === 0);
  });
}

async function rollWithBaton(cluster: BenchCluster, svg: string): Promise<object> {
  const { sandbox, pools, shape } = cluster;
  const meterFile = sandbox.layout.path("meter");
  writeFileSync(meterFile, "");
  const metered = new Stack(sandbox, {
    NODE_OPTIONS: `--require ${JSON.stringify(compiledFile("sandbox/runs/bench/meter.js"))}`,
    BENCH_METER_FILE: meterFile,
  });

  logToStderr("Rolling with pulumi up");
  cluster.setPools(TO);
  const endReading = readProcessors();
  const run = await cluster.measure(() => metered.up());
  const processors = endReading();

  const lines = readFileSync(meterFile, "utf8").trim().split("\n");
  const hooks = lines.map((line) => JSON.parse(line) as HookReading);
  const roll = rollFigures(run, pools, shape.seed);
  writeFileSync(svg, timelineOf(run, roll.lowerBoundSeconds ?? 0));
  return { ...roll, ...costFigures(run, await sandbox.control<Journal>({ kind: "journal" }), hooks), ...processors };
}

async function rollWithLoops(cluster: BenchCluster, live: LiveCluster): Promise<object> {
  const { sandbox, pools, shape } = cluster;
  logToStderr("Rolling in batches of the surge");
  const batches = await cluster.measure(() =>
    Promise.all(
      [...pools].map(([pool, count]) => rollInBatches(sandbox, live, { pool, count, atOnce: surgeOf(count) })),
    ),
  );

  const [pool = "", size = 0] = [...pools][0] ?? [];
  const count = Math.min(SERIAL_SAMPLE, size);
  logToStderr(`Rolling ${count} nodes one at a time; serialSeconds is that time, scaled to ${shape.nodes}`);
  const serial = await cluster.measure(() => rollInBatches(sandbox, live, { pool, count, atOnce: 1 }));
  return {
    batchSeconds: secondsOf(batches),
    serialSeconds: (secondsOf(serial) / count) * shape.nodes,
    serialNodesTimed: count,
  };
}
