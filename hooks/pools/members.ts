import { daemonSetFault, healthyDaemonSets } from "../../model/cluster/daemon-set-health";
import type { InstanceFacts, Workloads } from "../../model/cluster/facts";
import { daemonSetOf, judgeWorker, kubeletVersionFault } from "../../model/cluster/health";
import { isReplica, type PodFacts } from "../../model/cluster/pod";
import { hasServed } from "../../model/guard/pool-checks";
import type { PoolSpec } from "../../model/spec/cluster-spec";
import { machinesIn, type PoolMember } from "../../model/update/rollout-step";
import { isCurrentWorker, type PoolGoal } from "../../model/update/slot-choice";
import { MINUTE } from "../../model/util/time";
import { isBoundToZone } from "../../model/workloads/pending";
import { isAtWork, runsNoWorkload } from "../../model/workloads/treatment";
import { BlockedNodes } from "./blocked-nodes";
import type { Pool } from "./pool";

export interface Member extends PoolMember {
  readonly instance: InstanceFacts;
  /** Why a current member is not usable. */
  readonly fault: string | undefined;
  /** Waiting for it longer will not help. */
  readonly givenUp: boolean;
  /** Whether it has ever been usable, or was there before the roll's first run. */
  readonly hasServed: boolean;
}

/** Turns what Azure and Kubernetes say of a pool into the members that the rollout decides on. */
export class PoolView {
  readonly leaving = new Set<string>();
  readonly blocked = new BlockedNodes();
  readonly outdatedAtStart: number;
  readonly neededZones = new Set<string>();
  private readonly outdated = new Set<string>();
  private readonly faultySince = new Map<string, number>();
  private readonly healthySince = new Map<string, number>();
  private readonly requiredDaemonSets: ReadonlySet<string>;

  /** Without a goal, the pool is being removed. */
  constructor(
    private readonly pool: Pool,
    private readonly live: Workloads,
    private readonly goal: PoolGoal | undefined,
  ) {
    for (const instance of pool.instances())
      if (!isCurrentWorker({ ...instance, node: live.nodes.get(instance.name) }, goal))
        this.outdated.add(instance.name);
    this.outdatedAtStart = this.outdated.size;
    // A DaemonSet that has since failed on the old nodes too says nothing about the new ones.
    const onOldNodes = [...this.outdated].flatMap((name) => live.podsOn(name));
    const [present, healthy] = [new Set(onOldNodes.map(daemonSetOf)), healthyDaemonSets(onOldNodes)];
    const before = (pool.baseline?.daemonSets ?? []).filter((name) => !present.has(name));
    this.requiredDaemonSets = new Set([...before, ...healthy]);
  }

  forget(name: string): void {
    this.blocked.noteDeletion(name);
    for (const names of [this.leaving, this.outdated, this.pool.served, this.faultySince, this.healthySince])
      names.delete(name);
  }

  members(now: number): Member[] {
    return this.pool.instances().map((instance) => {
      const { name, zone, provisioning } = instance;
      const mayStay = this.goal?.isHeld || instance.scaleSet === this.goal?.scaleSet;
      const isCurrent = mayStay && !this.outdated.has(name);
      const [node, pods] = [this.live.nodes.get(name), this.live.podsOn(name)];
      const needsItsZone =
        zone !== undefined &&
        this.goal?.pool.availabilityZones.includes(zone) &&
        ((node?.attachedVolumes ?? 0) > 0 || (!isCurrent && this.runsSpreadPod(pods)));
      if (needsItsZone) this.neededZones.add(zone);
      // Azure deletes Spot machines, and the autoscaler may still be finishing.
      const leaving = this.leaving.has(name) || provisioning === "deleting";
      const use = { cordoned: node?.cordoned, empty: runsNoWorkload(pods), isAtWork: pods.some(isAtWork) };
      const common = {
        name,
        instance,
        zone,
        needsItsZone,
        current: isCurrent,
        leaving,
        goesFirst: this.pool.record.markedForRemoval?.includes(name),
        blocked: this.blocked.stateOf(name),
        ...use,
      };
      if (this.goal && isCurrent) return { ...common, ...this.judge(instance, this.goal.pool, now) };
      return { ...common, usable: this.isUp(instance), fault: undefined, givenUp: false, hasServed: true };
    });
  }

  // With no surge there is no quota for waiting on a zone, and such a pod stays Pending until its node has gone.
  private runsSpreadPod(pods: readonly PodFacts[]): boolean {
    return (
      machinesIn(this.pool.settings.maxSurge, 1) > 0 &&
      pods.some((pod) => pod.ready && isReplica(pod) && isBoundToZone(pod))
    );
  }

  private isUp({ name, stopped }: InstanceFacts): boolean {
    return !stopped && this.live.nodes.get(name)?.ready === "yes";
  }

  private judge(
    machine: InstanceFacts,
    pool: PoolSpec,
    now: number,
  ): Pick<Member, "usable" | "fault" | "givenUp" | "hasServed"> {
    const { name } = machine;
    const [node, pods] = [this.live.nodes.get(name), this.live.podsOn(name)];
    const health = judgeWorker({ machine, node, pods, spec: this.pool.context.plan.spec }, now);
    const wrongVersion = this.goal?.isHeld ? undefined : kubeletVersionFault(node, pool.kubernetesVersion);
    const healthyFor = lasting(this.healthySince, name, health.state === "healthy", now);
    const fault =
      wrongVersion ??
      (health.state === "healthy" ? daemonSetFault(this.requiredDaemonSets, pods, healthyFor) : health.reason);
    if (!fault) this.pool.served.add(name);
    const served = hasServed(name, this.pool.served, pods);
    const failedToBoot = machine.provisioning === "failed" && !served;
    const faultyFor = lasting(this.faultySince, name, fault !== undefined && node !== undefined, now);
    const overdue = faultyFor > pool.upgradeSettings.readyTimeoutInMinutes * MINUTE;
    const givenUp =
      fault !== undefined && (overdue || failedToBoot || wrongVersion !== undefined || health.state === "broken");
    return { usable: !fault, fault, givenUp, hasServed: served };
  }
}

/** For how long a condition has held without a break. */
function lasting(since: Map<string, number>, name: string, holds: boolean, now: number): number {
  if (!holds) since.delete(name);
  else if (!since.has(name)) since.set(name, now);
  return now - (since.get(name) ?? now);
}
