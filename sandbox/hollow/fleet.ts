import { setTimeout as sleep } from "node:timers/promises";
import type { Machine, MachineSpec } from "../support/hardware";
import { logToStderr, messageOf } from "../support/log";
import { HollowApi } from "./api";
import { type EventLog, GROUP_LABEL, type MachineLife } from "./event-log";
import { nodeOf, type Pod, runningStatus } from "./objects";
import { type Timings, timingsOf, POD_START_MS } from "./timings";

interface Tenant {
  readonly group: string | undefined;
  /** It came to its node during this run. */
  hasMoved: boolean;
  isReady: boolean;
  isStopping: boolean;
}

interface Host {
  life: MachineLife;
  readonly tenants: Map<string, Tenant>;
}

/**
 * Hollow nodes, as in kubemark: workers that are only a Node and their pods' status, with seeded timings. They log what
 * is done to them.
 */
export class HollowFleet {
  eventLog = emptyEventLog();
  private readonly api: HollowApi;
  private readonly hosts = new Map<string, Host>();
  private readonly readyByGroup = new Map<string, number>();
  private readyAtStart = new Map<string, number>();
  private readonly madeByPool = new Map<string, number>();
  private timings: Timings | undefined;

  constructor(kubeconfig: string) {
    this.api = new HollowApi(kubeconfig);
    inBackground(this.api.watch<Pod>("/api/v1/pods", (pod, isGone) => this.notice(pod, isGone)));
  }

  get readyPods(): number {
    return [...this.readyByGroup.values()].reduce((total, count) => total + count, 0);
  }

  /** The machines that exist become the old ones. Each run with this seed meets the same times. */
  begin(seed: number): void {
    [this.timings, this.eventLog, this.readyAtStart] = [timingsOf(seed), emptyEventLog(), new Map(this.readyByGroup)];
    this.madeByPool.clear();
    for (const [name, host] of this.hosts) {
      const tenants = [...host.tenants.values()];
      for (const tenant of tenants) tenant.hasMoved = false;
      host.life = this.enter(name, { groups: tenants.flatMap(({ group }) => group ?? []) });
    }
    this.madeByPool.clear();
  }

  createMachine(spec: MachineSpec): Machine {
    const name = spec.hostName.toLowerCase();
    const host: Host = { life: this.enter(name, { orderedAt: Date.now() }), tenants: new Map() };
    this.hosts.set(name, host);
    const unsupported = (): Promise<void> => Promise.reject(new Error("A hollow machine has no power switch."));
    return {
      runScript: async (script) => {
        await sleep(this.timings?.("boot", host.life));
        host.life.bootedAt = Date.now();
        await this.api.write("POST", "/api/v1/nodes", nodeOf(spec, script));
        return { exitCode: 0, stdout: "", stderr: "" };
      },
      powerOff: unsupported,
      powerOn: unsupported,
      destroy: async () => {
        if (holdsPods(host)) this.eventLog.deletedUndrained++;
        this.hosts.delete(name);
        host.life.deletingAt = Date.now();
        await sleep(this.timings?.("delete", host.life));
        host.life.goneAt = Date.now();
      },
    };
  }

  private enter(name: string, details: Partial<MachineLife>): MachineLife {
    const pool = name.replace(/(-[^-]+){2}$/, "");
    const life = { name, pool, ordinal: this.madeByPool.get(pool) ?? 0, podsStopped: 0, ...details };
    this.madeByPool.set(pool, life.ordinal + 1);
    this.eventLog.machines.push(life);
    return life;
  }

  // Readiness is counted from the watch, whose order is etcd's.
  private notice(pod: Pod, isGone: boolean): void {
    const { uid, labels, deletionTimestamp } = pod.metadata;
    const host = this.hosts.get(pod.spec.nodeName ?? "");
    if (!host) return;
    let tenant = host.tenants.get(uid);
    if (!tenant) {
      tenant = { group: labels?.[GROUP_LABEL], hasMoved: true, isReady: false, isStopping: false };
      host.tenants.set(uid, tenant);
      inBackground(this.start(pod));
    }
    this.setReady(tenant, pod.status?.phase === "Running" && !deletionTimestamp && !isGone);
    if (isGone) host.tenants.delete(uid);
    else if (deletionTimestamp && !tenant.isStopping) inBackground(this.stop(host, tenant, pod));
    if (isGone && tenant.group && !holdsPods(host)) host.life.drainedAt = Date.now();
  }

  private setReady(tenant: Tenant, isReady: boolean): void {
    const [group, change] = [tenant.group, Number(isReady) - Number(tenant.isReady)];
    tenant.isReady = isReady;
    if (group) this.readyByGroup.set(group, (this.readyByGroup.get(group) ?? 0) + change);
  }

  private async start(pod: Pod): Promise<void> {
    if (this.timings && pod.metadata.labels?.[GROUP_LABEL]) await sleep(POD_START_MS);
    await this.api.write("PATCH", `${pathOf(pod)}/status`, runningStatus());
  }

  private async stop({ life }: Host, tenant: Tenant, pod: Pod): Promise<void> {
    const [{ eventLog }, { group }] = [this, tenant];
    tenant.isStopping = true;
    if (group) {
      const unavailable = (this.readyAtStart.get(group) ?? 0) - (this.readyByGroup.get(group) ?? 0);
      eventLog.mostUnavailable[group] = Math.max(eventLog.mostUnavailable[group] ?? 0, unavailable);
      eventLog[tenant.hasMoved ? "podsMovedTwice" : "podsMoved"]++;
      life.drainingAt ??= Date.now();
      await sleep(this.timings?.("stop", life, life.podsStopped++));
    }
    await this.api.write("DELETE", pathOf(pod), { apiVersion: "v1", kind: "DeleteOptions", gracePeriodSeconds: 0 });
  }
}

function holdsPods({ tenants }: Host): boolean {
  return [...tenants.values()].some(({ group }) => group);
}

function pathOf({ metadata }: Pod): string {
  return `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
}

function emptyEventLog(): EventLog {
  return { machines: [], mostUnavailable: {}, podsMoved: 0, podsMovedTwice: 0, deletedUndrained: 0 };
}

function inBackground(work: Promise<unknown>): void {
  work.catch((error: unknown) => logToStderr(`hollow: ${messageOf(error)}`));
}
