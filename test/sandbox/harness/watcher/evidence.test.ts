import assert from "node:assert/strict";
import { test } from "node:test";
import { violationsIn } from "../../../../sandbox/harness/watcher/evidence";

const DELETED_AT = Date.parse("2026-01-15T12:00:00Z");
const machineEvent = (event, at) => ({
  kind: "machine",
  event,
  hostName: "apps-00000A",
  time: new Date(at).toISOString(),
});
const kindsOf = (evidence, circumstances = {}) =>
  violationsIn(
    { acknowledgedWrites: ["1"], longestOutage: 900, pods: {}, servedWithoutEtcd: [], ...evidence },
    {
      journal: [machineEvent("deleted", DELETED_AT), machineEvent("created", DELETED_AT + 9000)],
      storedWrites: ["1", "2"],
      lostMachines: [],
      minAvailable: 2,
      ...circumstances,
    },
  ).map((violation) => violation.split(":")[0]);
const pod = (timeline) => ({ pods: { uid: { name: "web-1", node: "apps-00000a", ...timeline } } });

for (const [situation, evidence, kinds, circumstances] of [
  ["a drained machine", pod({ askedToStopAt: DELETED_AT - 5000, othersReady: 2 }), []],
  ["a pod that went only after its machine", pod({ placedAt: 0, goneAt: DELETED_AT + 100 }), ["undrained"]],
  ["the same on a machine that the test took away", pod({ othersReady: 0 }), [], { lostMachines: ["apps-00000a"] }],
  ["a pod on a later machine of the same name", pod({ placedAt: DELETED_AT + 20_000 }), []],
  ["a pod stopped below its budget", pod({ askedToStopAt: 0, othersReady: 1 }), ["budget"]],
  ["a minute without a write", { longestOutage: 60_000 }, ["quorum"]],
  ["an acknowledged write that is gone", { acknowledgedWrites: ["1", "3"] }, ["lost-write"]],
  ["an API server without its member", { servedWithoutEtcd: ["master-0"] }, ["order"]],
]) {
  test(`the watcher finds ${kinds.join() || "nothing"} in ${situation}`, () =>
    assert.deepEqual(kindsOf(evidence, circumstances), kinds));
}
