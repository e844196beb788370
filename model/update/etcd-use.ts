// How full etcd is. The preview's rules and `baton status` both judge by this.
import { answeringAmong } from "../cluster/etcd-quorum";
import type { EtcdMember } from "../cluster/facts";
import { etcdQuotaOf, MEGABYTE } from "../spec/etcd-quota";
import type { ClusterSpec } from "../spec/cluster-spec";
import type { Seen } from "../util/seen";

const NEARLY_FULL = 0.8;

export interface EtcdUse {
  /** Of the largest member's database. */
  readonly bytes: number;
  readonly quota: number;
  readonly alarms: readonly string[];
}

/** Undefined if no member answers. */
export function etcdUseOf(members: Seen<readonly EtcdMember[]>, spec: ClusterSpec): EtcdUse | undefined {
  const statuses = answeringAmong(members).map(({ status }) => status);
  if (statuses.length === 0) return undefined;
  const alarms = statuses.flatMap(({ errors }) => errors).flatMap((text) => /alarm:\s*(\w+)/.exec(text)?.[1] ?? []);
  return {
    bytes: Math.max(...statuses.map(({ size }) => size)),
    quota: etcdQuotaOf(spec),
    alarms: [...new Set(alarms)],
  };
}

export function describeEtcdUse({ bytes, quota }: EtcdUse): string {
  return `${Math.ceil(bytes / MEGABYTE)} of ${Math.floor(quota / MEGABYTE)} MB`;
}

export function isNearlyFull({ bytes, quota }: EtcdUse): boolean {
  return bytes > NEARLY_FULL * quota;
}

export function describeAlarm(alarm: string, stackFlag = ""): string {
  const remedy =
    alarm === "NOSPACE"
      ? `Run baton defragment${stackFlag}.`
      : "Remove the damaged member and disarm the alarm, or run baton restore.";
  return `etcd has the alarm ${alarm}, and refuses writes. ${remedy}`;
}

export function etcdFaults(use: EtcdUse, stack: string): string[] {
  if (use.alarms.length > 0) return use.alarms.map((alarm) => describeAlarm(alarm, ` -s ${stack}`));
  const warning = `etcd's database holds ${describeEtcdUse(use)}, and once it is full the cluster takes no writes.`;
  return isNearlyFull(use) ? [`${warning} Delete what is not needed, and run baton defragment -s ${stack}`] : [];
}
