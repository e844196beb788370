// A roll of hollow workers, beside the ideal schedule and two simple loops.
import { writeFileSync } from "node:fs";
import type { Journal } from "../../azure/control";
import type { LiveCluster } from "../../harness/live-cluster";
import { Stack } from "../../harness/pulumi-stack";
import { logToStderr } from "../../support/log";
import { rollInBatches } from "./baselines";
import { type BenchCluster, inBenchCluster, type Shape, surgeOf, TO } from "./cluster";
import { costFigures, rollFigures, secondsOf } from "./figures";
import { timePreviews } from "./previews";
import { readProcessors } from "./processors";
import { PROGRAM, startMeter } from "./readings";
import { timelineOf } from "./timeline";

const SERIAL_SAMPLE = 10;

export interface RollOptions extends Shape {
  readonly baselines: boolean;
  readonly svg: string;
}

export function timeRoll(projectDir: string, options: RollOptions): Promise<object> {
  const { nodes, pools, seed } = options;
  return inBenchCluster(projectDir, options, {}, async (cluster, live) => ({
    ...{ nodes, pools, seed },
    ...(await timePreviews(cluster.sandbox)),
    ...(await rollWithBaton(cluster, options.svg)),
    ...(options.baselines && (await rollWithLoops(cluster, live))),
  }));
}

async function rollWithBaton(cluster: BenchCluster, svg: string): Promise<object> {
  const { sandbox, pools, shape } = cluster;
  const meter = startMeter(sandbox);
  const metered = new Stack(sandbox, meter.variables);

  logToStderr("Rolling with pulumi up");
  cluster.setPools(TO);
  const endReading = readProcessors();
  const run = await cluster.measure(() => metered.up());
  const processors = endReading();

  const hooks = meter.read().filter(({ step }) => step !== PROGRAM);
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
