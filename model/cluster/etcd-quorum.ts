import { NOT_SEEN, type Seen } from "../util/seen";
import type { EtcdMember } from "./facts";

export interface Quorum {
  readonly voters: number;
  /** Voters that answer and follow a leader. */
  readonly present: number;
}

export function majorityOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

/** A member with an alarm still votes; one that knows no leader is cut off. */
export function isPresent(member: EtcdMember): boolean {
  return member.status !== undefined && !member.status.errors.some((text) => text.includes("no leader"));
}

/** Members that were not seen give no voters, which `describeQuorum` and the rules tell from a lost quorum. */
export function quorumOf(members: Seen<readonly EtcdMember[]>): Quorum {
  if (members === NOT_SEEN) return { voters: 0, present: 0 };
  const voters = members.filter((member) => !member.isLearner);
  return { voters: voters.length, present: voters.filter(isPresent).length };
}

export function holds({ voters, present }: Quorum): boolean {
  return present >= majorityOf(voters);
}

/**
 * Whether the other voters are a majority by themselves. That they follow a leader also shows that the removal can be
 * committed, even where the leaving member can no longer be asked.
 */
export function canRemove(members: readonly EtcdMember[], leaving: EtcdMember): boolean {
  return holds(quorumOf(members.filter((member) => member.id !== leaving.id)));
}

export function leaderOf(members: readonly EtcdMember[]): EtcdMember | undefined {
  const leaderId = members.find(isPresent)?.status?.leaderId;
  return members.find((member) => member.id === leaderId);
}

export function describeQuorum({ voters, present }: Quorum): string {
  return voters === 0 ? "etcd not seen" : `${present}/${voters} etcd voters`;
}

/** The members that answered for themselves. */
export function answeringAmong(members: Seen<readonly EtcdMember[]>): Required<EtcdMember>[] {
  return members === NOT_SEEN ? [] : members.filter((member): member is Required<EtcdMember> => !!member.status);
}

/** Whether this control plane node's member votes, answers and follows a leader. */
export function isPresentVoter(members: Seen<readonly EtcdMember[]>, name: string): boolean {
  return answeringAmong(members).some((member) => member.name === name && !member.isLearner && isPresent(member));
}
