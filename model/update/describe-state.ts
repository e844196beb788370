// The state of each machine in a reading, and the counts that `baton status`, errors and the report show.
import { describeQuorum, quorumOf } from "../cluster/etcd-quorum";
import type { InstanceFacts, VmFacts } from "../cluster/facts";
import { distinctVersions } from "../kubernetes/versions";
import { labelOfSlot, poolOfSlot, slotOfScaleSet } from "../spec/names";
import { bindingOf, type ClusterRecord, successorsOf } from "../stored/record";
import { alignColumns, groupBy, someOf } from "../util/text";
import type { Master, Observation, Worker } from "./observation";
import type { Reading } from "./reading";

export interface Share {
  readonly healthy: number;
  readonly total: number;
}

export interface MachineState {
  readonly name: string;
  readonly slot: string;
  readonly kubernetesVersion: string | undefined;
  /**
   * Only a running update has machines that are "joining" or "leaving". A control plane VM is "waiting" until its turn
   * to join. Without the API, health is "unknown".
   */
  readonly state: "healthy" | "unhealthy" | "broken" | "waiting" | "joining" | "leaving" | "unknown";
  readonly reason?: string;
  readonly poweredOff: boolean;
  readonly cordoned?: boolean;
}

const NAMES_SHOWN = 5;

export function sharesOf(observation: Observation): Record<"masters" | "etcdVoters" | "workers", Share> {
  const { masters, workers, members } = observation;
  const { present, voters } = quorumOf(members);
  const shareAmong = (machines: readonly (Master | Worker)[]): Share => shareOf(machines.map(({ health }) => health));
  return {
    masters: shareAmong(masters),
    etcdVoters: { healthy: present, total: voters },
    workers: shareAmong(workers),
  };
}

function shareOf(machines: readonly Pick<MachineState, "state">[]): Share {
  return {
    healthy: machines.filter(({ state }) => state === "healthy").length,
    total: machines.filter(({ state }) => !["waiting", "joining", "leaving"].includes(state)).length,
  };
}

/** `isChanging` says that an update or a rollback is at work. */
export function machineStatesIn({ record, observation, machines = [] }: Reading, isChanging: boolean): MachineState[] {
  if (!observation)
    return machines.map((each) => (successorsOf(record).includes(each.name) ? waiting(each) : stateInAzure(each)));
  const stateOf = (machine: Master | Worker): MachineState => {
    const { name, node, health, stopped } = machine;
    const passing = isChanging && health.state !== "healthy" ? passageOf(machine, record) : undefined;
    return {
      name,
      slot: slotOf(machine),
      kubernetesVersion: node?.kubeletVersion,
      ...(passing ? { state: passing } : health),
      poweredOff: stopped,
      cordoned: node?.cordoned,
    };
  };
  const { masters, successors = [], workers } = observation;
  return [...masters.map(stateOf), ...successors.map(waiting), ...workers.map(stateOf)];
}

function waiting(machine: VmFacts | InstanceFacts): MachineState {
  return { ...stateInAzure(machine), state: "waiting", reason: undefined };
}

// A scale set that has lost its slot's tag is still a pool's.
function slotOf(machine: VmFacts | InstanceFacts): string {
  return "scaleSet" in machine && !poolOfSlot(machine.slot) ? slotOfScaleSet(machine.scaleSet) : machine.slot;
}

function stateInAzure(machine: VmFacts | InstanceFacts): MachineState {
  const { name, stopped } = machine;
  const state = stopped ? ({ state: "broken", reason: "it is powered off" } as const) : ({ state: "unknown" } as const);
  return { name, slot: slotOf(machine), kubernetesVersion: undefined, ...state, poweredOff: stopped };
}

// A machine is unhealthy for a while at both ends of its life: before its pods run, and once its API server is stopped.
function passageOf(machine: Master | Worker, record: ClusterRecord): "joining" | "leaving" | undefined {
  const { name, slot, node, health, stopped, provisioning, createdAt } = machine;
  if (provisioning === "deleting") return "leaving";
  if (stopped || provisioning === "failed") return undefined;
  if (node?.cordoned && node.hasDrainMarkers && !node.cordonedFor) return "leaving";
  const binding = bindingOf(record, slot);
  const isProved = binding?.machine === name && binding.proved;
  const isNew = !node || binding?.machine === name || createdAt >= (record.run?.startedAt ?? Infinity);
  return health.state === "unhealthy" && isNew && !isProved ? "joining" : undefined;
}

/** One line for the control plane and one for each pool. */
export function describeState({ observation, machines: listed }: Reading, machines: readonly MachineState[]): string[] {
  if (!listed) return [];
  const slots = new Set([...(observation?.scaleSets ?? []), ...machines].map(({ slot }) => slot).filter(poolOfSlot));
  const describe = observation ? describeHealth : describePower;
  const masters = describe(machines.filter(({ slot }) => !poolOfSlot(slot)));
  if (observation) masters.push(`${masters.pop()}, ${describeQuorum(quorumOf(observation.members))}`);
  return alignColumns([
    ["control plane", ...masters],
    ...[...slots]
      .sort()
      .map((slot) => [`pool ${labelOfSlot(slot)}`, ...describe(machines.filter((each) => each.slot === slot))]),
  ]);
}

function describeHealth(machines: readonly MachineState[]): string[] {
  const versions = distinctVersions(machines.map(({ kubernetesVersion }) => kubernetesVersion));
  const { healthy, total } = shareOf(machines);
  const count = (label: string, test: (machine: MachineState) => boolean | undefined): string[] => {
    const { length } = machines.filter(test);
    return length > 0 ? [`${length} ${label}`] : [];
  };
  const shares = versions.map((version) => {
    const own = machines.filter(({ kubernetesVersion }) => kubernetesVersion === version);
    return `${shareOf(own).healthy} on ${version}`;
  });
  const parts = [
    `${healthy}/${total} healthy${versions.length > 1 ? ` (${shares.join(", ")})` : ""}`,
    ...count("waiting to join", ({ state }) => state === "waiting"),
    ...count("joining", ({ state }) => state === "joining"),
    ...count("leaving", ({ state }) => state === "leaving"),
    ...count("cordoned", ({ state, cordoned }) => cordoned && state !== "leaving"),
    ...count("powered off", ({ state, poweredOff }) => poweredOff && state !== "leaving"),
  ];
  return [versions.length > 1 ? "mixed" : (versions[0] ?? "-"), parts.join(", ")];
}

function describePower(machines: readonly MachineState[]): string[] {
  const powerOf = ({ state, poweredOff }: MachineState): string =>
    poweredOff ? "powered off" : state === "waiting" ? "waiting to join" : "running";
  const groups = [...groupBy(machines, powerOf)].map(
    ([power, own]) =>
      `${own.length} ${power} (${someOf(
        own.map(({ name }) => name),
        NAMES_SHOWN,
      )})`,
  );
  return [groups.join(", ") || "no machine"];
}
