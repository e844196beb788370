import assert from "node:assert/strict";
import { resolve } from "node:path";

/** Runs these seeds of the simulation on the real engine too. It takes over the sandbox's providers for good. */
export async function compareEngines({ sandbox }, seeds) {
  const main = resolve("test/simulation/real-engine/main.ts");
  const { exitCode, stdout, stderr } = await sandbox.exec(["node", "--import", "tsx", main, ...seeds.map(String)]);
  assert.equal(exitCode, 0, stdout + stderr);
  return stdout.trim();
}
