import type { EtcdMember, InstanceFacts, NodeFacts, ScaleSetFacts, VmFacts } from "../cluster/facts";
import type { Health, MasterVersions } from "../cluster/health";
import type { ForeignNode } from "../stored/plan";
import type { ClusterRecord } from "../stored/record";
import type { Mistagged } from "./machine-tags";

export interface Master extends VmFacts {
  readonly node: NodeFacts | undefined;
  readonly health: Health;
  readonly versions: MasterVersions;
  readonly certificateExpiresAt: number | undefined;
}

export interface Worker extends InstanceFacts {
  readonly node: NodeFacts | undefined;
  readonly health: Health;
  /** It runs no pod that a drain would move. */
  readonly empty: boolean;
}

export interface ControlPlaneObservation {
  readonly masters: readonly Master[];
  readonly members: readonly EtcdMember[];
  readonly observedAt: number;
}

/** What is really running. It holds no secret. */
export interface Observation extends ControlPlaneObservation {
  readonly record: ClusterRecord;
  readonly scaleSets: readonly ScaleSetFacts[];
  readonly workers: readonly Worker[];
  /** The lists above may lack these, or have them in the wrong slot. */
  readonly mistagged: readonly Mistagged[];
  /** The Nodes of the control plane and the pools whose machine is gone. */
  readonly strayNodes: readonly string[];
  /** The oldest of the Nodes that belong to neither the control plane nor a pool. */
  readonly oldestForeignNode?: ForeignNode;
  /** This cluster's NICs that no VM uses. */
  readonly looseNics: readonly string[];
  /** By name in kube-system. */
  readonly addons: Readonly<Record<string, AddonFacts>>;
}

export interface AddonFacts {
  readonly image: string;
  /** How many of its pods are missing, unavailable, or from an older template. */
  readonly podsBehind: number;
}

export function memberOf(observation: ControlPlaneObservation, master: string): EtcdMember | undefined {
  return observation.members.find((member) => member.name === master);
}
