// The steps of a retirement that only a control plane node has.
import { stopApiServerScript } from "../../model/boot/maintenance";
import { answeringAmong, isPresentVoter, leaderOf } from "../../model/cluster/etcd-quorum";
import type { EtcdMember } from "../../model/cluster/facts";
import type { Evidence } from "../../model/guard/request";
import type { PermitFor } from "../../model/guard/verdict";
import { withMarkForReplacement } from "../../model/stored/record";
import { NOT_SEEN } from "../../model/util/seen";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { changeHeldRecord } from "../common/record";
import { asFailure, Failure } from "../support/failure";

export async function stopApiServer(
  context: PlanContext,
  live: LiveWorkloads,
  { name }: PermitFor<"apiServer">,
): Promise<void> {
  const { cloud, plan, progress } = context;
  // The script may still run after this hook is killed. The mark keeps a later plan from adopting the node.
  await changeHeldRecord(context, (record) => withMarkForReplacement(record, name));
  progress.note(`stopping the API server on ${name}`);
  const outcome = await cloud
    .runScript(name, stopApiServerScript(), { name: "stop", location: plan.spec.location, once: false })
    .catch((thrown: unknown) => ({ succeeded: false, output: asFailure(thrown).message }));
  // A machine that has stopped responding may run no command at all, and it must still be replaceable.
  if (outcome.succeeded || live.nodes.get(name)?.ready !== "yes") return;
  throw new Failure(
    "stop-failed",
    `The API server on ${name} did not stop, so its etcd member was not removed.\n${outcome.output}`,
  );
}

/** Returns etcd's refusal, which may pass: it accepts no change until its members have been connected for a while. */
export async function removeMember(
  { etcd, progress }: PlanContext,
  permit: PermitFor<"member">,
  { members }: Evidence,
): Promise<Failure | undefined> {
  const [via] = otherVoters(members, permit.name);
  try {
    await etcd.removeMember(permit, via?.name ?? "");
    progress.note(`removed ${permit.name || permit.id} from etcd`);
    return undefined;
  } catch (thrown) {
    return asFailure(thrown);
  }
}

/** Moves leadership to the newest node, which will stay. A failure is ignored, because it only costs one election later. */
export async function moveLeadershipFrom(
  { etcd, progress }: PlanContext,
  master: string,
  { members, machines }: Evidence,
): Promise<void> {
  if (members === NOT_SEEN || machines === NOT_SEEN || leaderOf(members)?.name !== master) return;
  const createdAt = (member: EtcdMember): number => machines.find(({ name }) => name === member.name)?.createdAt ?? 0;
  const [newLeader] = otherVoters(members, master).sort((a, b) => createdAt(b) - createdAt(a));
  if (!newLeader) return;
  await etcd.moveLeadership(master, newLeader.id).then(
    () => progress.note(`moved etcd's leadership to ${newLeader.name}`),
    () => progress.note(`could not move etcd's leadership off ${master}; etcd will elect a leader`),
  );
}

function otherVoters(members: Evidence["members"], master: string): EtcdMember[] {
  return answeringAmong(members).filter(({ name }) => name !== master && isPresentVoter(members, name));
}
