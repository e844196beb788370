// Runs one history: first its steps, under faults, and then with the faults lifted until the stack file is reached.
import { MINUTE, SECOND } from "../../model/util/time";
import { NOW } from "../support/model";
import { Checker } from "./checker";
import { describeStep } from "./draw";
import { ModelStack } from "./engine";
import { FAULTS, HURT_PODS } from "./faults";
import { faultOfJournal } from "./journal-checker";
import { ACTIONS, EDITS, Operator } from "./operator";
import { Random } from "./random";
import { follow, followRemedies } from "./remedies";
import { awaitWindow, TIMER_ACTIONS, TIMER_EDITS } from "./timer";
import { World } from "./world";

const LONGEST_STEP = 12 * 60 * MINUTE;
/** Reaching the stack file may take many windows, which are half a day apart. */
const LONGEST_TIMER_STEP = 8 * 24 * 60 * MINUTE;

export class Simulation {
  trace = [];
  /** The faults that wait for their moment in the next action. */
  armed = [];
  last;

  /** `stackOf` gives the stack, whose engine is the model unless it says otherwise. */
  constructor(
    readonly history,
    stackOf = (world) => new ModelStack(world),
  ) {
    const world = (this.world = new World(new Random(`world ${history.seed}`), { call: 20, nodeGrace: 40 * SECOND }));
    world.hasKnownQuota = history.hasKnownQuota;
    this.checker = new Checker(world);
    this.stack = Object.assign(stackOf(world), { file: history.file });
    this.operator = new Operator(world, this.stack, this.checker, (line) => this.note(line));
    if (!history.isCalm) world.faults.bootTimeOf = () => (10 + world.random.below(20)) * SECOND;
    // Some deletions outlast the next join, or overtake an earlier one.
    const ofDeletions = new Random(`deletions ${history.seed}`);
    if (history.hasKnownQuota) world.faults.deletionTimeOf = () => ofDeletions.pick([2, 5, 5, 30]) * SECOND;
    // The real engine takes real time to give its state, and its port is not in the world.
    this.onlooker = this.stack instanceof ModelStack ? new Random(`onlooker ${history.seed}`) : undefined;
    if (!this.onlooker) world.claims = undefined;
    world.observers.push((line) => this.onChange(line));
    world.onCall = (_, name) => name === "lock" || this.onCall();
  }

  note(line) {
    this.trace.push(`${((this.world.clock.now() - NOW) / SECOND).toFixed(2).padStart(9)}  ${line}`);
  }

  maybeLookOn(percent) {
    const { onlooker, operator, world } = this;
    if (onlooker?.chance(percent))
      world.clock.after(onlooker.pick([0, 1, 5, 20, 45]) * SECOND, () => void operator.lookOn(onlooker));
  }

  onChange(line) {
    this.maybeLookOn(2);
    this.note(`    ${line}`);
    // A pod that tolerates the control plane's taint makes that node's drain take time.
    const [, master] = /^ran kubeadm (.+)/.exec(line) ?? [];
    if (this.world.nodes.has(master))
      this.world.addPod(master, { name: "report", controller: { kind: "Job", name: "report" }, tokenLifetime: 0 });
    for (const step of this.armed) if (step.skip >= 0 && line.startsWith(step.after)) step.skip--;
    // With no calls to wait for, it strikes once the change has taken effect, and before its reply arrives.
    const isDue = ({ skip, calls }) => skip < 0 && calls === 0;
    if (this.armed.some(isDue)) this.world.clock.after(0, () => this.strike(isDue));
  }

  onCall() {
    if (this.armed.length > 0) this.strike((step) => step.skip < 0 && step.calls-- <= 0);
  }

  strike(isDue) {
    const due = this.armed.filter(isDue);
    this.armed = this.armed.filter((step) => !due.includes(step));
    for (const { kind, what, n } of due) {
      if (kind === "meanwhile") this.operator.meanwhile(what, n);
      else this.fault(what, n);
      this.checker.disturbedAt =
        kind === "meanwhile" && what !== "replace" ? this.checker.disturbedAt : this.world.clock.now();
    }
  }

  fault(what, n) {
    this.note(`strikes: ${what}`);
    this.checker.disturbedAt = this.world.clock.now();
    if (HURT_PODS.test(what)) this.checker.applications.hurt();
    FAULTS[what](this.operator, n);
    this.maybeLookOn(25);
  }

  async take(step) {
    const { kind, what, n } = step;
    const { operator } = this;
    this.note(describeStep(step));
    if (kind === "edit") (EDITS[what] ?? TIMER_EDITS[what])(operator, n);
    if (kind === "fault") this.fault(what, n);
    if (kind === "fault" && this.history.isCalm) await this.world.clock.sleep(10 * MINUTE);
    if (kind === "during" || kind === "meanwhile") this.armed.push({ ...step });
    if (kind === "remedy" && this.last?.succeeded === false) this.last = await follow(operator, this.last.output);
    if (kind !== "action") return;
    this.last = await (ACTIONS[what] ?? TIMER_ACTIONS[what])(operator, n);
    this.maybeLookOn(this.last?.succeeded === false ? 40 : 10);
    this.armed = [];
    while (operator.background.length > 0) await operator.background.pop();
    await this.world.clock.sleep(this.history.isCalm ? 10 * MINUTE : SECOND);
  }

  async heal() {
    const { world, checker, operator } = this;
    this.armed = [];
    while (operator.background.length > 0) await operator.background.pop();
    this.fault("lift the faults");
    await world.clock.sleep(5 * MINUTE);
    const upgrade = async () => {
      if (this.stack.file.maintenanceWindows) await awaitWindow(world);
      return operator.upgrade(0, { retry: true });
    };
    const error = await followRemedies(operator, this.history.hasTimer ? upgrade : undefined);
    this.isBeyondRepair = error !== undefined && checker.isBeyondRepair();
    if (error && !this.isBeyondRepair) checker.fail("run it again", `following the remedies ends in:\n${error}`);
    if (error) return;
    const fault = faultOfJournal(world);
    if (fault) checker.fail("the journal", fault);
    const [changes, runs] = [world.log.length, world.journal.size];
    const again = await operator.up();
    if (!again.succeeded || world.log.length > changes || world.journal.size > runs)
      checker.fail("run it again", "an update with nothing to do was not empty");
    if (!this.history.destroys) return;
    const { succeeded } = await operator.start(0, { isDestroy: true }, (run) => this.stack.destroy(run));
    if (!succeeded || world.machines().length + world.scaleSets.size + world.nics.size > 0)
      checker.fail("destroy", "it left machines");
  }

  /** Returns the first promise that was broken, if one was. */
  async run() {
    const { world, checker } = this;
    for (const work of [...this.history.steps.map((step) => () => this.take(step)), () => this.heal()]) {
      const stuck = await world.clock
        .finish(work(), this.history.hasTimer ? LONGEST_TIMER_STEP : LONGEST_STEP)
        .catch((thrown) => checker.fail("crash", thrown.stack));
      if (stuck) checker.fail("run it again", `a step never ends: ${stuck}`);
      if (checker.violations.length > 0) break;
    }
    for (const process of world.processes) process.isDead = true;
    world.clock.timers = [];
    return checker.violations[0];
  }
}
