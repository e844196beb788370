import { daemonSetFault, healthyDaemonSets } from "../../model/cluster/daemon-set-health";
import { runsNoWorkload } from "../../model/cluster/drain-filter";
import type { InstanceFacts, Workloads } from "../../model/cluster/facts";
import { judgeWorker, kubeletVersionFault } from "../../model/cluster/health";
import type { PoolSpec } from "../../model/spec/cluster-spec";
import type { PoolMember } from "../../model/update/rollout-step";
import { MINUTE } from "../../model/util/time";
import type { ScaleSet } from "./scale-set";

export interface PoolGoal {
  readonly pool: PoolSpec;
  readonly scaleSet: string;
  readonly markedForReplacement: readonly string[];
}

export interface Member extends PoolMember {
  readonly instance: InstanceFacts;
  /** Why a current member is not usable. */
  readonly fault: string | undefined;
  /** Waiting for it longer will not help. */
  readonly givenUp: boolean;
  /** Whether it has ever been usable, or was there before this rollout. */
  readonly hasServed: boolean;
}

/** Turns what Azure and Kubernetes say of a pool into the members that the rollout decides on. */
export class PoolView {
  readonly leaving = new Set<string>();
  readonly outdatedAtStart: number;
  readonly diskZones = new Set<string>();
  private readonly outdated = new Set<string>();
  private readonly served = new Set<string>();
  private readonly faultySince = new Map<string, number>();
  private readonly healthySince = new Map<string, number>();
  private readonly requiredDaemonSets: ReadonlySet<string>;

  /** Without a goal, the pool is being removed. */
  constructor(
    private readonly sets: readonly ScaleSet[],
    private readonly live: Workloads,
    private readonly goal: PoolGoal | undefined,
  ) {
    for (const { name, scaleSet } of this.instances()) {
      const node = live.nodes.get(name);

      // The version that the kubelet reports decides, whatever a tag or the scale set's model says.
      const isCurrent =
        scaleSet === goal?.scaleSet &&
        !goal.markedForReplacement.includes(name) &&
        !kubeletVersionFault(node, goal.pool.kubernetesVersion);
      if (!isCurrent) this.outdated.add(name);
    }
    this.outdatedAtStart = this.outdated.size;
    const canary = this.idleCanary();
    for (const { name } of this.instances()) if (live.nodes.has(name) && name !== canary) this.served.add(name);
    this.requiredDaemonSets = healthyDaemonSets([...this.outdated].flatMap((name) => live.podsOn(name)));
  }

  forget(name: string): void {
    for (const names of [this.leaving, this.outdated, this.served, this.faultySince, this.healthySince])
      names.delete(name);
  }

  members(now: number): Member[] {
    return this.instances().map((instance) => {
      const { name, zone, provisioning } = instance;
      const isCurrent = this.goal !== undefined && instance.scaleSet === this.goal.scaleSet && !this.outdated.has(name);
      const holdsZonalDisk =
        zone !== undefined &&
        this.goal?.pool.availabilityZones.includes(zone) &&
        (this.live.nodes.get(name)?.attachedVolumes ?? 0) > 0;
      if (holdsZonalDisk) this.diskZones.add(zone);
      // Azure deletes Spot machines, and the autoscaler may still be finishing.
      const leaving = this.leaving.has(name) || provisioning === "deleting";
      const [cordoned, empty] = [this.live.nodes.get(name)?.cordoned, runsNoWorkload(this.live.podsOn(name))];
      const common = { name, instance, zone, holdsZonalDisk, current: isCurrent, leaving, cordoned, empty };
      if (this.goal && isCurrent) return { ...common, ...this.judge(instance, this.goal.pool, now) };
      return { ...common, usable: this.isUp(instance), fault: undefined, givenUp: false, hasServed: true };
    });
  }

  /**
   * Finds a canary that a killed run left behind, and that runs no workload yet. Any other machine with a Node may have
   * served.
   */
  private idleCanary(): string | undefined {
    const [only, ...others] = this.instances().filter(({ scaleSet }) => scaleSet === this.goal?.scaleSet);
    const old = this.instances().filter((instance) => instance !== only && this.isUp(instance));
    const isSpare = others.length === 0 && this.goal !== undefined && old.length >= this.goal.pool.count;
    return only && isSpare && runsNoWorkload(this.live.podsOn(only.name)) ? only.name : undefined;
  }

  private isUp({ name, stopped }: InstanceFacts): boolean {
    return !stopped && this.live.nodes.get(name)?.ready === "yes";
  }

  private instances(): InstanceFacts[] {
    return this.sets.flatMap((set) => set.instances);
  }

  private judge(
    machine: InstanceFacts,
    pool: PoolSpec,
    now: number,
  ): Pick<Member, "usable" | "fault" | "givenUp" | "hasServed"> {
    const { name } = machine;
    const [node, pods] = [this.live.nodes.get(name), this.live.podsOn(name)];
    const health = judgeWorker({ machine, node, pods }, now);
    const wrongVersion = kubeletVersionFault(node, pool.kubernetesVersion);
    const healthyFor = lasting(this.healthySince, name, health.state === "healthy", now);
    const fault =
      wrongVersion ??
      (health.state === "healthy" ? daemonSetFault(this.requiredDaemonSets, pods, healthyFor) : health.reason);
    const failedToBoot = machine.provisioning === "failed" && !this.served.has(name);
    if (!fault) this.served.add(name);
    const faultyFor = lasting(this.faultySince, name, fault !== undefined && node !== undefined, now);
    const overdue = faultyFor > pool.upgradeSettings.readyTimeoutInMinutes * MINUTE;
    const givenUp =
      fault !== undefined && (overdue || failedToBoot || wrongVersion !== undefined || health.state === "broken");
    return { usable: !fault, fault, givenUp, hasServed: this.served.has(name) };
  }
}

/** For how long a condition has held without a break. */
function lasting(since: Map<string, number>, name: string, holds: boolean, now: number): number {
  if (!holds) since.delete(name);
  else if (!since.has(name)) since.set(name, now);
  return now - (since.get(name) ?? now);
}
