// The workloads that one process moves, each judged against how it stood before the roll's first run.
import { isLive, isReplica, type PodFacts, workloadKeyOf } from "../../model/cluster/pod";
import { DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES, type UpgradeSettings } from "../../model/spec/cluster-spec";
import { waiverFor } from "../../model/spec/waivers";
import { type Standing, standingsOf, workloadBaselineOf } from "../../model/stored/workload-baseline";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import { Workload } from "../../model/workloads/workload";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { withStorage } from "../common/record";
import { coalesced } from "../support/coalesce";
import { Failure } from "../support/failure";

export const WORKLOAD_UNHEALTHY = "workload-unhealthy";
/** No watch reports that a pod has been ready for long enough, so whoever waits for a workload looks this often. */
export const TIME_BETWEEN_CHECKS = SECOND / 2;
const CONTROLLER_READING_LASTS = 5 * SECOND;

/** With "fresh", the stored baseline is neither read nor written, so whatever is broken now is not waited for. */
export type BaselineUse = "stored" | "fresh";

interface Tracked {
  readonly workload: Workload;
  /** The first node that it was moved from. */
  firstNode?: string;
  /** The pool that it was last moved from. */
  pool?: string;
  reading?: { readonly at: number; readonly done: Promise<void> };
}

export class Workloads {
  /** The nodes that the roll deletes. A pod that is ready on one of them shows nothing about the new ones. */
  readonly leaving = new Set<string>();
  private readonly standings: Map<string, Standing>;
  private readonly tracked = new Map<string, Tracked>();
  /** The workloads whose way back each node is. */
  private readonly byNode = new Map<string, Set<Workload>>();
  /** What an earlier run moved and did not see come back. No node tells of that, so every drain waits for it. */
  private inherited?: Promise<Standing[]>;
  private isSaved = false;
  private saved: Promise<void> = Promise.resolve();
  private checkedAt = -Infinity;
  private failure?: Failure;

  private readonly saving = coalesced(() =>
    withStorage(this.context, () =>
      this.context.store.saveWorkloadBaseline(workloadBaselineOf(this.standings.values())),
    ),
  );

  constructor(
    private readonly context: PlanContext,
    private readonly live: LiveWorkloads,
    private readonly baselineUse: BaselineUse,
  ) {
    this.standings = new Map(
      standingsOf(live.allPods(), context.clock.now()).map((each) => [workloadKeyOf(each), each]),
    );
  }

  /** To be called before a node is drained. */
  async begin(node: string, settings: UpgradeSettings): Promise<void> {
    this.leaving.add(node);
    await this.takeUpInherited(node, settings);
    await this.save();
  }

  /** Follows the workload of a pod that must leave its node, and stores how it stands. Only then may the pod move. */
  async track(pod: PodFacts, settings: UpgradeSettings): Promise<void> {
    const { namespace, controller, nodeName = "" } = pod;
    const node = this.live.nodes.get(nodeName);
    // A node that is down serves nothing, and is no way back.
    if (!controller || !isReplica(pod) || node?.ready !== "yes") return;
    const key = workloadKeyOf(pod);
    const standing = this.standings.get(key) ?? { namespace, controller, ready: 0 };
    const workload = await this.follow(standing, nodeName, settings);
    const [stored, movedFrom] = [this.standings.get(key), node.isMaster ? "control plane" : "pool"] as const;
    // A waiver may be gone in the next run.
    const ready = workload.isAwaited ? workload.target : standing.ready;
    if (stored?.movedFrom !== movedFrom || stored.ready !== ready) {
      if (!stored?.movedFrom && ready === 0 && isLive(pod) && !pod.ready)
        this.context.progress.note(`not waiting for ${workload.name}, which was not ready before the roll`);
      this.standings.set(key, { ...standing, ready, movedFrom });
      this.isSaved = false;
    }
    await this.save();
  }

  current(workload: Workload): Workload {
    return workload.observe(this.live.podsOf(workload.key), this.context.clock.now());
  }

  of(pod: PodFacts): Workload | undefined {
    return this.tracked.get(workloadKeyOf(pod))?.workload;
  }

  movedFrom(node: string): Workload[] {
    return [...(this.byNode.get(node) ?? [])].map((workload) => this.current(workload));
  }

  /** The workloads that lack ready pods now. */
  lacking(): Workload[] {
    return [...this.tracked.values()].map(({ workload }) => this.current(workload)).filter(({ isWhole }) => !isWhole);
  }

  /**
   * Rejects, now and from then on, if a workload has not come back in time. Many drains call it, so it looks only once
   * in a while, and then returns the workloads that lack pods.
   */
  async check(): Promise<Workload[]> {
    const { clock } = this.context;
    if (this.failure) throw this.failure;
    if (clock.now() - this.checkedAt < TIME_BETWEEN_CHECKS) return [];
    this.checkedAt = clock.now();
    const lacking = await this.lookAtLacking();
    const overdue = [...this.tracked.values()].find(({ workload }) => lacking.includes(workload) && workload.isOverdue);
    if (overdue) this.failure ??= failureOf(overdue);
    if (this.failure) throw this.failure;
    return lacking;
  }

  /** Like `lacking`, but it first asks the controllers, which may have scaled down. */
  async lookAtLacking(): Promise<Workload[]> {
    const lacking = new Set(this.lacking());
    if (lacking.size === 0) return [];
    await Promise.all(
      [...this.tracked.values()].filter(({ workload }) => lacking.has(workload)).map((each) => this.refresh(each)),
    );
    return [...lacking].filter((workload) => !this.current(workload).isWhole);
  }

  /** `node` is one that must be kept for them. */
  async takeUpInherited(node: string | undefined, settings: UpgradeSettings): Promise<void> {
    const inherited = await (this.inherited ??= this.load());
    // What has left a pool may be waiting for that pool's new nodes, which come only after the control plane.
    const isMaster = this.live.nodes.get(node ?? "")?.isMaster;
    const due = inherited.filter(({ movedFrom }) => !isMaster || movedFrom === "control plane");
    await Promise.all(due.map((standing) => this.follow(standing, node, settings)));
  }

  private async load(): Promise<Standing[]> {
    const { context, standings } = this;
    const stored =
      this.baselineUse === "stored"
        ? await withStorage(context, () => context.store.readWorkloadBaseline())
        : undefined;
    const workloads = stored?.workloads ?? [];
    const inherited = workloads.filter(
      (each) => each.movedFrom && each.ready > (standings.get(workloadKeyOf(each))?.ready ?? 0),
    );
    for (const standing of workloads) standings.set(workloadKeyOf(standing), standing);
    return inherited;
  }

  private save(): Promise<void> {
    if (!this.isSaved && this.baselineUse === "stored") [this.saved, this.isSaved] = [this.saving(), true];
    return this.saved;
  }

  private async follow(standing: Standing, node: string | undefined, settings: UpgradeSettings): Promise<Workload> {
    const key = workloadKeyOf(standing);
    const tracked = this.tracked.get(key) ?? { workload: this.workloadOf(standing) };
    this.tracked.set(key, tracked);
    const { workload } = tracked;
    if (node !== undefined && !this.byNode.get(node)?.has(workload)) {
      this.byNode.set(node, (this.byNode.get(node) ?? new Set<Workload>()).add(workload));
      tracked.firstNode ??= node;
      tracked.pool = this.live.nodes.get(node)?.pool;
    }
    if (node !== undefined || workload.timeout === Infinity)
      workload.timeout = (settings.workloadTimeoutInMinutes ?? DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES) * MINUTE;
    await this.refresh(tracked);
    return this.current(workload);
  }

  private workloadOf({ namespace, controller, ready, movedFrom }: Standing): Workload {
    const pods = this.live.podsOf(workloadKeyOf({ namespace, controller }));
    // Pods that went before Baton touched the workload were not wanted any more.
    const expected = movedFrom ? ready : Math.min(ready, pods.filter(isLive).length);
    const workload = new Workload({ ...controller, namespace }, expected, pods, (node) => this.leaving.has(node));
    return workload.observe(pods, this.context.clock.now());
  }

  private async refresh(tracked: Tracked): Promise<void> {
    const { kubernetes, clock, plan } = this.context;
    const { workload, firstNode, reading } = tracked;
    const isWaived = (rule: string): boolean => waiverFor(rule, workload.name, plan.spec, clock.now()) !== undefined;
    if (isWaived(WORKLOAD_UNHEALTHY) || (isWaived("nowhere-to-go") && workload.lastinglyPending().length > 0))
      workload.isAwaited = false;
    if (!reading || (clock.now() - reading.at >= CONTROLLER_READING_LASTS && this.current(workload).needsController)) {
      const read = kubernetes.readController(workload.id.namespace, workload.id, firstNode);
      tracked.reading = { at: clock.now(), done: read.then((facts) => void (workload.controller = facts)) };
    }
    await tracked.reading?.done;
  }
}

function failureOf({ workload, pool }: Tracked): Failure {
  const { name, timeout } = workload;
  const failure = new Failure(
    WORKLOAD_UNHEALTHY,
    `${name} did not come back${workload.describeLack()} Baton waited ${describeDuration(timeout)}.`,
    `Fix ${name}, raise upgradeSettings.workloadTimeoutInMinutes, or waive ${WORKLOAD_UNHEALTHY} for ${name}`,
  );
  return Object.assign(failure, { subject: pool && `pool ${pool}`, workload: name });
}
