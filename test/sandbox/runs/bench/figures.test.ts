import assert from "node:assert/strict";
import { test } from "node:test";
import { timingsOf } from "../../../../sandbox/hollow/timings";
import { rollFigures } from "../../../../sandbox/runs/bench/figures";
import { lowerBoundOf, throttledLowerBoundOf } from "../../../../sandbox/runs/bench/lower-bound";
import { timelineOf } from "../../../../sandbox/runs/bench/timeline";
import { overheadOfMasters } from "../../../../sandbox/runs/demo/overhead";

const even = (what) => ({ boot: 18_000, stop: 6000, delete: 6000 })[what];
const pool = (count, surge, pods = ["web"], budget = 99) => ({
  pool: "p",
  machines: Array(count).fill(pods),
  surge,
  budget,
});

test("the lower bound is the canary, then the surge's lanes", () => {
  assert.equal(lowerBoundOf(pool(1, 1), even), 30_000);
  assert.equal(lowerBoundOf(pool(4, 1), even), 120_000);
  assert.equal(lowerBoundOf(pool(4, 4), even), 18_000 + 30_000);
  assert.equal(lowerBoundOf(pool(4, 2), even), 18_000 + 2 * 30_000);
});

test("Azure's throttle lengthens the lower bound only where a scale set needs more than twelve quick requests", () => {
  assert.equal(throttledLowerBoundOf(pool(4, 2), even), lowerBoundOf(pool(4, 2), even));
  const quick = () => 1000;
  // The twentieth request needs the eighth new token, and its machine then takes three seconds.
  assert.equal(throttledLowerBoundOf(pool(20, 1), quick), 8 * 15_000 + 3000);
  assert.ok(lowerBoundOf(pool(20, 1), quick) < 70_000);
});

test("the first pod of a group goes alone, and a budget spaces the others by the time that a pod takes to start", () => {
  assert.equal(lowerBoundOf(pool(1, 1, ["web", "web", "web"], 1), even), 18_000 + 6000 + 1000 + 12_000);
  assert.equal(lowerBoundOf(pool(1, 1, ["web", "web", "web"], 2), even), 18_000 + 6000 + 12_000);
});

test("timings are spread widely about their mean, and a seed repeats them", () => {
  const boots = (seed) => Array.from({ length: 2000 }, (_, ordinal) => timingsOf(seed)("boot", { pool: "p", ordinal }));
  assert.ok(Math.abs(boots(1).reduce((a, b) => a + b) / 2000 - 18_000) < 500);
  assert.ok(Math.min(...boots(1)) < 6500 && Math.max(...boots(1)) > 29_500);
  assert.deepEqual(boots(1), boots(1));
  assert.notDeepEqual(boots(1), boots(2));
});

test("the figures show a roll that surged too far, broke a budget and left a machine", () => {
  const old = (ordinal, goneAt) => ({ pool: "p", ordinal, groups: ["web"], drainingAt: 2000, drainedAt: 2500, goneAt });
  const fresh = (ordinal) => ({ pool: "p", ordinal, orderedAt: 1000, bootedAt: 2000 });
  const machines = [old(0, 3000), old(1, undefined), fresh(0), fresh(1)];
  const run = { startedAt: 0, endedAt: 5000, eventLog: { machines, mostUnavailable: { web: 11, db: 10 } } };

  const figures = rollFigures(run, new Map([["p", 2]]), 1);

  const { largestSurge, poolsOverTheirSurge, budgetsBroken, oldMachinesLeft, secondsAfterLastDelete } = figures;
  assert.deepEqual(
    [largestSurge, poolsOverTheirSurge, budgetsBroken, oldMachinesLeft, secondsAfterLastDelete],
    [2, 1, 1, 1, 2],
  );
  assert.equal(timelineOf(run, 3).match(/M[\d.]+ [\d.]+H/g).length, 4);
});

test("the control plane's overhead is what no write, boot or removal accounts for", () => {
  const step = (name, type, startedAt, endedAt) => ({ op: "create-replacement", name, type, startedAt, endedAt });
  const steps = [
    step("s-preflight", "command", 0, 10),
    step("s-master-0", "azure-native:vm", 12, 15),
    step("s-gate", "command", 98, 100),
  ];
  const said = {
    20: "installing on m",
    50: "waiting for the load balancer",
    55: "m is healthy",
    56: "draining old",
    96: "deleted old",
  };
  const lines = Object.entries(said).map(([at, text]) => ({ at: Number(at), line: `10:00:00  master-0  ${text}` }));
  assert.equal(overheadOfMasters(steps, lines), 90 - 3 - 30 - 40);
  const beside = [
    { at: 25, line: "10:00:00  master-1  installing on n" },
    { at: 52, line: "10:00:00  master-1  n is ready to join" },
  ];
  const both = [...lines, ...beside].sort((a, b) => a.at - b.at);
  assert.equal(overheadOfMasters(steps, both), 90 - 3 - 32 - 40);
});
