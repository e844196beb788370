// The checks that keep etcd's quorum, and an API server that answers.
import { canRemove, isPresentVoter, quorumOf } from "../cluster/etcd-quorum";
import { masterSlotsOf } from "../spec/cluster-spec";
import { bindingOf } from "../stored/record";
import type { Check } from "./request";

const REMEDY = "Start or repair the other control plane nodes";

export const quorum: Check = ({ name }, _, { members, machines }) => {
  const member = members.find((each) => each.name === name);
  if (!member || canRemove(members, member)) return undefined;
  // A voter that follows a leader shows that a majority is up, also where some of it cannot be asked. A member whose
  // machine is off or gone is no part of that majority.
  const isDown = !member.status && !machines.some((each) => each.name === name && !each.stopped);
  if (isDown && quorumOf(members).present > 0) return undefined;
  const { present, voters } = quorumOf(members.filter((other) => other !== member));
  const cause = `Removing ${name || member.id} would leave ${present}/${voters} etcd voters answering, which is not a majority.`;
  return { kind: "quorum", cause, remedy: REMEDY };
};

/** A node that serves goes only once another serves in its slot. A surplus node waits for every slot. */
export const successor: Check = ({ name }, { asker }, evidence) => {
  const { record, members, machines } = evidence;
  const slot = machines.find((machine) => machine.name === name)?.slot;
  if (asker.purpose === "destroy" || slot === undefined || !isPresentVoter(members, name)) return undefined;
  const serves = (other: string): boolean =>
    other !== name && isPresentVoter(members, other) && evidence.readyApiServers.includes(other);
  const [declared, own] = [masterSlotsOf(asker.spec), bindingOf(record, slot)];
  const isFilled = (each: string): boolean => {
    const binding = bindingOf(record, each);
    return binding?.proved === true && serves(binding.machine);
  };
  const hasNeverServed = own?.machine === name && !own.proved;
  const isCovered = hasNeverServed
    ? machines.some((other) => serves(other.name))
    : (declared.includes(slot) ? [slot] : declared).every(isFilled);
  if (isCovered) return undefined;
  const cause = `No other control plane node serves in the place of ${name}, so Baton will not stop it.`;
  return { kind: "no-successor", cause, remedy: REMEDY };
};

/** An API server that outlived its member would fail requests until the load balancer noticed. */
export const apiServerStopped: Check = ({ name }, { done = [] }, { machines }) => {
  const machine = machines.find((each) => each.name === name);
  if (!machine || machine.stopped || machine.provisioning === "deleting" || done.includes("stopped")) return undefined;
  return { kind: "api-server-runs", cause: `The API server on ${name} has not been stopped.` };
};

/** A deleted VM's member would count against the quorum, and with one control plane node would end it. */
export const leftEtcd: Check = ({ name }, _, { members }) =>
  members.some((member) => member.name === name)
    ? { kind: "still-a-member", cause: `${name} is still a member of etcd.` }
    : undefined;
