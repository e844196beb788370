// The rows of `baton status --all`. `--json` prints them, so their fields are a promise.
import { endOfLifeOf } from "../kubernetes/end-of-life";
import { distinctVersions, minorOf } from "../kubernetes/versions";
import type { MachineState } from "../update/describe-state";
import type { Applications } from "../update/judgement";
import { alignColumns, shortened } from "../util/text";
import { DAY, describeDuration } from "../util/time";

const END_OF_LIFE_IS_NEAR = 90;
const LONGEST_DUE = 110;

/** What `baton status --json` prints of one cluster, as far as a row needs it. */
export interface ClusterStatus {
  readonly cluster: string;
  readonly api: { readonly serving: boolean };
  readonly applications: Pick<Applications, "state">;
  readonly machines: readonly MachineState[];
  readonly update: {
    readonly state: string;
    readonly kubernetesVersion: string;
    readonly destination?: string;
    readonly commit?: string;
  };
  readonly certificatesExpireAt?: string;
  readonly snapshot?: { readonly name: string; readonly takenAt: string };
  readonly actions: readonly string[];
}

export interface StatusError {
  readonly cluster?: string;
  readonly error: { readonly kind: string; readonly message: string; readonly remedy?: string };
}

export interface ClusterRow {
  readonly stack: string;
  readonly cluster: string;
  /** Of the kubelets, oldest first. */
  readonly versions: readonly string[];
  readonly health: "healthy" | "updating" | "degraded" | "down";
  readonly machines: { readonly healthy: number; readonly total: number };
  /** Of its oldest version. */
  readonly daysToEndOfLife?: number;
  readonly daysToCertificateExpiry?: number;
  readonly snapshot?: ClusterStatus["snapshot"];
  /** The last commit that an update began to apply, and whether the cluster has all of it. */
  readonly commit?: string;
  readonly hasReachedCommit: boolean;
  /** False if nothing in `due` is a fault. */
  readonly needsAction: boolean;
  readonly due: readonly string[];
}

export type FleetRow = ClusterRow | ({ readonly stack: string } & StatusError);

/** `declared` is the version in this checkout's stack file. */
export function rowOf(
  stack: string,
  status: ClusterStatus | StatusError,
  declared: string | undefined,
  now: number,
): FleetRow {
  if ("error" in status) return { stack, ...status };
  const { cluster, machines, update, certificatesExpireAt, snapshot, actions } = status;
  const running = distinctVersions(machines.map(({ kubernetesVersion }) => kubernetesVersion));
  const [oldest = update.kubernetesVersion, ...newer] = running;
  const daysTo = (time: string | undefined): number | undefined =>
    time ? Math.floor((Date.parse(time) - now) / DAY) : undefined;
  const lastDay = endOfLifeOf("Kubernetes", minorOf(oldest));
  const daysToEndOfLife = daysTo(lastDay && `${lastDay}T23:59:59Z`);
  const wanted = declared ?? update.destination;
  const healthy = machines.filter(({ state }) => state === "healthy").length;
  const isRunning = update.state.endsWith("running");
  const reminders = [
    !isRunning &&
      (update.destination ?? (wanted && wanted !== update.kubernetesVersion)) &&
      `Reach the stack file, at ${wanted}: run baton upgrade -s ${stack}`,
    (daysToEndOfLife ?? Infinity) <= END_OF_LIFE_IS_NEAR &&
      `Leave Kubernetes ${minorOf(oldest)}, whose last day of fixes is ${lastDay}.`,
  ];
  return {
    stack,
    cluster,
    versions: [oldest, ...newer],
    health: healthOf(status, isRunning, healthy),
    machines: { healthy, total: machines.length },
    daysToEndOfLife,
    daysToCertificateExpiry: daysTo(certificatesExpireAt),
    snapshot,
    commit: update.commit,
    hasReachedCommit: update.state === "finished" && update.destination === undefined,
    needsAction: actions.length > 0,
    due: [...actions, ...reminders.filter((text) => typeof text === "string")],
  };
}

function healthOf(
  { api, applications, machines }: ClusterStatus,
  isRunning: boolean,
  healthy: number,
): ClusterRow["health"] {
  if (!api.serving) return "down";
  if (isRunning) return "updating";
  return applications.state === "serving" && healthy === machines.length ? "healthy" : "degraded";
}

export function fleetAsText(rows: readonly FleetRow[], now: number): string {
  const days = (count: number | undefined): string =>
    count === undefined ? "" : count < 0 ? "passed" : `${count} days`;
  const firstOf = ([first = "", ...others]: readonly string[]): string =>
    shortened(first.split("\n")[0] ?? "", LONGEST_DUE) + (others.length > 0 ? ` (and ${others.length} more)` : "");
  const cells = rows.map((row) => {
    const isShared = rows.some((other) => other !== row && other.stack === row.stack);
    const name = isShared ? `${row.stack} (${row.cluster})` : row.stack;
    if ("error" in row)
      return [
        name,
        "",
        row.error.kind === "no-cluster" ? "not built" : "unreachable",
        "",
        "",
        "",
        firstOf([row.error.message]),
      ];
    const { versions, health, machines, snapshot } = row;
    return [
      name,
      versions.join(", "),
      health === "down" ? "API down" : `${health} ${machines.healthy}/${machines.total}`,
      days(row.daysToEndOfLife),
      days(row.daysToCertificateExpiry),
      snapshot ? `${describeDuration(Math.max(0, now - Date.parse(snapshot.takenAt)))} old` : "none",
      firstOf(row.due),
    ];
  });
  return alignColumns([
    ["Stack", "Kubernetes", "Health", "End of life", "Certificates", "Snapshot", "Due"],
    ...cells,
  ]).join("\n");
}
