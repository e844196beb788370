import { driftOf, outdatedBecause } from "./drift";
import type { Finding } from "./finding";
import { poolOfSlot } from "./names";
import type { ForeignNode, Observation } from "./observation";
import { type Quorum, quorumOf } from "./quorum";
import { settledSpecOf, type Snapshot } from "./record";
import { suspectWorkers } from "./repair";
import { revisionsOf } from "./revision";
import type { ClusterSpec } from "./spec";
import { canonicalJson } from "./text";
import { distinctVersions } from "./versions";

const PLAN_FORMAT = 1;
export const SETTINGS_CHANGED = "its settings changed";

/** The target, with what was running when it was set. A policy sees nothing else, so it holds all that the rules need. */
export interface Plan {
  readonly formatVersion: number;
  readonly id: string;
  readonly spec: ClusterSpec;
  /** Absent for a cluster that is not built yet. */
  readonly running?: Running;
  /** By slot. A slot whose ticket is new gets a new machine. */
  readonly tickets: Readonly<Record<string, string>>;
  /** Why each such slot does. */
  readonly replacements: Readonly<Record<string, string>>;
  /** A settled stack repeats an old plan, whose `running` and `findings` describe the past. */
  readonly madeAt?: number;
  readonly peeringsDigest?: string;
  /** The first few of each live rule. */
  readonly findings?: readonly Pick<Finding, "rule" | "message">[];
}

/** Lists of versions are oldest first. */
export interface Running {
  readonly apiServerVersions: readonly string[];
  readonly etcdVersions: readonly string[];
  readonly kubeletVersionsByPool: Readonly<Record<string, readonly string[]>>;
  readonly oldestForeignNode?: ForeignNode;
  /** The control plane's version when the cluster was last settled, if an update has been left unfinished since. */
  readonly upgradingFrom?: string;
  readonly masterCount: number;
  readonly quorum: Quorum;
  /** By pool: running machines that are broken together, which repair leaves alone. */
  readonly suspectWorkers: Readonly<Record<string, readonly string[]>>;
  /** Of the master whose certificates end first. */
  readonly certificatesExpireAt?: number;
  readonly pause?: string;
  /** While this is set, the masters are not observed, and the lists above are empty. */
  readonly restore?: Snapshot;
}

/** A settled stack repeats its recorded plan, so that its preview is empty. Otherwise the plan takes this run's nonce. */
export function makePlan(spec: ClusterSpec, observation: Observation | undefined, nonce: string): Plan {
  const run = observation?.record.run;
  if (observation && run?.stage === "settled" && canonicalJson(run.plan.spec) === canonicalJson(spec)) {
    if (driftOf(spec, observation).length === 0) return run.plan;
  }
  const tickets: Record<string, string> = {};
  const replacements: Record<string, string> = {};
  for (const [slot, revision] of Object.entries(revisionsOf(spec))) {
    const reason = observation ? reasonToReplace(slot, revision, spec, observation) : "the cluster is new";
    tickets[slot] = (reason ? undefined : observation?.record.tickets[slot]?.value) ?? nonce;
    if (reason) replacements[slot] = reason;
  }
  const running = observation && summarise(observation);
  return { formatVersion: PLAN_FORMAT, id: nonce, spec, ...(running && { running }), tickets, replacements };
}

export function changesMasters({ replacements, spec }: Plan, { masters }: Observation): boolean {
  return masters.length !== spec.controlPlane.count || Object.keys(replacements).some((slot) => !poolOfSlot(slot));
}

function reasonToReplace(
  slot: string,
  revision: string,
  spec: ClusterSpec,
  observation: Observation,
): string | undefined {
  const ticket = observation.record.tickets[slot];
  if (observation.record.restore && !poolOfSlot(slot))
    return `the cluster is restored from snapshot ${observation.record.restore.name}`;
  if (!ticket) return "it has no finished machine";
  if (ticket.revision !== revision) return SETTINGS_CHANGED;
  if (poolOfSlot(slot))
    return observation.scaleSets.some(({ name }) => name === ticket.machine) ? undefined : `${ticket.machine} is gone`;
  const master = observation.masters.find(({ name }) => name === ticket.machine);
  if (!master) return `${ticket.machine} is gone`;
  if (observation.record.condemned.includes(master.name)) return `${master.name} is marked for replacement`;
  const fault =
    master.health.state === "broken" ? master.health.reason : outdatedBecause(master, spec, observation.observedAt);
  return fault && `${master.name}: ${fault}`;
}

export function summarise({ masters, members, workers, record, oldestForeignNode }: Observation): Running {
  const kubelets: Record<string, string[]> = {};
  for (const { slot, node } of workers) {
    const pool = poolOfSlot(slot) ?? slot;
    kubelets[pool] = distinctVersions([
      ...(Object.hasOwn(kubelets, pool) ? (kubelets[pool] ?? []) : []),
      node?.kubeletVersion,
    ]);
  }
  return {
    apiServerVersions: distinctVersions(masters.map(({ versions }) => versions["kube-apiserver"])),
    etcdVersions: distinctVersions(masters.map(({ versions }) => versions.etcd)),
    kubeletVersionsByPool: kubelets,
    oldestForeignNode,
    upgradingFrom: record.run?.stage === "settled" ? undefined : settledSpecOf(record)?.controlPlane.kubernetesVersion,
    masterCount: record.masterCount,
    quorum: quorumOf(members),
    suspectWorkers: suspectWorkers(workers),
    certificatesExpireAt: masters.flatMap((master) => master.certificateExpiresAt ?? []).sort((a, b) => a - b)[0],
    pause: record.pause,
    restore: record.restore,
  };
}
