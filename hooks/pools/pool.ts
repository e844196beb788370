import type { InstanceFacts, ScaleSetFacts } from "../../model/cluster/facts";
import type { Evidence, Removal } from "../../model/guard/request";
import { type Permit, type PermitFor, verdictOn } from "../../model/guard/verdict";
import type { UpgradeSettings } from "../../model/spec/cluster-spec";
import { type Baseline, takeBaseline } from "../../model/stored/baseline";
import { bindingOf, type ClusterRecord } from "../../model/stored/record";
import { isCurrentWorker, type PoolGoal } from "../../model/update/slot-choice";
import { SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { findScaleSet, listScaleSets } from "../common/machines";
import { withStorage } from "../common/record";
import { failureOf, PATIENCE, readAzure } from "../retire/permits";
import type { Group } from "../retire/retire";
import { coalesced } from "../support/coalesce";
import { ScaleSet } from "./scale-set";

/** A pool's scale sets and its baseline. Every write to them goes through here, and so through the guard. */
export class Pool implements Group {
  readonly sets: ScaleSet[];
  /** The machines that have served, starting from the baseline's. */
  readonly served = new Set<string>();
  baseline: Baseline | undefined;

  // One reading serves every machine that asks for it at the same time, as in a batch of deletions.
  private readonly reading = coalesced(async () => {
    const { kubernetes } = this.context;
    const [nodes, daemonSets] = await Promise.all([kubernetes.listNodes(), kubernetes.listDaemonSets()]);
    const [azure] = await Promise.all([readAzure(this.context), this.refresh()]);
    this.last = { ...azure, daemonSets };
    return { ...this.last, nodes, machines: this.instances(), served: this.served };
  });

  private readonly saving = coalesced(async () => {
    const served = this.instances().flatMap(({ name }) => (this.served.has(name) ? name : []));
    const stored = new Set(this.baseline?.served);
    if (!this.baseline || served.every((name) => stored.has(name))) return;
    await this.storeBaseline({ ...this.baseline, served });
  });

  private constructor(
    readonly context: PlanContext,
    private readonly live: LiveWorkloads,
    readonly slot: string,
    readonly settings: UpgradeSettings,
    /** As it was when the pool was opened. */
    readonly record: ClusterRecord,
    sets: readonly ScaleSetFacts[],
    private last: Evidence,
  ) {
    this.sets = sets.map((set) => new ScaleSet(context, set));
  }

  static async open(context: PlanContext, live: LiveWorkloads, slot: string, settings: UpgradeSettings): Promise<Pool> {
    const [azure, daemonSets] = await Promise.all([readAzure(context), context.kubernetes.listDaemonSets()]);
    const bound = bindingOf(azure.record, slot)?.machine;
    const sets = (await listScaleSets(context, bound ? [bound] : [])).filter((set) => set.slot === slot);
    const pool = new Pool(context, live, slot, settings, azure.record, sets, { ...azure, daemonSets });
    await pool.refresh();
    return pool;
  }

  instances(): InstanceFacts[] {
    return this.sets.flatMap((set) => set.instances);
  }

  async refresh(): Promise<void> {
    await Promise.all(this.sets.map((set) => set.refresh()));
  }

  /** Goes on with the baseline of an unfinished roll, or else takes one. */
  async beginRoll(goal: PoolGoal | undefined): Promise<void> {
    const { context, live, slot } = this;
    const machines = this.instances().map((instance) => ({ ...instance, node: live.nodes.get(instance.name) }));
    const outdated = machines.filter((machine) => !isCurrentWorker(machine, goal));
    const names = (some: readonly InstanceFacts[]): string[] => some.map(({ name }) => name);
    this.baseline = await withStorage(context, () => context.store.readBaseline(slot));
    if (!this.baseline) await this.storeBaseline(takeBaseline(names(machines), names(outdated), live));
    for (const name of this.baseline?.served ?? []) this.served.add(name);
  }

  /** An old node must not be drained in favour of a new one that a rerun would take for a failed one. */
  saveServed(): Promise<void> {
    return this.saving();
  }

  endRoll(): Promise<void> {
    return this.storeBaseline(undefined);
  }

  async read(name: string): Promise<Evidence> {
    return { ...(await this.reading()), pods: await this.context.kubernetes.listPodsOn(name) };
  }

  recall(name: string): Evidence {
    const { live, served } = this;
    const now = this.context.clock.now();
    return { ...this.last, now, nodes: live.nodes, pods: live.podsOn(name), machines: this.instances(), served };
  }

  async deleteMachine(
    { name }: PermitFor<"machine">,
    askAgain: () => Promise<PermitFor<"machine"> | undefined>,
  ): Promise<boolean> {
    const instance = this.instances().find((each) => each.name === name);
    const set = this.sets.find(({ facts }) => facts.name === instance?.scaleSet);
    return instance !== undefined && set !== undefined && set.delete(instance, askAgain);
  }

  /** Resolves once the machines have booted. If the set has grown since it was last listed, it may order none. */
  grow(set: ScaleSet, by: number): Promise<void> {
    return set.grow(by, (capacity) => this.permitFor(set, { kind: "capacity", name: set.facts.name, capacity }));
  }

  /** Leaves a scale set that still has machines. */
  async deleteIfEmpty(set: ScaleSet): Promise<void> {
    const { cloud, credentials } = this.context;
    const { name } = set.facts;
    await set.refresh();
    const permit = await this.permitFor(set, { kind: "scaleSet", name });
    if (!permit) return;
    await credentials.deleteBootstrapTokens((holder) => holder === name);
    await cloud.deleteScaleSet(permit);
    this.sets.splice(this.sets.indexOf(set), 1);
  }

  private async permitFor<R extends Removal>(set: ScaleSet, removal: R): Promise<Permit<R> | undefined> {
    const { context } = this;
    const [azure, scaleSet] = await Promise.all([readAzure(context), findScaleSet(context, set.facts.name)]);
    const evidence = { ...azure, scaleSet, nodes: this.live.nodes, machines: set.instances };
    const verdict = verdictOn(removal, { asker: context.asker }, evidence);
    const isListBehind = (scaleSet?.capacity ?? 0) > set.instances.length;
    set.listBehindSince = "refusal" in verdict && isListBehind ? (set.listBehindSince ?? azure.now) : undefined;
    if ("permit" in verdict) return verdict.permit;
    if (verdict.refusal.isFinal || azure.now - (set.listBehindSince ?? azure.now) > PATIENCE)
      throw failureOf(context, verdict.refusal, evidence);
    // Azure counts a machine that it does not list yet.
    if (isListBehind) await context.clock.sleep(5 * SECOND);
    return undefined;
  }

  private async storeBaseline(baseline: Baseline | undefined): Promise<void> {
    await withStorage(this.context, () => this.context.store.saveBaseline(this.slot, baseline));
    this.baseline = baseline;
  }
}
