import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { simulate } from "../support/simulate";
import { drawHistory } from "./draw";
import { Simulation } from "./history";

test("300 histories break no promise, and reach every objection of the guard", () => {
  const { status, stdout } = simulate("--histories", "300", "--seed", process.env.SEED ?? "1");
  assert.equal(status, 0, stdout);
  // Another seed may well miss a rare one.
  if (!process.env.SEED)
    assert.deepEqual(
      objectionsOfTheGuard().filter((kind) => !stdout.includes(`: ${kind}\n`)),
      [],
    );
});

test("100 histories with stages, emulation, windows and repairs break no promise", () => {
  const { status, stdout } = simulate("--timer", "--histories", "100", "--seed", process.env.SEED ?? "1");
  assert.equal(status, 0, stdout);
});

test("40 histories with key rotations and lost states break no promise", () => {
  const { status, stdout } = simulate("--keys", "--histories", "40", "--seed", process.env.SEED ?? "1");
  assert.equal(status, 0, stdout);
});

test("one seed gives the same trace twice, and another seed another", async () => {
  const traceOf = async (seed) => {
    const simulation = new Simulation(drawHistory(seed));
    await simulation.run();
    return simulation.trace;
  };
  const first = await traceOf(7);
  assert.ok(first.length > 200);
  assert.deepEqual(await traceOf(7), first);
  assert.notDeepEqual(await traceOf(8), first);
});

test("a planted bug exits 1, and prints its seed and a short history", () => {
  const { status, stdout } = simulate("--plant", "no-leftEtcd-check");
  assert.equal(status, 1);
  assert.match(stdout, /^Seed \d+ breaks a promise\. quorum: master-\S+ was deleted while it was a member$/m);
  assert.ok(stdout.match(/^(action|edit|fault|during|meanwhile|remedy): /gm).length <= 5, stdout);
});

test("a planted false claim is found", () => {
  const { status, stdout } = simulate("--plant", "says-applications-serve");
  assert.equal(status, 1);
  assert.match(stdout, /^Seed \d+ breaks a promise\. true words: not so that applications serve:$/m);
});

test("a wrong count exits 2", () => assert.equal(simulate("--histories", "many").status, 2));

function objectionsOfTheGuard() {
  const source = readdirSync("model/guard")
    .filter((name) => name.endsWith("-checks.ts"))
    .map((name) => readFileSync(`model/guard/${name}`, "utf8"));
  return [...source.join().matchAll(/kind: "([\w-]+)"/g)].map(([, kind]) => kind);
}
