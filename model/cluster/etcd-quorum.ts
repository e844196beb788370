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

export function quorumOf(members: readonly EtcdMember[]): Quorum {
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
  return `${present}/${voters} etcd voters`;
}
