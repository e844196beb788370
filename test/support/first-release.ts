// Release 0.1.0 itself, compiled from the repository's history.
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LIST_DELAY_MS } from "../../sandbox/azure/arm/read";
import { LiveCluster } from "../../sandbox/harness/live-cluster";
import { Stack } from "../../sandbox/harness/pulumi-stack";
import { PACKAGE_ROOT } from "../../sandbox/support/paths";
import { run } from "../../sandbox/support/processes";

const COMMIT = "0784d9a";

/** Builds the scenario's cluster with that release, and then puts today's code back. */
export async function buildWithFirstRelease(scenario) {
  const { folder, sandbox } = scenario;
  const [source, dist] = [join(folder, "first-release"), join(folder, "dist")];
  mkdirSync(source);
  await run(["git", "archive", "--output", join(source, "source.tar"), COMMIT], { cwd: PACKAGE_ROOT });
  await run(["tar", "-xf", "source.tar"], { cwd: source });
  rmSync(dist, { recursive: true });
  await run([join(PACKAGE_ROOT, "node_modules/.bin/tsc"), "--noCheck", "--outDir", dist], { cwd: source });
  try {
    const NODE_OPTIONS = `--require ${JSON.stringify(join(PACKAGE_ROOT, "test/support/late-hooks.cjs"))}`;
    const stack = new Stack(sandbox, { NODE_OPTIONS, LIST_DELAY_MS: String(LIST_DELAY_MS) });
    // It may also take a worker that is still booting for one that is powered off. Its users ran it again.
    await stack.up().catch((thrown) => (/powered off/.test(thrown.message) ? stack.up() : Promise.reject(thrown)));
    scenario.cluster = await LiveCluster.of(sandbox);
  } finally {
    for (const each of [source, dist]) rmSync(each, { recursive: true });
    cpSync(join(PACKAGE_ROOT, "dist"), dist, { recursive: true });
  }
}
