// A model of the Pulumi engine and of the program around the order in `model/update/order.ts`.
import { findingsIn, makeReport } from "../../model/report";
import { outlineOf } from "../../model/report/outline";
import { asReviewed, planToStore } from "../../model/rules/review";
import { addonImagesOf } from "../../model/spec/built-in-addons";
import { shapeOf } from "../../model/spec/cluster-spec";
import { generationName, poolOfSlot, poolSlot } from "../../model/spec/names";
import { revisionsOf } from "../../model/spec/revision";
import { clustersIn, inStateOf } from "../../model/stored/stack-state";
import { changeOf, intentOf } from "../../model/update/machine-changes";
import { NODE_ADDONS_STEP, orderOf } from "../../model/update/order";
import { describeRefusal } from "../../model/util/finding";
import { SECOND } from "../../model/util/time";
import { aSpec, KEYS } from "../support/model";
import { NEVER } from "./clock";
import { podsBehind } from "./controllers";
import { Process } from "./process";
import { applyAddon, createMachine, runHookIn, templateOf } from "./providers";
import { exported } from "./stack-state";
import { API_ADDRESS, CLOUD, TARGET } from "./world";

class Stopped extends Error {}

const ADDON = "addon ";

/** A stack: its state, its lock, and its file. */
export class ModelStack {
  state = { steps: {}, pending: [] };
  lock;
  /** The stack file's keys, and the names of the user's addons. */
  file;

  constructor(readonly world) {
    world.enginePorts = new Set();
  }

  /** Undefined before there is a cluster in it. */
  copyOfState() {
    return this.state.steps.teardown && this.state;
  }

  import(state) {
    if (!this.lock) this.state = state;
  }

  lose() {
    [this.state, this.lock] = [{ steps: {}, pending: [] }, undefined];
  }

  export() {
    return exported(this.state);
  }

  cancel() {
    this.lock = undefined;
  }

  clearPending() {
    this.state = { ...this.state, pending: [] };
  }

  /** The real engine writes its whole state after each step, whatever was there. */
  operate(run, work) {
    if (this.lock) return Promise.resolve({ error: "the stack is currently locked. Run baton recover" });
    const engine = new Engine(this, run);
    this.lock = run.engine = engine;
    const ended = work(engine).then(
      () => ({}),
      (thrown) => (thrown instanceof Stopped ? { error: thrown.message } : Promise.reject(thrown)),
    );
    return Promise.race([ended, engine.process.killed]).finally(() => {
      if (!engine.process.isDead && this.lock === engine) this.lock = undefined;
      engine.process.kill();
      this.world.enginePorts.delete(engine.port);
    });
  }

  up(run, variables = {}) {
    return this.operate(run, (engine) => engine.up(variables));
  }

  refresh(run) {
    return this.operate(run, async (engine) => engine.refresh());
  }

  destroy(run) {
    return this.operate(run, (engine) => engine.destroy());
  }
}

class Engine {
  errors = [];

  constructor(
    readonly stack,
    readonly run,
  ) {
    this.world = stack.world;
    this.state = structuredClone(stack.state);
    this.process = new Process(this.world, run);
    this.port = 1024 + this.world.random.below(60_000);
    this.world.enginePorts.add(this.port);
  }

  async wait(seconds) {
    await this.world.clock.sleep(seconds * SECOND, undefined, this.process);
  }

  save(name, stored) {
    if (stored) this.state.steps[name] = stored;
    else Reflect.deleteProperty(this.state.steps, name);
    this.stack.state = { steps: { ...this.state.steps }, pending: [...this.state.pending] };
  }

  /** The provider adds the `unstored` variables. */
  async hook(step, variables = {}, unstored = {}) {
    const environment = { BATON_TARGET: JSON.stringify(TARGET), ...variables };
    const { pki, keyring = pki } = this.state.steps;
    const input = WITH_KEYS.includes(step) ? JSON.parse(keyring.stdout) : undefined;
    const outcome = await runHookIn(this.world, this.run, step, { ...environment, ...unstored }, input);
    if (this.process.isDead) await NEVER();
    if (outcome.error) throw new Stopped(outcome.error);
    return { environment, stdout: outcome.result };
  }

  async up(variables) {
    const { world, run } = this;
    const { addons, ...keys } = this.stack.file;
    // A repair goes by the last update, and so does whoever judges it.
    if (!run.isRepair) run.file = this.stack.file;
    const [cluster] = clustersIn(exported(this.state));
    const restore = JSON.parse(variables.BATON_RESTORE ?? "null")?.snapshot;
    const { purpose, shape, scalesOut } = JSON.parse(variables.BATON_STAGE ?? "{}");
    const intent = {
      ...intentOf(aSpec(keys), {}, world.random.id()),
      inState: inStateOf(cluster),
      restore,
      purpose,
      scalesOut,
    };
    await this.keys(intent, variables);
    const result = JSON.parse((await this.hook("observe", { BATON_INTENT: JSON.stringify(intent) })).stdout);
    if (result.state === "error") throw new Stopped(result.message);
    const change = asReviewed(changeOf(intent, result.observation), result.review);
    const report = makeReport(change, result.review, [], world.clock.now());
    run.reports?.push(report);
    if (report.isRefused) throw new Stopped(describeRefusal(findingsIn(report)));
    const plan = planToStore(change, result.review, {
      madeAt: world.clock.now(),
      enginePort: this.port,
      outline: outlineOf(change),
    });

    // A repair's targets are the hooks and the machines.
    this.isTargeted = purpose === "repair";
    if (!this.isTargeted) await this.foundation();
    const order = orderOf(shape ?? shapeOf(intent.spec), plan.sideBySide !== undefined);
    this.pools = (shape ?? shapeOf(intent.spec)).pools;
    const finished = new Map();
    // After a failure the engine starts no more steps, and waits for those that are running.
    for (const step of order) {
      const turn = Promise.all(step.after.map((name) => finished.get(name)));
      finished.set(
        step.name,
        turn.then(() => this.errors.length === 0 && this.step(step, plan, addons)).catch((thrown) => this.fail(thrown)),
      );
    }
    await Promise.all(finished.values());
    if (this.errors.length > 0) throw new Stopped(this.errors.join("\n"));
    if (!plan.restore) await this.hook("verify", { BATON_PLAN: JSON.stringify(plan) }, variables);
    // The engine deletes last, and only after a success. Machines are retained.
    for (const name of Object.keys(this.state.steps))
      if (/^(master|pool)-/.test(name) && !finished.has(name) && !this.isTargeted) this.save(name, undefined);
  }

  fail(thrown) {
    if (!(thrown instanceof Stopped)) throw thrown;
    this.errors.push(thrown.message);
  }

  async keys({ spec, purpose }, variables) {
    const { steps } = this.state;
    if (!steps.pki) {
      const isNew = purpose !== "adopt" && !this.world.record?.founded;
      this.save(
        "pki",
        isNew ? { environment: {}, stdout: JSON.stringify(KEYS) } : await this.hook("pki", {}, variables),
      );
    }
    const rotation = JSON.stringify(spec.keyRotation ?? {});
    if (steps.keyring?.environment.BATON_KEY_ROTATION !== rotation)
      this.save("keyring", await this.hook("keyring", { BATON_KEY_ROTATION: rotation }));
  }

  async foundation() {
    const { steps } = this.state;
    if (!steps.identity) this.save("identity", { clientId: (this.world.clientId ??= this.world.random.id()) });
    if (!steps.teardown) this.save("teardown", await this.hook("claim", { BATON_API_ADDRESS: API_ADDRESS }));
  }

  async step({ name, does, slot, triggers: named }, plan, addons) {
    if (does === "addons") return this.isTargeted ? undefined : this.addons(name, plan, addons);
    const slots = does === "rollout" ? this.pools.map(poolSlot) : [slot].filter(Boolean);
    const machine = slots.map((each) => generationName(each, this.state.steps[`${each}-generation`]?.stdout)).join();
    if (does === "machine") return this.machine(slot, machine, plan);
    const values = { plan: plan.id, revision: revisionsOf(plan.spec)[slot], ticket: plan.tickets[slot], machine };
    const triggers = named.map((trigger) => values[trigger]);
    if (triggers.join() === this.state.steps[name]?.triggers.join()) return undefined;
    const variables = {
      BATON_PLAN_ID: plan.id,
      ...(["install", "handover", "retire"].includes(does) && {
        BATON_CLOUD: JSON.stringify({ ...CLOUD, identityClientId: this.state.steps.identity.clientId }),
      }),
      ...(slot && { BATON_SLOT: slot }),
      BATON_MACHINE: machine,
      ...(does === "preflight" && { BATON_PLAN: JSON.stringify(plan) }),
    };
    // A Command whose create fails is not stored, and the one that it was to replace stays.
    return this.save(name, { triggers, ...(await this.pending(name, () => this.hook(does, variables))) });
  }

  async pending(name, work) {
    this.state.pending.push(name);
    this.save("identity", this.state.steps.identity);
    await this.wait(0.5);
    try {
      return await work();
    } finally {
      this.state.pending.splice(this.state.pending.lastIndexOf(name), 1);
      this.save("identity", this.state.steps.identity);
    }
  }

  async machine(slot, name, plan) {
    const { world } = this;
    const template = templateOf(plan.spec, slot);
    for (const type of poolOfSlot(slot) ? ["scaleSets"] : ["nics", "vms"]) {
      const parts = this.state.steps[slot]?.parts;
      if (parts?.[type] === name) continue;
      const adopts = plan.machines?.[slot] !== undefined;
      if (world[type].has(name) !== adopts)
        throw new Stopped(
          adopts ? `resource '${name}' does not exist` : `cannot create already existing resource '${name}'`,
        );
      const error = adopts ? undefined : await this.pending(slot, () => this.create(type, name, slot, template));
      // A resource that was made is stored, even if it failed.
      if (world[type].has(name)) this.save(slot, { parts: { ...parts, [type]: name } });
      if (error) throw new Stopped(error);
    }
  }

  async create(type, name, slot, template) {
    const error = await createMachine(this.world, this.process, type, name, slot, template);
    return this.process.isDead ? NEVER() : error;
  }

  async addons(stage, plan, declared) {
    const { world } = this;
    const { coredns, ...ofNodes } = addonImagesOf(plan.spec);
    const own = Object.fromEntries(declared.map((name) => [name, "the user's"]));
    const changed = Object.entries(stage === NODE_ADDONS_STEP ? ofNodes : { coredns, ...own }).filter(
      ([name, image]) => this.state.steps[ADDON + name]?.image !== image,
    );
    if (changed.length === 0) return;
    await this.wait(5);
    if (!world.isServing()) throw new Stopped("configured Kubernetes cluster is unreachable");
    for (const [name, image] of changed) await applyAddon(world, this.process, name, image);
    await this.wait(20);
    const stuck = changed.find(([name]) => podsBehind(world, name) > 0);
    for (const [name, image] of changed) this.save(ADDON + name, { image: stuck ? "awaited" : image });
    if (stuck) throw new Stopped(`${stuck[0]} failed to fully initialize or become live`);
  }

  refresh() {
    const { world } = this;
    if (this.state.steps.identity) this.save("identity", world.clientId && { clientId: world.clientId });
    for (const [name, { parts }] of Object.entries(this.state.steps))
      if (parts)
        this.save(name, {
          parts: Object.fromEntries(Object.entries(parts).filter(([type, each]) => world[type].has(each))),
        });
    if (!world.isServing()) throw new Stopped("configured Kubernetes cluster is unreachable");
    for (const name of Object.keys(this.state.steps).filter((each) => each.startsWith(ADDON))) {
      const image = world.addons[name.slice(ADDON.length)];
      this.save(name, image && { image });
    }
  }

  async destroy() {
    const { teardown } = this.state.steps;
    if (teardown) await this.hook("teardown", { PULUMI_COMMAND_STDOUT: teardown.stdout });
  }
}

const WITH_KEYS = [
  "keyring",
  "observe",
  "preflight",
  "install",
  "handover",
  "retire",
  "gate",
  "rollout",
  "settle",
  "verify",
];
