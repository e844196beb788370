// The checks on who asks, and on whether Azure's lists can be believed.
import { isDead } from "../cluster/facts";
import type { ClusterRecord, Holder } from "../stored/record";
import { mistaggedAmong } from "../update/machine-tags";
import { someOf } from "../util/text";
import { mayRemain } from "../workloads/treatment";
import type { Check, Objection } from "./request";

export const holder: Check = (_, { asker }, { record }) =>
  record.holder?.id === asker.id ? undefined : takenOverBy(record.holder);

export function takenOverBy(other: Holder | undefined): Objection {
  const cause = `This run no longer holds the cluster${other ? `, since ${other.description} has begun` : ""}.`;
  return { kind: "taken-over", cause, remedy: "Wait for that to finish", isFinal: true };
}

/** Machines are found by their tags, so while one is wrong, any list may lack a machine that serves. */
export const tags: Check = (_removal, _question, { resources, record, nodesIfSeen }) => {
  const wrong = mistaggedAmong(resources, record, nodesIfSeen?.values() ?? []).map(({ name }) => name);
  if (wrong.length === 0) return undefined;
  return { kind: "missing-tag", cause: `The tags of ${someOf(wrong)} are missing or wrong.`, isFinal: true };
};

export const RESTORE_CANCELLED: Objection = {
  kind: "restore-cancelled",
  cause: "The restore was cancelled, so it deletes nothing.",
  isFinal: true,
};

/** A restore deletes the old control plane nodes only for a snapshot that has passed its test on a running node. */
export const restore: Check = ({ kind, name }, { hasFailed }, { record, machines }) => {
  if (hasFailed && !isProvedMaster(record, name)) return undefined;
  if (!record.restore) return RESTORE_CANCELLED;
  // A cluster that has never served holds nothing to lose, and what an earlier try has left is in the way.
  if (!record.founded) return undefined;
  const { testedOn } = record.restore;
  const successor = machines.find((machine) => machine.name === testedOn);
  const isMaster = kind === "machine" && machines.some((machine) => machine.name === name && !("scaleSet" in machine));
  if (isMaster ? successor && !successor.stopped : testedOn) return undefined;
  const cause = `No running node holds a tested snapshot, so Baton will not delete ${name}.`;
  return { kind: "restore-untested", cause, isFinal: true };
};

/** It takes two witnesses to show that a machine is gone: Azure, and the silence of its kubelet. */
export const gone: Check = ({ kind, name }, { done = [] }, evidence) => {
  if (done.includes("deleted")) return undefined;
  const { machines, nodes } = evidence;
  const exists = machines.some((machine) => machine.name === name);
  // The member of a machine that exists is judged by the other checks.
  if (exists ? kind === "member" : (nodes.get(name)?.ready ?? "unknown") === "unknown") return undefined;
  return {
    kind: "stray-node",
    cause: `The kubelet of Node ${name} still reports, but its machine is not among the cluster's in Azure.`,
    remedy: "Move the machine back into the cluster's resource group, or drain and delete the Node",
  };
};

export const drained: Check = ({ name }, { done = [], stopWithNode = [] }, evidence) => {
  const [machine, node] = [evidence.machines.find((each) => each.name === name), evidence.nodes.get(name)];
  if (!machine || !node || isDead({ ...machine, node }) || done.includes("stopped")) return undefined;
  const isEmpty = (): boolean =>
    evidence.pods.every(
      (pod) => mayRemain(pod, node, evidence.daemonSets, evidence.now) || stopWithNode.includes(pod.uid),
    );
  if (done.includes("drained") && node.cordoned && isEmpty()) return undefined;
  return { kind: "undrained", cause: `${name} was uncordoned, or got new pods, after each drain.` };
};

/**
 * A drained node holds the images and the room that its pods had, so it is their way back until they are ready again.
 */
export const workloadsBack: Check = ({ name }, { done = [] }, evidence) => {
  if (!done.includes("drained") || done.includes("stopped") || evidence.awaitedWorkloads.length === 0) return undefined;
  return { kind: "workloads-away", cause: `${name} is kept until ${someOf(evidence.awaitedWorkloads)} has come back.` };
};

function isProvedMaster(record: ClusterRecord, name: string): boolean {
  return Object.values(record.tickets).some(({ machine, proved }) => machine === name && proved);
}
