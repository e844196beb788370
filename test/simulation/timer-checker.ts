// Judges what a timer's commands promise: maintenance windows, and repairs. Like the other checkers, it knows only the
// world and the stack file as typed.
import { MINUTE } from "../../model/util/time";

const DAY = 24 * 60 * MINUTE;
/** A control plane node whose turn has begun is built, and its generation takes a moment. */
const GRACE = 2 * MINUTE;

/** Only for daily windows in UTC. */
function isOpen({ maintenanceWindows }, time) {
  return Object.values(maintenanceWindows).some(({ startTime, durationInHours }) => {
    const sinceOpening = (time - Date.parse(`1970-01-01T${startTime}Z`)) % DAY;
    return sinceOpening < durationInHours * 60 * MINUTE + GRACE;
  });
}

export class TimerChecker {
  constructor(readonly checker) {
    this.world = checker.world;
    this.world.observers.push((line, actor) => this.before(line, actor?.run ?? {}, actor?.step));
  }

  /** Whether a machine gives no reason to replace it. */
  isSound(machine) {
    const { checker, world } = this;
    return checker.isHealthy(machine) && !world.record?.condemned.includes(machine.name);
  }

  before(line, run, step) {
    const { checker, world } = this;
    const { file } = run;
    const isShut = file?.maintenanceWindows && !isOpen(file, world.clock.now()) && !run.isRestoring;
    if (
      !(run.isRepair || run.isAdoption || isShut) ||
      !checker.wasEverBuilt ||
      checker.disturbedAt >= run.startedAt - MINUTE
    )
      return;
    const promise = run.isRepair || run.isAdoption ? "only repairs" : "only in a window";
    const [, slot] = /^create (master-\d)/.exec(line) ?? [];
    const working = [...world.vms.values()].find((vm) => vm.slot === slot && world.serves(vm.name) && this.isSound(vm));
    if (working) checker.fail(promise, `${line}, while ${working.name} worked`);
    if (run.isRepair && line.startsWith("addon ")) checker.fail(promise, line);

    const set = world.scaleSets.get(/^capacity (\S+)/.exec(line)?.[1]);
    // A rollback needs no window.
    if (!set || (!step && !run.isRepair) || world.record?.rolledBack?.[set.slot]) return;
    const workers = [...world.instances.values()].filter((each) => each.slot === set.slot);
    const { count, minCount = count } = file.nodePools[set.slot.replace("pool-", "")] ?? {};
    if (workers.length >= minCount && workers.every((worker) => this.isSound(worker)))
      checker.fail(promise, `${line}, while the pool had its ${workers.length} working machines`);
  }

  /** `baton upgrade` has exited 3 for a window. */
  waits(file, startedAt) {
    const { checker, world } = this;
    if (checker.disturbedAt >= startedAt - MINUTE) return;
    const fail = (text) => checker.fail("whole between windows", text);
    for (const node of world.nodes.values())
      if (node.hasDrainMarkers && !node.cordonedFor) fail(`${node.name} is still marked`);
    for (const [name, { count, minCount = count, maxCount }] of Object.entries(file.nodePools)) {
      const sets = [...world.scaleSets.values()].filter(({ slot }) => slot === `pool-${name}`);
      const size = sets.flatMap((set) => world.instancesOf(set.name)).length;
      if (size < minCount) fail(`pool ${name} has ${size} of ${minCount} machines`);
      const scaled = sets.filter(({ tags }) => tags["cluster-autoscaler-enabled"]).length;
      if (scaled !== (maxCount === undefined ? 0 : 1)) fail(`the autoscaler has ${scaled} scale sets of pool ${name}`);
    }
    if (world.members.length !== world.vms.size || world.vms.size !== file.controlPlane.count)
      fail(`etcd has ${world.members.length} members on ${world.vms.size} machines`);
  }

  /** Returns the check for when the repair has ended. */
  beforeRepair() {
    const { checker, world } = this;
    const kindsOf = () =>
      new Set(
        world
          .machines()
          .filter(({ version }) => version)
          .map(({ scaleSet, size, version }) => `${scaleSet ? "worker" : "control plane"} ${size} ${version}`),
      );
    const [startedAt, before, planned] = [world.clock.now(), kindsOf(), JSON.stringify(world.record?.run ?? {})];
    return ({ succeeded, output }) => {
      if (checker.disturbedAt >= startedAt || !succeeded || output.includes("Nothing was changed")) return;
      for (const kind of kindsOf())
        if (
          !before.has(kind) &&
          !kind
            .split(" ")
            .slice(-2)
            .every((word) => planned.includes(`"${word}"`))
        )
          checker.fail("only repairs", `it built a ${kind}, which no update had asked for`);
      const off = world.machines().find(({ stopped, slot }) => stopped && world.record.tickets[slot]);
      if (off?.scaleSet) checker.fail("only repairs", `it succeeded, and ${off.name} is still powered off`);
    };
  }
}
