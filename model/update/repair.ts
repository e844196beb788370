// Decides which machines and etcd members preflight removes before anything is built.
import { isPresent } from "../cluster/etcd-quorum";
import type { EtcdMember } from "../cluster/facts";
import { labelOfSlot } from "../spec/names";
import type { Plan } from "../stored/plan";
import { bindingOf, type ClusterRecord } from "../stored/record";
import { type ControlPlaneObservation, type Master, memberOf, type Worker } from "./observation";

/** Whether nothing can be running on it, so that there is nothing to drain. */
export function isDead(machine: Master | Worker): boolean {
  return machine.stopped || machine.provisioning === "deleting" || (machine.provisioning === "failed" && !machine.node);
}

/**
 * Finds, by pool, running machines that are not Ready together, of which at least one is broken. The cause is then
 * probably not in the machines.
 */
export function correlatedFailures(workers: readonly Worker[]): Record<string, string[]> {
  const isUnhealthy = ({ health, node }: Worker): boolean =>
    health.state === "broken" || (node !== undefined && node.ready !== "yes");
  const unhealthy = workers.filter((worker) => isUnhealthy(worker) && !isDead(worker));
  const slots = new Set(unhealthy.filter(({ health }) => health.state === "broken").map(({ slot }) => slot));
  const pools = [...slots].map((slot): [string, string[]] => [
    labelOfSlot(slot),
    unhealthy.filter((worker) => worker.slot === slot).map(({ name }) => name),
  ]);
  return Object.fromEntries(pools.filter(([, names]) => names.length > 1));
}

export function workersToRemove(workers: readonly Worker[], markedForReplacement: readonly string[] = []): Worker[] {
  const correlated = new Set(Object.values(correlatedFailures(workers)).flat());
  return workers.filter(
    ({ name, health }) => health.state === "broken" && (!correlated.has(name) || markedForReplacement.includes(name)),
  );
}

/**
 * Finds the control plane nodes that would block a join or pile up: those that never finished joining, and broken ones
 * whose etcd member is down. A node that has served and still votes is replaced in the usual order instead.
 */
export function mastersToRemove(plan: Plan, record: ClusterRecord, live: ControlPlaneObservation): Master[] {
  return live.masters.filter((master) => {
    const binding = bindingOf(record, master.slot);
    const isBound = binding?.machine === master.name;
    if (isBound && binding.value === plan.tickets[master.slot]) return false;
    if (isBound && !binding.proved) return true;
    const member = memberOf(live, master.name);
    if (!member || member.isLearner) return live.members.length > 0;
    return master.health.state === "broken" && !isPresent(member);
  });
}

/**
 * Members with no machine. One that has not started has no name, and may belong to a control plane node that is
 * joining.
 */
export function membersToRemove(live: ControlPlaneObservation, joining: boolean): EtcdMember[] {
  return live.members.filter(({ name }) =>
    name === "" ? !joining : !live.masters.some((master) => master.name === name),
  );
}
