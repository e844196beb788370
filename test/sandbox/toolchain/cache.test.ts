import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { ensureEntry, entryPath, isCached, type Recipe, removeAbandonedWork } from "../../../sandbox/toolchain/cache";

const home = mkdtempSync(join(tmpdir(), "baton-cache-"));
process.env.BATON_SANDBOX_HOME = home;
after(() => rmSync(home, { recursive: true }));

const quiet = (): void => undefined;
const writeProgram = (output: string): Promise<void> => writeFile(join(output, "program"), "built");
const recipe = (inputs: string, make: Recipe["make"] = writeProgram): Recipe => {
  return { name: "tool", inputs, usualTime: "1 s", make };
};

test("an entry is made once, and anew when its inputs change", async () => {
  const entry = await ensureEntry(recipe("v1"), quiet);
  const mustNotRun = recipe("v1", () => assert.fail("made twice"));
  assert.equal(await ensureEntry(mustNotRun, quiet), entry);
  assert.notEqual(entryPath(recipe("v2")), entry);
});

test("a failure leaves no half-made entry", async () => {
  const failing = recipe("failing", async (output) => {
    await writeProgram(output);
    throw new Error("disk full");
  });
  await assert.rejects(ensureEntry(failing, quiet), /Could not set up tool: disk full/);
  assert.equal(isCached(failing), false);
  assert.deepEqual(readdirSync(join(home, "staging")), []);
});

test("two runs at once both get the whole entry", async () => {
  const entries = await Promise.all([ensureEntry(recipe("race"), quiet), ensureEntry(recipe("race"), quiet)]);
  for (const entry of entries) assert.equal(readFileSync(join(entry, "program"), "utf8"), "built");
});

test("work is abandoned only if its process is gone", { skip: process.platform !== "linux" }, async () => {
  for (const name of ["99999999-dead", `${process.pid}-live`]) mkdirSync(join(home, "staging", name));
  await removeAbandonedWork();
  assert.deepEqual(readdirSync(join(home, "staging")), [`${process.pid}-live`]);
});
