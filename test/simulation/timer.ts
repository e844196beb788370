// What is done to a cluster that a timer upgrades: several minor versions at once, emulation, windows and repairs.
import { upgrade } from "../../cli/upgrade";
import { KEY_KINDS } from "../../model/spec/key-rotation";
import { MINUTE } from "../../model/util/time";

const nth = (items, n) => items[n % items.length];
export const VERSIONS = ["1.32.13", "1.33.13", "1.34.12", "1.35.9", "1.36.6", "1.37.2"];
const [HALF_A_DAY, LENGTH] = [12 * 60 * MINUTE, 30 * MINUTE];
export const WINDOWS = Object.fromEntries(
  ["06:00", "18:00"].map((startTime) => [`at${parseInt(startTime)}`, { startTime, durationInHours: 0.5 }]),
);

const later = (version, minors) => VERSIONS[Math.min(VERSIONS.indexOf(version) + minors, VERSIONS.length - 1)];

/** Sleeps until the next window has this long left. */
export function awaitWindow({ clock }, left = LENGTH) {
  const moment = 6 * 60 * MINUTE + LENGTH - left;
  return clock.sleep(HALF_A_DAY - ((clock.now() - moment) % HALF_A_DAY));
}

export const TIMER_EDITS = {
  "bump several minor versions": (operator, n) =>
    operator.edit((file) => {
      Object.assign(file, { kubernetesVersion: later(file.kubernetesVersion, 1 + (n % 5)), upgradePath: VERSIONS });
      delete file.emulatedVersion;
    }),
  "bump with emulation": (operator, n) =>
    operator.edit((file) => {
      const kubernetesVersion = later(file.kubernetesVersion, nth([1, 1, 2], n));
      Object.assign(file, { kubernetesVersion, emulatedVersion: later(kubernetesVersion, -1), upgradePath: VERSIONS });
    }),
  "end the emulation": (operator) => operator.setVersion(operator.stack.file.kubernetesVersion),
  "go back from the emulation": (operator) =>
    operator.setVersion(operator.stack.file.emulatedVersion ?? operator.stack.file.kubernetesVersion),
  "add or remove the windows": (operator) =>
    operator.edit((file) =>
      file.maintenanceWindows ? delete file.maintenanceWindows : (file.maintenanceWindows = WINDOWS),
    ),
  // A text may come again, or be taken away.
  "rotate some keys": (operator, n) =>
    operator.edit((file) => {
      const kinds = KEY_KINDS.filter((_, index) => ((1 + (n % 15)) >> index) & 1);
      const text = nth(["a", "b", "c", "d", "e", "f", "g", undefined], n >> 4);
      const texts = Object.entries({ ...file.keyRotation, ...Object.fromEntries(kinds.map((kind) => [kind, text])) });
      file.keyRotation = Object.fromEntries(texts.filter(([, own]) => own));
    }),
  "roll back on failure": (operator) => operator.edit((file) => (file.upgradeSettings.onFailure = "rollBack")),
};

export function loseStateAndAdopt(operator, n = 0) {
  const { runs, world } = operator;
  // The keys would be lost with the last node that has them.
  if (runs.size > 0 || !world.record?.founded || ![...world.vms.values()].some(({ files }) => files)) return undefined;
  operator.stack.lose();
  // Another state is never used again, as the command says.
  operator.states = [];
  return operator.adopt(n);
}

export const TIMER_ACTIONS = {
  upgrade: (operator, n) => operator.upgrade(n),
  "upgrade and retry": (operator, n) => operator.upgrade(n, { retry: true }),
  "upgrade by one stage": (operator, n) =>
    operator.baton(n, (terminal) => upgrade(terminal, { yes: true, oneStage: true })),
  "lose the state and adopt": loseStateAndAdopt,
  repair: (operator, n) => operator.repair(n),
  // A step is taken to last 7 or 10 minutes until one has been measured, and then about one.
  "wait for a window": ({ world }, n) => awaitWindow(world, nth([30, 30, 11.5, 10.3, 8, 7.4, 3, 1.5], n) * MINUTE),
};

/** A repair while an edit waits, and then two stages to an emulated version, which is undone. */
export const TIMER_HISTORY = {
  seed: 1,
  isCalm: true,
  hasTimer: true,
  file: {
    kubernetesVersion: "1.35.9",
    controlPlane: { count: 1, vmSize: "Standard_D4ds_v5" },
    nodePools: { apps: { vmSize: "Standard_D4ds_v5", count: 1 } },
    addons: [],
  },
  steps: [
    ["action", "upgrade", 0],
    ["edit", "bump with emulation", 2],
    ["edit", "add an addon", 0],
    ["action", "replace", 0],
    ["action", "repair", 0],
    ["action", "upgrade", 0],
    ["edit", "go back from the emulation", 0],
  ].map(([kind, what, n]) => ({ kind, what, n })),
};
