import { quorumOf } from "../cluster/etcd-quorum";
import { distinctVersions } from "../kubernetes/versions";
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

const PLAN_FORMAT = 1;

/**
 * An up-to-date stack repeats its recorded plan, so that its preview is empty. Otherwise the plan's id is this run's
 * nonce. There is no observation for a cluster that is not built yet.
 */
export function makePlan(
  { spec, nonce, inState, restore }: Pick<Intent, "spec" | "nonce" | "inState" | "restore">,
  observation: AzureObservation | undefined,
): Plan {
  const run = observation?.record.run;
  const isInState = (slot: string, machine: string): boolean => !inState || inState.machines[slot] === machine;
  const isUpToDate =
    isOfCluster(observation) &&
    run?.stage === "settled" &&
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
  return {
    apiServerVersions: distinctVersions(masters.map(({ versions }) => versions["kube-apiserver"])),
    newestApiServer: record.newestApiServer,
    etcdVersions: distinctVersions(masters.map(({ versions }) => versions.etcd)),
    kubeletVersionsByPool: kubelets,
    oldestForeignNode,
    upgradingFrom:
      record.run?.stage === "settled" ? undefined : finalizedSpecOf(record)?.controlPlane.kubernetesVersion,
    masterCount: record.masterCount,
    quorum: quorumOf(members),
    suspectWorkers: correlatedFailures(workers),
    certificatesExpireAt: masters.flatMap((master) => master.certificateExpiresAt ?? []).sort((a, b) => a - b)[0],
    pause: record.pause,
    mastersWithoutNode: masters.filter((master) => hasLostItsNode(master, { record, members })).map(({ name }) => name),
  };
}
