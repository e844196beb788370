// Sequences that 300 drawn histories seldom hold, written out so that a change of the draw does not lose them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Simulation } from "./history";

const step = (kind, what, n) => ({ kind, what, n });
const during = (what, n, after, calls) => ({ ...step("during", what, n), after, skip: 0, calls });
const fileWith = (count, size) => ({
  kubernetesVersion: "1.35.8",
  controlPlane: { count, vmSize: "Standard_D4ds_v5" },
  nodePools: { apps: { vmSize: "Standard_D4ds_v5", upgradeSettings: { maxSurge: 1 }, ...size } },
  upgradeSettings: { drainTimeoutInMinutes: 1.5, readyTimeoutInMinutes: 1, workloadTimeoutInMinutes: 1 },
  addons: [],
});
const NO_SURGE = { upgradeSettings: { maxSurge: 0, maxUnavailable: 1 } };

const HISTORIES = {
  "the first node of a minor upgrade loses its Node as the only old one is stopped": {
    seed: 8458,
    file: fileWith(1, { count: 4 }),
    steps: [
      step("edit", "add or remove a pool", 120),
      step("action", "update", 505),
      step("edit", "change the version", 118),
      during("delete a Node", 309, "run stop", 0),
      step("action", "update", 417),
    ],
  },
  "a restore is cancelled while a second one waits for the lock": {
    seed: 7973,
    hasKnownQuota: true,
    file: fileWith(3, { count: 3 }),
    steps: [
      step("action", "update", 789),
      step("action", "snapshot", 54),
      { ...step("meanwhile", "restore", 527), after: "", skip: 1, calls: 2 },
      { ...step("meanwhile", "cancel the restore", 158), after: "run snapshot", skip: 0, calls: 2 },
      step("action", "restore", 696),
    ],
  },
  "a worker is powered off in a scale set that has lost a tag": {
    seed: 8001,
    hasKnownQuota: true,
    file: fileWith(1, { count: 2, upgradeSettings: { maxSurge: 2 } }),
    steps: [
      step("action", "cancel and update", 987),
      step("edit", "resize a pool's machines", 858),
      step("action", "update", 271),
      step("action", "refresh", 165),
      step("fault", "lift the faults", 499),
      step("fault", "power off a worker", 499),
      step("action", "replace", 222),
      step("fault", "drop a tag", 529),
      step("action", "roll back", 602),
      step("action", "update", 485),
      step("fault", "break an application", 244),
      step("action", "roll back", 595),
    ],
  },
  "the only control plane node loses its Node while the pools of a minor upgrade roll": {
    seed: 3493,
    hasKnownQuota: true,
    file: fileWith(1, { count: 3, ...NO_SURGE }),
    steps: [
      step("action", "update", 741),
      step("edit", "change the version", 294),
      { ...during("kill a hook", 262, "evict", 0), skip: 1 },
      step("action", "update", 420),
      step("fault", "delete a Node", 340),
    ],
  },
  "the only control plane node loses its Node and its identity before a minor upgrade": {
    seed: 6170,
    hasKnownQuota: true,
    file: fileWith(1, { count: 2 }),
    steps: [
      step("action", "update", 252),
      step("fault", "delete a Node", 315),
      step("fault", "delete the identity", 412),
      step("edit", "change the version", 355),
      step("edit", "change the version", 666),
    ],
  },
  "another run takes over while a worker is being deleted": {
    seed: 6354,
    hasKnownQuota: true,
    file: fileWith(1, { count: 4 }),
    steps: [
      step("action", "update", 726),
      step("edit", "resize a pool's machines", 994),
      { ...during("cut a run off from Storage, and start another", 973, "delete machine", 1), skip: 2 },
      step("action", "update", 631),
    ],
  },
  "a restore into a cluster that was never built is stopped, and run again": {
    seed: 7206,
    hasKnownQuota: true,
    file: fileWith(3, { count: 3 }),
    steps: [
      { ...during("cut a run off from Storage, and start another", 581, "ran", 16), skip: 2 },
      step("action", "update", 560),
      step("action", "snapshot", 483),
      during("kill the engine", 865, "", 0),
      step("action", "update", 206),
      step("action", "update", 904),
      step("remedy", "follow", 964),
      during("power off the newest control plane node", 189, "ran snapshot", 1),
      step("action", "restore", 560),
    ],
  },
  "a lone replica is still starting at the preview, and its pool has no surge": {
    seed: 7513,
    hasKnownQuota: true,
    file: fileWith(3, { count: 1, ...NO_SURGE }),
    steps: [
      step("action", "update", 214),
      step("edit", "resize the control plane's machines", 887),
      during("block drains", 1003, "evict", 0),
      step("action", "update", 216),
      step("edit", "change the version", 810),
      step("action", "update", 466),
      step("edit", "resize the control plane's machines", 596),
      step("action", "update", 670),
    ],
  },
  "Azure does not yet list the only worker, and the pool has no surge": {
    seed: 2524,
    hasKnownQuota: true,
    file: fileWith(1, { count: 1, ...NO_SURGE }),
    steps: [
      step("action", "update", 744),
      step("action", "snapshot", 308),
      step("edit", "resize a pool's machines", 297),
      step("action", "update", 485),
      step("edit", "resize a pool's machines", 106),
      step("fault", "lag the lists", 251),
      step("action", "cancel and update", 929),
    ],
  },
  "the one control plane node of an unfinished restore is powered off": {
    seed: 221,
    hasKnownQuota: true,
    file: fileWith(3, { minCount: 1, maxCount: 5, ...NO_SURGE }),
    steps: [
      step("action", "update", 858),
      step("edit", "change the version", 653),
      step("action", "update", 276),
      during("fail boots", 389, "ran snapshot", 1),
      step("action", "restore", 128),
      step("fault", "power off a control plane node", 105),
    ],
  },
  "a restore takes the lock while an update builds its VMs": {
    seed: 1374,
    hasKnownQuota: true,
    file: fileWith(3, { count: 1, ...NO_SURGE }),
    steps: [
      step("action", "update", 43),
      step("action", "snapshot", 2),
      step("action", "update", 183),
      step("action", "roll back", 819),
      step("action", "roll back", 134),
      step("action", "replace", 466),
      step("edit", "change the control plane's count", 959),
      { ...step("meanwhile", "restore", 500), after: "", skip: 1, calls: 0 },
      step("action", "update", 253),
    ],
  },
  "the only control plane node loses its Node before a minor upgrade": {
    seed: 1709,
    file: fileWith(1, { count: 1 }),
    steps: [
      step("action", "update", 979),
      step("edit", "change the version", 948),
      step("fault", "delete a Node", 772),
    ],
  },
  "the reply to an eviction is lost, and the update fails": {
    seed: 306,
    file: fileWith(3, { count: 1 }),
    steps: [
      step("action", "update", 969),
      step("edit", "resize the control plane's machines", 291),
      during("lose a reply", 351, "mark", 0),
      step("action", "update", 807),
    ],
  },
  "new workers fall silent while an outage of Storage holds up the guard's reading": {
    seed: 2590,
    file: fileWith(1, { minCount: 1, maxCount: 5 }),
    steps: [
      step("action", "update", 720),
      step("edit", "resize a pool's machines", 522),
      during("stop the kubelets of a pool", 1, "mark apps", 7),
      during("take Storage down", 769, "evict", 0),
      step("action", "update", 775),
    ],
  },
  "a control plane node is deleted just after another's API server was stopped": {
    seed: 2089,
    file: fileWith(3, { count: 1 }),
    steps: [
      step("edit", "change the control plane's count", 33),
      step("edit", "change the control plane's count", 102),
      step("action", "update", 552),
      step("edit", "undo", 667),
      during("delete a machine", 584, "ran", 1),
      step("action", "update", 560),
    ],
  },
  "the first run after the identity was made again is a restore, which is then cancelled": {
    seed: 4037,
    file: fileWith(1, { count: 2 }),
    steps: [
      step("action", "update", 172),
      step("action", "snapshot", 496),
      step("fault", "delete the identity", 362),
      step("fault", "fail a script", 255),
      step("action", "update", 544),
      step("remedy", "follow", 158),
      step("action", "restore", 527),
    ],
  },
};

for (const [what, history] of Object.entries(HISTORIES))
  test(`no promise is broken when ${what}`, async () => assert.equal(await new Simulation(history).run(), undefined));
