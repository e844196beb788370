import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { DamagedRecord, parseRecord } from "../../../model/stored/record";
import { clustersIn, inStateOf } from "../../../model/stored/stack-state";

const FIRST_RELEASE = JSON.parse(readFileSync("test/releases/0.1.0/record.json", "utf8"));
const reread = (record) => parseRecord(JSON.stringify(record));

test("a cluster state blob of format 1 opens whole", () => {
  const stored = {
    ...FIRST_RELEASE,
    pace: { masters: 5 },
    notedSizes: { "pool-batch": 2 },
    pause: "someone",
    condemned: ["a"],
  };
  const revisions = Object.fromEntries(Object.entries(stored.tickets).map(([slot, { revision }]) => [slot, revision]));
  const { run } = stored;
  // The hashes are noted, because they held each pool's labels and taints.
  const plan = { ...run.plan, spec: { ...run.plan.spec, revisions } };
  assert.deepEqual(reread(stored), { ...stored, run: { ...run, plan }, formatVersion: 3 });
});

test("a restore that format 1 had armed can be cancelled only if it had not bound a new node", () => {
  const restore = { name: "old", takenAt: 1, kubernetesVersion: "1.33.4", etcdVersion: "3.5.36" };
  const hasRemovedMasters = (tickets) => reread({ ...FIRST_RELEASE, restore, tickets }).restore.hasRemovedMasters;
  const joining = { "master-0": { ...FIRST_RELEASE.tickets["master-0"], proved: false } };
  assert.deepEqual([FIRST_RELEASE.tickets, joining].map(hasRemovedMasters), [false, true]);
});

test("a damaged blob is told from a newer release's", () => {
  for (const json of ["", "null", "[]", '{"formatVersion":1', JSON.stringify({ ...FIRST_RELEASE, tickets: 7 })])
    assert.throws(() => parseRecord(json), DamagedRecord);
  assert.throws(
    () => reread({ formatVersion: 4 }),
    (thrown) => !(thrown instanceof DamagedRecord) && /newer release/.test(thrown.message),
  );
});

test("the first release's state names the same machines as its cluster state blob, and needs a new plan for its new steps", () => {
  const [cluster] = clustersIn(JSON.parse(readFileSync("test/releases/0.1.0/state.json", "utf8")));
  const machines = Object.fromEntries(
    Object.entries(FIRST_RELEASE.tickets).map(([slot, { machine }]) => [slot, machine]),
  );
  assert.deepEqual(inStateOf(cluster), { planId: undefined, machines });
});
