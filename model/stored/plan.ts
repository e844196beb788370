import type { Quorum } from "../cluster/etcd-quorum";
import type { ClusterSpec } from "../spec/cluster-spec";
import type { Finding } from "../util/finding";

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

export interface ForeignNode {
  readonly name: string;
  readonly kubeletVersion: string;
}

/** A verified copy of etcd, kept beside the record. */
export interface Snapshot {
  readonly name: string;
  readonly takenAt: number;
  /** The newest that an API server ran, since it may have written what an older one cannot read. */
  readonly kubernetesVersion: string;
  readonly etcdVersion: string;
}
