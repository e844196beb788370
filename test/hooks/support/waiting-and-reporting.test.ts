import assert from "node:assert/strict";
import { test } from "node:test";
import { retry } from "../../../hooks/support/clock";
import { coalesced } from "../../../hooks/support/coalesce";
import { pacer } from "../../../hooks/support/pacer";
import { Progress } from "../../../hooks/support/progress";
import { MINUTE, SECOND } from "../../../model/util/time";
import { VirtualClock } from "../../simulation/clock";
import { NOW } from "../../support/model";

async function timesOfTries(facts, isTransient = () => true) {
  const [clock, times, error] = [new VirtualClock(), [], Object.assign(new Error("busy"), facts)];
  const trying = retry(clock, { within: 6 * SECOND, longestPause: 2 * SECOND, isTransient }, async () => {
    times.push(clock.now() - NOW);
    throw error;
  });
  await assert.rejects(trying, (thrown) => thrown === error);
  return times;
}

test("retry backs off up to its longest pause, and keeps its deadline", async () => {
  assert.deepEqual(await timesOfTries({}), [0, 250, 750, 1750, 3750, 5750]);
});

test("retry waits as long as the server asks, or gives up if that is past the deadline", async () => {
  assert.deepEqual(await timesOfTries({ retryAfter: 2500 }), [0, 2500, 5000]);
  assert.deepEqual(await timesOfTries({ retryAfter: MINUTE }), [0]);
});

test("after a burst, reads are spaced, and callers who wait share the next one", async () => {
  const [clock, times] = [new VirtualClock(), []];
  const read = coalesced(async () => times.push(clock.now() - NOW), pacer(clock, 2, SECOND));
  for (let round = 0; round < 4; round++) await Promise.all([read(), read(), read()]);
  assert.deepEqual(times, [0, 0, SECOND, 2 * SECOND]);
});

test("retry does not repeat a lasting failure", async () => {
  assert.deepEqual(await timesOfTries({}, () => false), [0]);
});

test("a long wait prints a line each minute, and no flood", async () => {
  const [clock, times] = [new VirtualClock(), [NOW]];
  const progress = Progress.start("apps", clock, () => times.push(clock.now()));
  while (clock.now() < NOW + 5 * MINUTE) {
    await clock.sleep(5 * SECOND);
    progress.waiting("draining");
    progress.tick();
  }
  const gaps = [...times.slice(1), clock.now()].map((time, index) => time - times[index]);
  assert.ok(Math.max(...gaps) <= MINUTE);
  assert.ok(times.length < 10);
});
