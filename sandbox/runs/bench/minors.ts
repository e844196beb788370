// Three minor versions from one edit, beside three upgrades of one minor version each. Each way has its own cluster.
import { logToStderr } from "../../support/log";
import { lastLines } from "../../support/processes";
import { type BenchCluster, inBenchCluster, type Run, type Shape } from "./cluster";
import { rollFigures, secondsOf } from "./figures";

const [FIRST, ...LATER] = ["1.32.3", "1.33.4", "1.34.3", "1.35.4"] as const;

export async function timeMinors(projectDir: string, shape: Shape): Promise<object> {
  const { nodes, pools, seed } = shape;
  const inCluster = (edits: readonly Record<string, unknown>[]): Promise<Measured[]> =>
    inBenchCluster(projectDir, shape, { controlPlane: FIRST, workers: FIRST, later: LATER }, async (cluster) => {
      cluster.setPools();
      const results: Measured[] = [];
      for (const edit of edits) {
        cluster.stack.set(edit);
        const run = await upgrade(cluster);
        results.push({ run, figures: rollFigures(run, cluster.pools, seed) });
      }
      return results;
    });
  const together = await inCluster([{ kubernetesVersion: LATER.at(-1), upgradePath: LATER.slice(0, -1) }]);
  const separate = await inCluster(LATER.map((kubernetesVersion) => ({ kubernetesVersion })));

  const total = (results: readonly Measured[], name: string): number =>
    results.reduce((sum, { figures }) => sum + (figures[name] ?? NaN), 0);
  const faults = ["podsMovedTwice", "budgetsBroken", "deletedUndrained", "poolsOverTheirSurge", "oldMachinesLeft"];
  return {
    ...{ nodes, pools, seed },
    oneUpgradeSeconds: total(together, "batonSeconds"),
    threeUpgradesSeconds: total(separate, "batonSeconds"),
    eachOfThreeSeconds: separate.map(({ run }) => secondsOf(run)),
    secondsBeforeWorkers: [...together, ...separate].map(({ figures }) => figures.secondsBeforeFirstOrder),
    podsMovedInOne: total(together, "podsMoved"),
    podsMovedInThree: total(separate, "podsMoved"),
    ...Object.fromEntries(faults.map((name) => [name, total([...together, ...separate], name)])),
  };
}

interface Measured {
  readonly run: Run;
  readonly figures: Record<string, number>;
}

function upgrade(cluster: BenchCluster): Promise<Run> {
  logToStderr("Running baton upgrade");
  return cluster.measure(async () => {
    const onLine = (line: string): void => void /\d\d:\d\d:\d\d {2}\S+ {2}step .*/.exec(line)?.forEach(logToStderr);
    const { exitCode, stdout, stderr } = await cluster.sandbox.exec(["baton", "upgrade", "--yes"], { onLine });
    if (exitCode !== 0)
      throw new Error(`baton upgrade ended with status ${exitCode}:\n${lastLines(stdout + stderr, 60)}`);
  });
}
