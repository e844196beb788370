// The simulation's world for cases that are written by hand. It starts up to date with the given stack keys, and a test
// runs the hooks one by one.
import assert from "node:assert/strict";
import { observeAzure, observeCluster } from "../../hooks/common/observe";
import { safePointOf } from "../../hooks/common/safe-point";
import { replaceMaster } from "../../hooks/control-plane/replace-master";
import { controlPlaneReady } from "../../hooks/steps/control-plane-ready";
import { preflight } from "../../hooks/steps/preflight";
import { rollOut } from "../../hooks/steps/rollout";
import { addonImages } from "../../model/kubernetes/images";
import { generationName, poolOfSlot, poolSlot } from "../../model/spec/names";
import { machineKeptIn } from "../../model/stored/record";
import { makePlan } from "../../model/update/make-plan";
import { clusterKeysOf } from "../../model/stored/keyring";
import { anUpToDateCluster, aSpec, KEYS, LONG_AGO } from "../support/model";
import { Process } from "./process";
import { templateOf } from "./providers";
import { API_ADDRESS, CLOUD, World } from "./world";

export const OLD = { kubernetesVersion: "1.35.8" };
export const QUICK = {
  upgradeSettings: { drainTimeoutInMinutes: 1, readyTimeoutInMinutes: 1, workloadTimeoutInMinutes: 1 },
};

export class Case extends World {
  triggers = [];
  plans = 0;
  spec;
  context;

  constructor(keys = {}) {
    super();
    this.spec = aSpec(keys);
    const { record, masters, scaleSets, workers } = anUpToDateCluster(this.spec);
    this.record = { ...record, holder: { id: record.run.plan.id, description: "the first update", host: "laptop" } };
    this.clientId = "client";
    this.addons = addonImages(this.spec.controlPlane.kubernetesVersion);
    const { kubernetesVersion: version, etcdVersion } = this.spec.controlPlane;
    for (const { name, slot } of masters) {
      this.addVm(name, slot, { ...templateOf(this.spec, slot), version, etcdVersion }, LONG_AGO);
      this.startMaster(name);
    }
    for (const { name, slot, tags } of scaleSets) {
      this.addScaleSet(name, slot, templateOf(this.spec, slot), LONG_AGO);
      Object.assign(this.scaleSets.get(name).tags, tags);
    }
    for (const { scaleSet } of workers) this.startWorker(this.addInstance(scaleSet).name);
    this.observers.push((line) => {
      const index = this.triggers.findIndex(({ start }) => line.startsWith(start));
      return index >= 0 && this.triggers.splice(index, 1)[0].action();
    });
    this.context = {
      ...new Process(this).connect("test").connect(clusterKeysOf(KEYS, undefined), API_ADDRESS, 0),
      attachments: {},
    };
    this.follow(record.run.plan);
  }

  /** From now on the hooks run as part of this plan. */
  follow(plan) {
    const asker = { id: plan.id, purpose: plan.restore ? "restore" : "update", spec: plan.spec };
    Object.assign(this.context, { plan, asker, safePoint: safePointOf(this.context, plan.id, "obeyed") });
  }

  /** Begins an update to these stack keys: observes, plans, and runs preflight. */
  async begin(keys = {}, restore = undefined) {
    this.spec = aSpec(keys);
    const observation = await (restore ? observeAzure : observeCluster)(this.context, this.record);
    this.follow(makePlan({ spec: this.spec, nonce: `plan-${++this.plans}`, restore }, observation));
    await preflight(this.context);
    return this.context.plan;
  }

  /** As the engine does: a new machine only where the plan asks for one, then the slot's hook. */
  async fill(slot, generation = "ccccc") {
    if (poolOfSlot(slot)) await this.rollPools(generation, [slot]);
    else await replaceMaster(this.context, slot, this.build(slot, generation), CLOUD);
  }

  rollPools(generation = "ccccc", slots = Object.keys(this.spec.nodePools).map(poolSlot)) {
    return rollOut(
      this.context,
      slots.map((slot) => this.build(slot, generation)),
    );
  }

  build(slot, generation) {
    const existing = machineKeptIn(this.context.plan, this.record, slot);
    const name = existing ?? generationName(slot, generation);
    if (!existing) this[poolOfSlot(slot) ? "addScaleSet" : "addVm"](name, slot, templateOf(this.spec, slot));
    return name;
  }

  /** Everything that comes before the pools. */
  async upToPools(keys = {}) {
    const { tickets, replacements } = await this.begin(keys);
    for (const slot of Object.keys(tickets)) if (!poolOfSlot(slot) && slot in replacements) await this.fill(slot);
    await controlPlaneReady(this.context);
  }

  /** Runs once, just before the first action that starts so. If it throws, that action fails. */
  before(start, action) {
    this.triggers.push({ start, action });
  }

  interruptAt(start) {
    this.before(start, () => Promise.reject(new Error("interrupted")));
  }

  did(start) {
    return this.log.filter((line) => line.startsWith(start));
  }

  /** Each of these actions happened, and for the first time in this order. */
  assertOrder(...starts) {
    const firsts = this.log.flatMap((line) => starts.filter((start) => line.startsWith(start)));
    assert.deepEqual([...new Set(firsts)], starts);
  }

  markedNodes() {
    return [...this.nodes.values()].filter(({ hasDrainMarkers }) => hasDrainMarkers).map(({ name }) => name);
  }
}
