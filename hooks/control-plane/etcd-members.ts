// Changes to etcd's membership. Each reads the members afresh, so that it is safe to repeat.
import { canRemove, describeQuorum, isPresent, leaderOf, quorumOf } from "../../model/cluster/etcd-quorum";
import type { EtcdMember } from "../../model/cluster/facts";
import { MINUTE, SECOND } from "../../model/util/time";
import type { ClusterContext } from "../common/context";
import { retry } from "../support/clock";
import { Failure } from "../support/failure";

// etcd refuses a change until its members have been connected for some seconds.
const PERSISTENTLY = { within: MINUTE, longestPause: 3 * SECOND, isTransient: () => true };

export type MemberKey = { readonly name: string } | { readonly id: string };

/** `others` are the control plane nodes that stay. */
export async function requireQuorumWithout(
  context: ClusterContext,
  leaving: MemberKey,
  others: readonly string[],
): Promise<void> {
  await retry(context.clock, PERSISTENTLY, () => findRemovable(context, leaving, others));
}

export async function removeMember(
  context: ClusterContext,
  leaving: MemberKey,
  others: readonly string[],
): Promise<void> {
  await retry(context.clock, PERSISTENTLY, async () => {
    const found = await findRemovable(context, leaving, others);
    if (!found) return;
    await context.etcd.removeMember(found.via.name, found.member.id);
    context.progress.event(`removed ${found.member.name || found.member.id} from etcd`);
  });
}

/**
 * Moves leadership to the first of `others` that votes. A failure is ignored, because it only costs one election later.
 */
export async function moveLeadershipFrom(
  context: ClusterContext,
  master: string,
  others: readonly string[],
): Promise<void> {
  const members = await context.etcd.members(others);
  const voters = members.filter((member) => isPresent(member) && !member.isLearner);
  const newLeader = others.flatMap((name) => voters.filter((member) => member.name === name))[0];
  if (leaderOf(members)?.name !== master || !newLeader) return;
  await context.etcd.moveLeadership(master, newLeader.id).then(
    () => context.progress.event(`moved etcd's leadership to ${newLeader.name}`),
    () => context.progress.event(`could not move etcd's leadership off ${master}; etcd will elect a leader`),
  );
}

async function findRemovable(
  { etcd }: ClusterContext,
  leaving: MemberKey,
  others: readonly string[],
): Promise<{ member: EtcdMember; via: EtcdMember } | undefined> {
  const members = await etcd.members(others);
  const remedy = "Start or repair the other control plane nodes";
  const via = members.find((member) => isPresent(member) && !member.isLearner);
  if (!via)
    throw new Failure(
      "quorum",
      "No other etcd member answers and has a leader, so it is not safe to remove a member.",
      remedy,
    );
  const member = members.find(({ id, name }) => ("id" in leaving ? id === leaving.id : name === leaving.name));
  if (!member) return undefined;
  if (canRemove(members, member)) return { member, via };
  const left = describeQuorum(quorumOf(members.filter((other) => other !== member)));
  throw new Failure(
    "quorum",
    `Removing ${member.name || member.id} would leave ${left} answering, which is not a majority.`,
    remedy,
  );
}
