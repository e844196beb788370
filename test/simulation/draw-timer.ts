// Draws the history of a cluster that a timer upgrades.
import { drawFile, MOMENTS } from "./draw";
import { Random } from "./random";
import { VERSIONS, WINDOWS } from "./timer";

const EDITS = {
  "bump several minor versions": 4,
  "bump with emulation": 3,
  "end the emulation": 2,
  "go back from the emulation": 1,
  "add or remove the windows": 0.5,
  "roll back on failure": 1,
  "resize a pool's machines": 4,
  "resize the control plane's machines": 1,
  "change a pool's count": 3,
  "add or remove a pool": 1.5,
  "add an addon": 1,
  undo: 3,
};
const ACTIONS = {
  upgrade: 20,
  "upgrade and retry": 2,
  repair: 6,
  update: 3,
  recover: 3,
  replace: 2,
  "roll back": 1,
  "clear the pause": 2,
  status: 1,
  restore: 0.5,
};
const FAULTS = {
  "kill a hook": 3,
  "kill everything": 2,
  "lose a reply": 1,
  "power off a worker": 4,
  "power off a control plane node": 1.5,
  "delete a machine": 1,
  "stop a kubelet": 1,
  "block drains": 1,
  "make new nodes unfit for an application": 2,
  "fail boots": 1,
  "fail a script": 1,
  "fail the health check": 1,
};

const KEY_EDITS = { ...EDITS, "rotate some keys": 25, undo: 6 };
const KEY_ACTIONS = {
  ...ACTIONS,
  "upgrade by one stage": 12,
  "lose the state and adopt": 3,
  "import an old state": 1.5,
  restore: 4,
  snapshot: 3,
};

export function drawTimerHistory(seed) {
  return draw(seed, "timer", EDITS, ACTIONS);
}

/** The same, with rotations and a lost state. */
export function drawKeysHistory(seed) {
  return draw(seed, "keys", KEY_EDITS, KEY_ACTIONS);
}

function draw(seed, name, edits, actions) {
  const random = new Random(`${name} history ${seed}`);
  const steps = [];
  const add = (kind, what, rest = {}) => steps.push({ kind, what, n: random.below(1024), ...rest });
  add("action", "update");
  add("action", "snapshot");
  for (const length = 20 + random.below(20); steps.length < length;) {
    const action = random.weighted(actions);
    const upgrades = /^up/.test(action);
    if (upgrades && random.chance(60)) add("edit", random.weighted(edits));
    if (upgrades && random.chance(55)) add("action", "wait for a window");
    if (random.chance(action === "repair" ? 80 : 15)) add("fault", random.weighted(FAULTS));
    if (action === "repair") add("action", "wait");
    const when = {
      after: random.pick(MOMENTS),
      skip: random.pick([0, 0, 1, 2, 4, 8]),
      calls: random.pick([0, 1, 4, 16]),
    };
    if (random.chance(30)) add("during", random.weighted(FAULTS), when);
    else if (random.chance(20)) add("meanwhile", random.pick(["repair", "repair", "pause", "upgrade"]), when);
    add("action", action);
    if (random.chance(40)) add("fault", "lift the faults");
  }
  const file = { ...drawFile(random), kubernetesVersion: random.pick(VERSIONS.slice(0, 3)) };
  if (random.chance(70)) file.maintenanceWindows = WINDOWS;
  if (random.chance(40)) file.upgradeSettings.onFailure = "rollBack";
  return { seed, file, steps, hasTimer: true, hasKnownQuota: random.chance(70) };
}
