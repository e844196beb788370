import assert from "node:assert/strict";
import { test } from "node:test";
import { fleetAsText, rowOf } from "../../../model/commands/fleet";
import { endOfLifeOf } from "../../../model/kubernetes/end-of-life";
import { DAY } from "../../../model/util/time";

const NOW = Date.parse(endOfLifeOf("Kubernetes", "1.35")) - 200 * DAY;
const machine = (kubernetesVersion, state = "healthy") => ({ kubernetesVersion, state });
const WELL = {
  cluster: "prod",
  api: { serving: true },
  applications: { state: "serving" },
  machines: [machine("1.35.9"), machine("1.35.9")],
  update: { state: "finished", kubernetesVersion: "1.35.9", commit: "abc" },
  certificatesExpireAt: new Date(NOW + 300.5 * DAY).toISOString(),
  snapshot: { name: "s", takenAt: new Date(NOW - DAY / 8).toISOString() },
  actions: [],
};

test("each stack is a row, also one that is not built or cannot be reached", () => {
  const rows = [
    rowOf("a", WELL, "1.35.9", NOW),
    rowOf("b", WELL, "1.36.6", NOW),
    rowOf(
      "c",
      {
        ...WELL,
        machines: [machine("1.36.6"), machine("1.35.9", "leaving")],
        update: { state: "may be running", kubernetesVersion: "1.36.6" },
      },
      "1.36.6",
      NOW,
    ),
    rowOf(
      "d",
      {
        ...WELL,
        api: { serving: false },
        machines: [machine(undefined, "unknown")],
        certificatesExpireAt: undefined,
        snapshot: undefined,
        actions: ["Start it.\nThus.", "More."],
      },
      undefined,
      NOW,
    ),
    rowOf("e", { error: { kind: "no-cluster", message: "This stack holds no cluster." } }, undefined, NOW),
    rowOf("f", { error: { kind: "failed", message: "No passphrase.\nAt all." } }, undefined, NOW),
  ];
  assert.deepEqual(
    fleetAsText(rows, NOW)
      .split("\n")
      .map((line) => line.split(/ {2,}/).join("|")),
    [
      "Stack|Kubernetes|Health|End of life|Certificates|Snapshot|Due",
      "a|1.35.9|healthy 2/2|200 days|300 days|3 h old",
      "b|1.35.9|healthy 2/2|200 days|300 days|3 h old|Reach the stack file, at 1.36.6: run baton upgrade -s b",
      "c|1.35.9, 1.36.6|updating 1/2|200 days|300 days|3 h old",
      "d|1.35.9|API down|200 days|none|Start it. (and 1 more)",
      "e|not built|This stack holds no cluster.",
      "f|unreachable|No passphrase.",
    ],
  );
  assert.deepEqual(
    rows.slice(0, 4).map(({ hasReachedCommit, needsAction }) => [hasReachedCommit, needsAction]),
    [
      [true, false],
      [true, false],
      [false, false],
      [true, true],
    ],
  );
});

test("the end of life is due in its last 90 days, and a cluster that waits for its window has not reached its commit", () => {
  assert.deepEqual(
    [109, 110, 201].map((days) => rowOf("a", WELL, undefined, NOW + days * DAY).due.length),
    [0, 1, 1],
  );
  assert.match(fleetAsText([rowOf("a", WELL, undefined, NOW + 201 * DAY)], NOW), /passed/);
  const waiting = rowOf("a", { ...WELL, update: { ...WELL.update, destination: "1.35.9" } }, undefined, NOW);
  assert.deepEqual([waiting.hasReachedCommit, waiting.due.length], [false, 1]);
});
