// What an operator types. Each action gives its exit status and all that it printed.
import { adopt } from "../../cli/adopt";
import { pause } from "../../cli/pause";
import { recover } from "../../cli/recover";
import { repair } from "../../cli/repair";
import { replace } from "../../cli/marks";
import { cancelRestore, restore } from "../../cli/restore";
import { rollback } from "../../cli/rollback";
import { snapshot } from "../../cli/snapshot";
import { status } from "../../cli/status";
import { upgrade } from "../../cli/upgrade";
import { asFailure, describeFailure } from "../../hooks/support/failure";
import { MINUTE } from "../../model/util/time";
import { APPLICATIONS, deploy } from "./applications";
import { NEVER } from "./clock";
import { Process } from "./process";
import { TIMER_ACTIONS } from "./timer";

const nth = (items, n) => items[n % items.length];
const SIZES = ["Standard_D4ds_v5", "Standard_D8ds_v5", "Standard_D2ds_v5"];
const VERSIONS = ["1.35.8", "1.35.9", "1.36.5", "1.36.6", "1.37.2"];
const other = (items, now, n) =>
  nth(
    items.filter((item) => item !== now),
    n,
  );

export class Operator {
  /** The updates and commands that are running. */
  runs = new Set();
  background = [];
  files = [];
  states = [];

  constructor(
    readonly world,
    readonly stack,
    readonly checker,
    readonly trace,
  ) {}

  edit(change) {
    this.files.push(this.stack.file);
    this.stack.file = structuredClone(this.stack.file);
    change(this.stack.file);
  }

  setVersion(kubernetesVersion) {
    this.edit((file) => {
      file.kubernetesVersion = kubernetesVersion;
      delete file.emulatedVersion;
    });
  }

  /** Gives its exit status too. */
  async upgrade(n = 0, options = {}) {
    const [{ checker, stack }, startedAt] = [this, this.world.clock.now()];
    const { file } = stack;
    let status;
    const command = async (terminal) => (status = await upgrade(terminal, { yes: true, ...options })) === 0;
    const outcome = await this.baton(n, command);
    if (status === 0 && file === stack.file) checker.succeeded({ file, startedAt });
    if (status === 3 && !outcome.output.includes("paused")) checker.timer.waits(file, startedAt);
    return { ...outcome, status };
  }

  /** It may change as little as a repair, apart from the addons. */
  adopt(n = 0) {
    return this.baton(n, (terminal) => adopt(terminal, { yes: true }), { isAdoption: true });
  }

  async repair(n = 0) {
    const check = this.checker.timer.beforeRepair();
    const outcome = await this.baton(n, (terminal) => repair(terminal, {}), { isRepair: true });
    if (this.runs.size === 0) check(outcome);
    return outcome;
  }

  async start(n, purpose, work) {
    const { world } = this;
    const host = n % 4 === 3 ? "pipeline" : "laptop";
    const run = { host, processes: new Set(), startedAt: world.clock.now(), output: [], ...purpose };
    this.runs.add(run);
    const { error } = await work(run);
    this.runs.delete(run);
    // A hook may outlive its engine, and can still be killed.
    if (run.processes.size > 0) this.runs.add(run);
    const output = [...run.output, error].filter(Boolean).join("\n");
    this.trace(error ? `  failed: ${output}` : `  succeeded ${output}`);
    return { succeeded: !error, output };
  }

  up(n = 0) {
    return this.start(n, {}, (run) => this.update(run));
  }

  async update(run, variables = {}, flags = []) {
    const { checker, stack, world } = this;
    const [sound, startedAt] = [checker.soundMachines(stack.file), world.clock.now()];
    run.isRestoring = variables.BATON_RESTORE !== undefined;
    checker.applications[run.isRestoring ? "hurt" : "updateBegins"]();
    const outcome = await stack.up(run, variables, flags);
    if (run.isRestoring) checker.applications.hurt();
    if (!outcome.error) checker.claims.goesOn(run);
    if (world.record?.run?.stage === "settled") checker.claims.forget();
    run.takenForStopped = undefined;
    // A stage need not reach the file. The command that runs it is judged when it ends.
    if (!outcome.error && variables.BATON_STAGE) checker.applications.before = undefined;
    else if (!outcome.error && !run.isRestoring) checker.succeeded({ file: run.file, startedAt }, sound);
    if (!outcome.error && world.applications.size === 0)
      for (const [name, keys] of Object.entries(APPLICATIONS)) deploy(world, name, keys);
    this.states.push(...[await stack.copyOfState()].filter(Boolean));
    return outcome;
  }

  async refresh(run) {
    const outcome = await this.stack.refresh(run);
    if (!outcome.error) this.checker.isStateOld = false;
    return outcome;
  }

  /** Runs one of the product's commands, as a process of its own. */
  baton(n, command, purpose = {}) {
    const { stack, world } = this;
    return this.start(n, { ...purpose, file: this.lastAppliedFile() }, (run) => {
      const process = new Process(world, run);
      const succeeds = async (operation) => {
        const { error } = await operation;
        if (process.isDead) await NEVER();
        if (error) run.output.push(error);
        return !error;
      };
      const pulumi = {
        selectedStack: async () => "prod",
        exportState: async () => stack.export(),
        importState: async (state) => stack.clearPending(state),
        cancel: async () => stack.cancel(),
        up: (variables, flags) => succeeds(this.update(run, variables, flags)),
        withReports: async (_, variables) => ({
          reports: (run.reports = []),
          succeeded: await succeeds(this.update(run, variables)),
        }),
        refresh: () => succeeds(this.refresh(run)),
      };
      const terminal = {
        pulumi,
        print: (text) => run.output.push(text),
        write: (_, text) => run.output.push(String(text)),
        confirm: async () => undefined,
        connect: (target, subject) => process.connect(subject, target),
      };
      const outcome = command(terminal).then(
        (isFine) => (isFine ? {} : { error: "exit 1" }),
        (thrown) =>
          thrown instanceof TypeError
            ? Promise.reject(thrown)
            : { error: `error: ${describeFailure(asFailure(thrown))}` },
      );
      return process.exit(outcome);
    });
  }

  /** Runs `baton status` as someone whom no fault is aimed at, and who draws from `random`. So the history stays the same. */
  async lookOn(random) {
    const { world, stack, checker } = this;
    const run = { host: random.pick(["laptop", "pipeline"]), processes: new Set(), onlooker: random };
    const process = Object.assign(new Process(world, run), { moments: [] });
    const terminal = {
      pulumi: { exportState: async () => stack.export() },
      print: (text) => checker.claims.said(process, text),
      connect: (target, subject) => process.connect(subject, target),
    };
    const looking = status(terminal, {}).catch((thrown) => {
      if (thrown instanceof TypeError) checker.fail("crash", thrown.stack);
    });
    await process.exit(looking);
  }

  /** `baton rollback` goes on with the settings of the last update that began. */
  lastAppliedFile() {
    const pools = Object.entries(this.world.record?.run?.plan.spec.nodePools ?? {});
    return { ...this.stack.file, nodePools: Object.fromEntries(pools) };
  }

  restore(n, name) {
    return this.baton(n, (terminal) => restore(terminal, name, { yes: true }), { isRestore: true });
  }

  async cancelRestore(n) {
    const [restoring, was] = [[...this.runs].filter(({ isRestore }) => isRestore), this.world.record?.restore];
    const outcome = await this.baton(n, (terminal) => cancelRestore(terminal, {}));
    if (was && outcome.output.includes("is cancelled"))
      for (const run of restoring) run.cancelledAt = this.world.clock.now();
    return outcome;
  }

  /** Does something in a second terminal, while whatever is running goes on. */
  meanwhile(action, n, delay = 0) {
    const act = async () => {
      await this.world.clock.sleep(delay);
      this.trace(`meanwhile: ${action}`);
      await (ACTIONS[action] ?? TIMER_ACTIONS[action])(this, n);
    };
    this.background.push(act());
  }
}

const onPool = (change) => (operator, n) =>
  operator.edit(({ nodePools }) => change(nth(Object.values(nodePools), n), n >> 4));

export const EDITS = {
  "change the version": (operator, n) =>
    operator.edit((file) => {
      const at = VERSIONS.indexOf(file.kubernetesVersion);
      file.kubernetesVersion = VERSIONS[at + nth([1, 1, 1, 2, -1], n)] ?? VERSIONS.at(-2);
    }),
  "resize a pool's machines": onPool((pool, n) => (pool.vmSize = other(SIZES, pool.vmSize, n))),
  "resize the control plane's machines": (operator, n) =>
    operator.edit(({ controlPlane }) => (controlPlane.vmSize = other(SIZES.slice(0, 2), controlPlane.vmSize, n))),
  "change a pool's count": onPool(
    (pool, n) => (pool["count" in pool ? "count" : "minCount"] = other([0, 1, 2, 3, 4], pool.count, n)),
  ),
  "change the control plane's count": (operator, n) =>
    operator.edit(({ controlPlane }) => (controlPlane.count = other([1, 1, 3, 3, 5], controlPlane.count, n))),
  "add or remove a pool": (operator) =>
    operator.edit(({ nodePools }) =>
      nodePools.batch ? delete nodePools.batch : (nodePools.batch = { vmSize: SIZES[0], count: 1 }),
    ),
  "add an addon": (operator) => operator.edit((file) => file.addons.push(`shop${file.addons.length}`)),
  undo: ({ stack, files }) => (stack.file = files.pop() ?? stack.file),
};

export const ACTIONS = {
  update: (operator, n) => operator.up(n),
  "cancel and update"(operator, n) {
    operator.stack.cancel();
    return operator.up(n | 3);
  },
  refresh: (operator, n) => operator.start(n, {}, (run) => operator.refresh(run)),
  pause: (operator, n) => operator.baton(n, (terminal) => pause(terminal, {})),
  "clear the pause": (operator, n) => operator.baton(n, (terminal) => pause(terminal, { clear: true })),
  // It has no preview, and takes the applications as it finds them.
  "roll back"(operator, n) {
    const hurt = () => operator.checker.applications.hurt();
    hurt();
    return operator
      .baton(n, (terminal) => rollback(terminal, n % 5 === 4 ? "batch" : "apps", {}))
      .finally(() => {
        hurt();
        operator.checker.rollbackEndedAt = operator.world.clock.now();
      });
  },
  replace: (operator, n) =>
    operator.baton(n, (terminal) => replace(terminal, nth(operator.world.machines(), n >> 2)?.name ?? "none", {})),
  recover: (operator, n) => operator.baton(n, (terminal) => recover(terminal, {})),
  "force a recover": (operator, n) => operator.baton(n, (terminal) => recover(terminal, { force: true })),
  status: (operator, n) => operator.baton(n, (terminal) => status(terminal, {})),
  snapshot: (operator, n) => operator.baton(n, (terminal) => snapshot(terminal, {})),
  restore(operator, n) {
    const kept = nth([...operator.world.snapshots.values()].reverse().slice(0, 3), n >> 2)?.snapshot;
    if (kept && n % 7 > 0) operator.setVersion(kept.kubernetesVersion);
    return operator.restore(n, kept?.name ?? "none");
  },
  "cancel the restore": (operator, n) => operator.cancelRestore(n),
  "import an old state"({ stack, states, checker }, n) {
    checker.isStateOld ||= states.length > 0;
    return states.length > 0 && stack.import(nth(states, n));
  },
  wait: ({ world }, n) => world.clock.sleep(nth([1, 6, 25], n) * MINUTE),
};
