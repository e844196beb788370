import type { Quorum } from "../cluster/etcd-quorum";
import type { ClusterSpec } from "../spec/cluster-spec";
import type { Finding } from "../util/finding";
import type { Outline } from "./events";

/**
 * The target of an update, and what was running when it was made. A policy sees nothing else, so it holds all that the
 * rules need.
 */
export interface Plan {
  readonly formatVersion: number;
  readonly id: string;
  readonly spec: ClusterSpec;
  /** Set only in the update that `baton restore` runs. */
  readonly restore?: Snapshot;
  /** Absent for a cluster that is not built yet, and in a restore. */
  readonly running?: Running;
  /** The replacement id of each slot. When it changes, Pulumi asks for the name of the slot's machine again. */
  readonly tickets: Readonly<Record<string, string>>;
  /** The existing VM or scale set that each slot keeps or adopts. Release 0.1.0 did not store it. */
  readonly machines?: Readonly<Record<string, string>>;
  /** The reason for each slot that gets a new machine. */
  readonly replacements: Readonly<Record<string, string>>;
  /** Set if the new control plane VMs are built all at once. It has those that an earlier update built, by slot. */
  readonly sideBySide?: { readonly built: Readonly<Record<string, string>> };
  /** An up-to-date stack repeats an old plan, whose `running` and `findings` describe the past. */
  readonly madeAt?: number;
  /** The loopback port of the Pulumi engine that runs it. */
  readonly enginePort?: number;
  /** The full name of the stack that made it. */
  readonly stack?: string;
  readonly peeringsDigest?: string;
  /** Set if the stack has maintenance windows, and this plan replaces machines that work. */
  readonly window?: { readonly closesAt: number; readonly slots: readonly string[] };
  /** True if it only repairs and applies counts. It then leaves standing why the update before it stopped. */
  readonly isUpkeep?: true;
  /** True if the cluster is paused, and this plan may run even so, because it only adds workers. */
  readonly isScaleOut?: true;
  /** For the journal, and for whoever watches. */
  readonly outline?: Outline;
  /** The first few findings of each live rule. */
  readonly findings?: readonly Pick<Finding, "rule" | "message">[];
}

/** Lists of versions are oldest first. */
export interface Running {
  /** The versions that they behave as. */
  readonly apiServerVersions: readonly string[];
  /** The versions of their programs, if one of them emulates. */
  readonly binaryVersions?: readonly string[];
  /** The newest version that an API server has run on this etcd, even if that server is gone. */
  readonly newestApiServer?: string;
  readonly etcdVersions: readonly string[];
  readonly kubeletVersionsByPool: Readonly<Record<string, readonly string[]>>;
  readonly oldestForeignNode?: ForeignNode;
  /** If an update is unfinished, the control plane's version at the end of the last finished one. */
  readonly upgradingFrom?: string;
  readonly masterCount: number;
  readonly quorum: Quorum;
  /** Correlated failures, by pool: running machines that are broken together. Repair leaves them alone. */
  readonly suspectWorkers: Readonly<Record<string, readonly string[]>>;
  /** The earliest expiry among the control plane nodes. */
  readonly certificatesExpireAt?: number;
  readonly pause?: string;
  /** Control plane nodes that have served and still run, but whose Node was deleted. */
  readonly mastersWithoutNode?: readonly string[];
}

export interface ForeignNode {
  readonly name: string;
  readonly kubeletVersion: string;
}

/** A verified copy of etcd, kept beside the cluster state blob. */
export interface Snapshot {
  readonly name: string;
  readonly takenAt: number;
  /** The newest version that an API server ran, because it may have written data that an older one cannot read. */
  readonly kubernetesVersion: string;
  readonly etcdVersion: string;
  /** Why it was taken. Release 0.1.0 did not say. */
  readonly reason?: string;
  /** Set if another cluster took it. */
  readonly from?: SnapshotSource;
}

export interface SnapshotSource {
  readonly containerId: string;
  readonly clusterName: string;
  /** From `keyringIdOf`. */
  readonly keyringId: string;
}
