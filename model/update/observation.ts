import type { EtcdMember, InstanceFacts, NodeFacts, ScaleSetFacts, VmFacts } from "../cluster/facts";
import type { Health, MasterVersions } from "../cluster/health";
import type { IdentityUser } from "../spec/cluster-spec";
import type { ForeignNode } from "../stored/plan";
import type { ClusterRecord } from "../stored/record";
import { NOT_SEEN, type Seen } from "../util/seen";
import { isNodeOf, type Mistagged } from "./machine-tags";

export interface Master extends VmFacts {
  readonly node: NodeFacts | undefined;
  readonly health: Health;
  /** Its API server is ready and its etcd member votes. Its Node may still be unhealthy. */
  readonly isServing: boolean;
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
  /** The VMs that wait for their turn to join. They are not among the `masters`. A reader cannot tell them apart. */
  readonly successors?: readonly VmFacts[];
  readonly members: Seen<readonly EtcdMember[]>;
  readonly observedAt: number;
}

/** What Azure alone says. A restore looks no further, because the API server may be down. */
export interface AzureObservation {
  readonly record: ClusterRecord;
  readonly scaleSets: readonly ScaleSetFacts[];
  /** The lists of machines may lack these, or have them in the wrong slot. */
  readonly mistagged: readonly Mistagged[];
  /** Those whose managed identity was deleted, or made again, after their machines were built. */
  readonly lostIdentities: readonly IdentityUser[];
}

/** What is really running. It holds no secret. */
export interface Observation extends AzureObservation, ControlPlaneObservation {
  readonly workers: readonly Worker[];
  /** The Nodes of the control plane and the pools whose machine is gone. */
  readonly strayNodes: readonly string[];
  /** The oldest of the Nodes that belong to neither the control plane nor a pool. */
  readonly oldestForeignNode?: ForeignNode;
  /** This cluster's NICs that no VM uses. */
  readonly looseNics: readonly string[];
  /** The lone replicas that a killed run has left outside their ReplicaSets, as namespace/name. */
  readonly detachedPods: readonly string[];
  /** By name in kube-system. */
  readonly addons: Readonly<Record<string, AddonFacts>>;
}

export interface AddonFacts {
  readonly image: string;
  /** How many of its pods are missing, unavailable, or from an older template. */
  readonly podsBehind: number;
}

export function memberOf({ members }: ControlPlaneObservation, master: string): EtcdMember | undefined {
  return members === NOT_SEEN ? undefined : members.find((member) => member.name === master);
}

export function isOfCluster(observation: AzureObservation | undefined): observation is Observation {
  return observation !== undefined && "masters" in observation;
}

/** Whether a Node's machine may only be missing from Azure's list, since its scale set counts more than it lists. */
export function hasUnlistedWorker({ scaleSets, workers, strayNodes }: Observation): boolean {
  return scaleSets.some(
    ({ name, capacity }) =>
      capacity > workers.filter(({ scaleSet }) => scaleSet === name).length &&
      strayNodes.some((node) => isNodeOf({ kind: "virtualMachineScaleSets", name }, node)),
  );
}
