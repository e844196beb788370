import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { commandLineOf, examineScript, outcomeIn } from "../../../model/boot/examine";
import { RUNS_FOLDER } from "../../../model/boot/script";

const KEY = "a-key-for-one-use";

/** Runs the script in a folder of its own, and cuts its output as Azure does. */
function machineOf(t) {
  const folder = mkdtempSync(join(tmpdir(), "baton-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const run = (words, id = randomBytes(4).toString("hex")) => {
    const { text, secrets } = examineScript(commandLineOf(words), id, KEY);
    const moved = text.replaceAll(RUNS_FOLDER, join(folder, "runs")).replaceAll(/\/(run|root)\b(?!s)/g, folder);
    const { stdout, stderr } = spawnSync("bash", ["-c", moved], { env: secrets, encoding: "utf8" });
    const answer = [stdout, stderr].map((stream) => stream.slice(-4096)).join("\n");
    const outcome = outcomeIn(answer, KEY);
    return { text, answer, ...outcome, out: String(outcome?.stdout.content), err: String(outcome?.stderr.content) };
  };
  return { run, folder };
}

test("one word is a line of shell, and several are given to the program as they are", (t) => {
  const { run, folder } = machineOf(t);
  const { status, out, err } = run(["echo a | tr a b; echo c >&2; exit 3"]);
  assert.deepEqual([status, out, err], [3, "b\n", "c\n"]);
  const words = ["it's", "$HOME", "a b", "", "*", "größer\n"];
  assert.equal(run(["printf", "[%s]", ...words]).out, words.map((word) => `[${word}]`).join(""));
  assert.deepEqual(readdirSync(folder), ["runs"]);
});

test("neither the command nor its output can be read in Azure, and the command does not get the key", (t) => {
  const { text, answer, out } = machineOf(t).run(["echo hunter2; env"]);
  assert.match(out, /^hunter2/);
  assert.doesNotMatch(text + answer + out.slice(7), RegExp(`hunter2|${KEY}`));
  assert.throws(() => outcomeIn(answer, "another key"));
});

test("of a long output it gives the last whole lines, and says so", (t) => {
  const { run } = machineOf(t);
  const { stdout, stderr, out } = run(["seq 1000000"]);
  const numbers = out.trim().split("\n").map(Number);
  assert.deepEqual(
    [stdout.isCut, stderr.isCut, numbers.at(-1), numbers.at(-1) - numbers[0] + 1],
    [true, false, 1e6, numbers.length],
  );
  assert.ok(out.length > 4096);
  assert.ok(run(["head -c 100000 /dev/urandom"]).stdout.isCut);
});

test("a command that the guest agent replays does not run again", (t) => {
  const { run } = machineOf(t);
  assert.deepEqual([run(["true"], "same").status, run(["true"], "same").status], [0, undefined]);
});
