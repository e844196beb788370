import { quorumOf } from "../cluster/etcd-quorum";
import { servedVersionOf } from "../cluster/health";
import { distinctVersions } from "../kubernetes/versions";
import { addonsVersionOf } from "../spec/built-in-addons";
import { isHeld } from "../spec/cluster-spec";
import { poolOfSlot } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import type { Intent } from "../stored/hook-protocol";
import type { Plan, Running } from "../stored/plan";
import { bindingOf, type ClusterRecord, finalizedSpecOf, slotBindingFor, withSlotBinding } from "../stored/record";
import { canonicalJson } from "../util/text";
import { driftOf } from "./drift";
import { type AzureObservation, isOfCluster, type Observation } from "./observation";
import { correlatedFailures, hasLostItsNode } from "./repair";
import { chooseForSlot } from "./slot-choice";

/**
 * A plan of an earlier format is not repeated. Format 2 binds the role of the output `kubeconfig`. Format 3 leaves labels
 * and taints out of the template hashes.
 */
const PLAN_FORMAT = 3;

/**
 * An up-to-date stack repeats its recorded plan, so that its preview is empty. Otherwise the plan's id is this run's
 * nonce. There is no observation for a cluster that is not built yet.
 */
export function makePlan(
  { spec, nonce, inState, restore }: Pick<Intent, "spec" | "nonce" | "inState" | "restore">,
  observation: AzureObservation | undefined,
  destination = spec,
): Plan {
  const run = observation?.record.run;
  // A pool that the stack file has dropped is no longer declared, even while a stage keeps its machines.
  const isDropped = (slot: string): boolean => isHeld(spec, slot) && !(slot in revisionsOf(destination));
  const isInState = (slot: string, machine: string): boolean =>
    !inState || inState.machines[slot] === machine || isDropped(slot);
  const isUpToDate =
    isOfCluster(observation) &&
    run?.stage === "settled" &&
    run.plan.formatVersion === PLAN_FORMAT &&
    canonicalJson(run.plan.spec) === canonicalJson(spec) &&
    !run.plan.restore &&
    (!inState || inState.planId === run.plan.id) &&
    Object.entries(observation.record.tickets).every(([slot, { machine }]) => isInState(slot, machine)) &&
    driftOf(spec, observation).length === 0;
  if (isUpToDate) return run.plan;
  const tickets: Record<string, string> = {};
  const machines: Record<string, string> = {};
  const replacements: Record<string, string> = {};
  for (const slot of Object.keys(revisionsOf(spec))) {
    const choice = observation ? chooseForSlot(slot, spec, observation) : { reasonToBuild: "the cluster is new" };
    const binding = observation && bindingOf(observation.record, slot);
    if ("machine" in choice) machines[slot] = choice.machine;
    else replacements[slot] = choice.reasonToBuild;
    const isKept = binding && binding.machine === machines[slot] && isInState(slot, binding.machine);
    tickets[slot] = isKept ? binding.value : nonce;
  }
  return {
    formatVersion: PLAN_FORMAT,
    id: nonce,
    spec,
    ...(restore && { restore }),
    ...(isOfCluster(observation) && { running: summarise(observation) }),
    tickets,
    machines,
    replacements,
  };
}

/** Binds each slot to the machine that the plan adopts. A control plane node that is still joining stays unproved. */
export function withAdoptions(record: ClusterRecord, plan: Plan): ClusterRecord {
  return Object.entries(plan.machines ?? {}).reduce((current, [slot, machine]) => {
    const binding = bindingOf(current, slot);
    const proved = binding?.machine !== machine || binding.proved;
    return withSlotBinding(current, slot, slotBindingFor(plan, slot, machine, proved));
  }, record);
}

export function changesMasters({ replacements, spec }: Plan, { masters }: Observation): boolean {
  return masters.length !== spec.controlPlane.count || Object.keys(replacements).some((slot) => !poolOfSlot(slot));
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
  const finalized = finalizedSpecOf(record);
  const isUnfinished = record.run?.stage !== "settled" || finalized?.stage?.addonsVersion !== undefined;
  return {
    apiServerVersions: distinctVersions(masters.map(({ versions }) => servedVersionOf(versions))),
    ...(masters.some(({ versions }) => versions.emulated) && {
      binaryVersions: distinctVersions(masters.map(({ versions }) => versions["kube-apiserver"])),
    }),
    newestApiServer: record.newestApiServer,
    etcdVersions: distinctVersions(masters.map(({ versions }) => versions.etcd)),
    kubeletVersionsByPool: kubelets,
    oldestForeignNode,
    upgradingFrom: finalized && isUnfinished ? addonsVersionOf(finalized) : undefined,
    masterCount: record.masterCount,
    quorum: quorumOf(members),
    suspectWorkers: correlatedFailures(workers),
    certificatesExpireAt: masters.flatMap((master) => master.certificateExpiresAt ?? []).sort((a, b) => a - b)[0],
    pause: record.pause,
    mastersWithoutNode: masters.filter((master) => hasLostItsNode(master, { record, members })).map(({ name }) => name),
  };
}
