import assert from "node:assert/strict";
import { test } from "node:test";
import { observeCluster } from "../../../hooks/common/observe";
import { explainFailure } from "../../../hooks/explain";
import { retry } from "../../../hooks/support/clock";
import { Failure } from "../../../hooks/support/failure";
import { Progress } from "../../../hooks/support/progress";
import { MINUTE, SECOND } from "../../../model/util/time";
import { Case } from "../../simulation/case";
import { VirtualClock } from "../../simulation/clock";
import { anUpToDateCluster, NOW } from "../../support/model";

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

test("retry does not repeat a lasting failure", async () => {
  assert.deepEqual(await timesOfTries({}, () => false), [0]);
});

test("a long wait prints a line each minute, and no flood", async () => {
  const [clock, times] = [new VirtualClock(), [NOW]];
  const progress = new Progress("apps", clock, () => times.push(clock.now()));
  while (clock.now() < NOW + 5 * MINUTE) {
    await clock.sleep(5 * SECOND);
    progress.waiting("draining");
    progress.tick();
  }
  const gaps = [...times.slice(1), clock.now()].map((time, index) => time - times[index]);
  assert.ok(Math.max(...gaps) <= MINUTE);
  assert.ok(times.length < 10);
});

test("a failure says whether the cluster serves, the cause, the state, what was undone and how to go on", () => {
  const failure = new Failure("drain-blocked", "A pod stays.\nIt has a budget.", "Fix that");
  failure.undone.push("The cordons.");
  assert.deepEqual(explainFailure(failure, "pool apps", "prod", anUpToDateCluster()).split("\n"), [
    "error: drain-blocked: pool apps stopped. The cluster is serving; this can wait.",
    "Cause    A pod stays.",
    "         It has a budget.",
    "Now      control plane  1.35.9  3/3 healthy, 3/3 etcd voters",
    "         pool apps      1.35.9  2/2 healthy",
    "Undone   The cordons.",
    "Go on    Fix that, then: pulumi up -s prod",
  ]);
});

test("a failure is not said to be able to wait when a machine is down, or the cluster unread", async () => {
  const world = new Case();
  world.powerOff("master-1-bbbbb");
  const explain = (now) => explainFailure(new Failure("failed", "No."), "gate", "prod", now);
  assert.match(
    explain(await observeCluster(world.context, world.record)),
    /not every machine is healthy[^]*2\/3 etcd voters/,
  );
  assert.match(explain("unknown"), /may be down\.\nCause {4}No\.\nGo on {4}pulumi up -s prod$/);
});
