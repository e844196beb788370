import type { EtcdMember, InstanceFacts, NodeFacts, ScaleSetFacts, VmFacts } from "./facts";
import type { Health, MasterVersions } from "./health";
import type { ClusterRecord } from "./record";

export interface Master extends VmFacts {
  readonly node: NodeFacts | undefined;
  readonly health: Health;
  readonly versions: MasterVersions;
  readonly certificateExpiresAt: number | undefined;
}

export interface Worker extends InstanceFacts {
  readonly node: NodeFacts | undefined;
  readonly health: Health;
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
  /** Nodes of masters and pools whose machine is gone. */
  readonly strayNodes: readonly string[];
  /** This cluster's NICs that no VM uses. */
  readonly looseNics: readonly string[];
  /** By name in kube-system. */
  readonly addons: Readonly<Record<string, AddonFacts>>;
}

export interface AddonFacts {
  readonly image: string;
  /** Every pod runs the current template, and is available. */
  readonly rolledOut: boolean;
}

/** What the observe hook prints. "unfounded" is said only when Azure shows it, never for want of an answer. */
export type ObserveResult =
  | { readonly state: "unfounded" }
  | { readonly state: "needs-keys" }
  | { readonly state: "observed"; readonly observation: Observation }
  | { readonly state: "error"; readonly message: string };

export function memberOf(observation: ControlPlaneObservation, master: string): EtcdMember | undefined {
  return observation.members.find((member) => member.name === master);
}
