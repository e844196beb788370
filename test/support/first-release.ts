// Release 0.1.0 itself, compiled from the repository's history.
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../sandbox/support/paths";
import { run } from "../../sandbox/support/processes";

const COMMIT = "0784d9a";

/** Does the work while the scenario's project holds that release, and then puts today's code back. */
export async function withFirstRelease({ folder }, work) {
  const [source, dist] = [join(folder, "first-release"), join(folder, "dist")];
  mkdirSync(source);
  await run(["git", "archive", "--output", join(source, "source.tar"), COMMIT], { cwd: PACKAGE_ROOT });
  await run(["tar", "-xf", "source.tar"], { cwd: source });
  rmSync(dist, { recursive: true });
  await run([join(PACKAGE_ROOT, "node_modules/.bin/tsc"), "--noCheck", "--outDir", dist], { cwd: source });
  try {
    return await work();
  } finally {
    for (const each of [source, dist]) rmSync(each, { recursive: true });
    cpSync(join(PACKAGE_ROOT, "dist"), dist, { recursive: true });
  }
}
