// Draws a history from a seed. Each seed has its own cluster and its own mix of faults, so that histories differ in
// character.
import { FAULTS } from "./faults";
import { ACTIONS, EDITS } from "./operator";
import { Random } from "./random";

const EDIT_WEIGHTS = {
  "change the version": 5,
  "resize a pool's machines": 5,
  "resize the control plane's machines": 3,
  undo: 5,
};
const ACTION_WEIGHTS = {
  update: 22,
  restore: 4,
  "roll back": 3,
  recover: 3,
  "clear the pause": 2,
  replace: 2,
  "import an old state": 2,
  wait: 2,
};
/** What a second terminal does while something runs. */
const MEANWHILE = [
  "pause",
  "cancel and update",
  "update",
  "recover",
  "force a recover",
  "roll back",
  "replace",
  "restore",
  "cancel the restore",
  "status",
];
/** A fault strikes some calls after the Nth change that starts so. */
export const MOMENTS = [
  "",
  "",
  "create",
  "capacity",
  "mark",
  "evict",
  "delete machine",
  "run stop",
  "remove member",
  "run kubeadm",
  "ran",
  "lead",
];
const RESTORE_MOMENTS = ["", "create", "run snapshot", "ran snapshot", "delete machine", "ran kubeadm"];

const MASTER_FAULTS = ["power off a control plane node", "power off the newest control plane node"];

export function drawHistory(seed) {
  const random = new Random(`history ${seed}`);
  const mixOf = (names, weights, percent) =>
    Object.fromEntries(
      names.map((name) => [name, name === "update" || random.chance(percent) ? (weights[name] ?? 1) : 0]),
    );
  const edits = { ...mixOf(Object.keys(EDITS), EDIT_WEIGHTS, 75), undo: 4 };
  const actions = mixOf(Object.keys(ACTIONS), ACTION_WEIGHTS, 65);
  const faults = { ...mixOf(Object.keys(FAULTS), {}, 30), "kill a hook": 1 + random.below(2) };
  const steps = [];
  const add = (kind, what, rest = {}) => steps.push({ kind, what, n: random.below(1024), ...rest });
  const arm = (moments) => {
    const when = {
      after: random.pick(moments),
      skip: random.pick([0, 0, 0, 1, 2, 4]),
      calls: random.pick([0, 0, 1, 2, 4, 8, 16, 40]),
    };
    if (random.chance(22))
      add("meanwhile", moments === MOMENTS || random.chance(50) ? random.pick(MEANWHILE) : "cancel the restore", when);
    else add("during", random.weighted(faults), when);
  };

  if (random.chance(10)) arm(MOMENTS);
  add("action", "update");
  if (random.chance(85)) add("action", "snapshot");
  for (const length = 24 + random.below(24); steps.length < length;) {
    const action = random.weighted(actions);
    if (action === "update" && random.chance(70)) add("edit", random.weighted(edits));
    if (action === "update" && random.chance(12)) {
      // Quorum is at stake only while a control plane node leaves, and most of all when their count falls.
      add("edit", random.pick(["change the control plane's count", "resize the control plane's machines"]));
      add("during", random.pick(MASTER_FAULTS), { after: "mark master", skip: 0, calls: random.below(4) });
    }
    if (action === "update" && random.chance(5)) {
      // An outage puts a pool at stake only while its workers leave.
      add("edit", "resize a pool's machines");
      const calls = random.below(8);
      if (calls % 2 === 0) add("during", "stop the kubelets of a pool", { after: "mark apps", skip: 0, calls });
      else add("during", "power off a worker", { after: "evict web", skip: 0, calls });
    }
    if (action === "update" && random.chance(6)) {
      // An application is at stake only between its eviction and its return, and most of all if a kill comes between.
      add("edit", "resize a pool's machines");
      add("fault", "make new nodes unfit for an application");
      if (random.chance(60))
        add("during", "kill a hook", {
          after: random.pick(["evict", "detach"]),
          skip: random.below(3),
          calls: random.pick([0, 8, 40]),
        });
      add("action", "update");
    }
    if (action === "restore" && random.chance(30)) {
      // The old data is at stake only between the snapshot's test and the deletion of the old nodes.
      const when = { after: "ran snapshot", skip: 0, calls: random.below(2) };
      if (random.chance(50)) add("during", "power off the newest control plane node", when);
      else add("meanwhile", "cancel the restore", { ...when, after: "run snapshot" });
    }
    if (random.chance(25)) add("fault", random.weighted(faults));
    if (["update", "restore", "roll back"].includes(action))
      for (let armed = random.pick([0, 1, 1, 1, 2]); armed > 0; armed--)
        arm(action === "restore" ? RESTORE_MOMENTS : MOMENTS);
    add("action", action);
    if (random.chance(25)) add("fault", "lift the faults");
    if (random.chance(30)) add("remedy", "follow");
  }
  return { seed, file: drawFile(random), steps, destroys: random.chance(10), hasKnownQuota: random.chance(70) };
}

const CALM_ACTIONS = { update: 10, "roll back": 2, replace: 1, restore: 1, "import an old state": 3, refresh: 1 };
const CALM_FAULTS = [
  "block drains",
  "block drains",
  "fail a script",
  "fail boots",
  "crash a DaemonSet",
  "make new nodes unfit for an application",
  "power off a worker",
  "delete a machine",
  "delete the cluster state blob",
  "delete the identity",
];
const CALM_MOMENTS = ["create", "capacity", "run kubeadm", "run stop", "remove member", "delete machine", "delete set"];

/**
 * A history whose course does not depend on how long the engine takes, so that two engines can be compared. Nothing
 * runs side by side, and the world comes to rest after each step.
 */
export function drawCalmHistory(seed) {
  const random = new Random(`calm history ${seed}`);
  const steps = [];
  const add = (kind, what, rest = {}) => steps.push({ kind, what, n: 4 * random.below(256), ...rest });
  add("action", "update");
  add("action", "snapshot");
  while (steps.length < 16) {
    const action = random.weighted(CALM_ACTIONS);
    const edits = action === "update" && random.chance(80);
    if (edits)
      add(
        "edit",
        random.weighted({
          ...Object.fromEntries(Object.keys(EDITS).map((name) => [name, 1])),
          ...EDIT_WEIGHTS,
          undo: 0,
        }),
      );
    if (random.chance(40)) add("fault", random.pick(CALM_FAULTS));
    else if (random.chance(50)) add("during", "kill a hook", { after: random.pick(CALM_MOMENTS), skip: 0, calls: 0 });
    add("action", action);
    if (random.chance(70)) add("fault", "lift the faults");
    if (edits && random.chance(50)) add("edit", "undo");
  }
  const file = drawFile(random);
  file.nodePools.apps.upgradeSettings = { maxSurge: 1 };
  return { seed, file: { ...file, poolOrder: ["apps"] }, steps, isCalm: true };
}

export function drawFile(random) {
  const size = random.chance(20) ? { minCount: 1, maxCount: 5 } : { count: random.pick([1, 2, 3, 4]) };
  const upgradeSettings = random.pick([
    { maxSurge: 1 },
    { maxSurge: 1 },
    { maxSurge: 2 },
    { maxSurge: 0, maxUnavailable: 1 },
  ]);
  return {
    kubernetesVersion: "1.35.8",
    controlPlane: { count: random.pick([1, 3]), vmSize: "Standard_D4ds_v5" },
    nodePools: { apps: { vmSize: "Standard_D4ds_v5", ...size, upgradeSettings } },
    upgradeSettings: {
      drainTimeoutInMinutes: 1.5,
      readyTimeoutInMinutes: 1,
      workloadTimeoutInMinutes: 1,
      ...(random.chance(25) && { healthCheckCommand: "./smoke.sh" }),
    },
    addons: [],
  };
}

export function describeStep({ kind, what, n, after, skip, calls }) {
  const when = after === undefined ? "" : `, ${calls} calls after change ${skip + 1}${after && ` of "${after}"`}`;
  return `${kind}: ${what} (${n})${when}`;
}
