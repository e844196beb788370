// The decisions of a pool's rollout. The hook asks again after every change, so boots, drains and deletes overlap.

export interface PoolMember {
  readonly name: string;
  /** In the current scale set, at the target version, and not marked for replacement. */
  readonly current: boolean;
  readonly usable: boolean;
  /** Being drained or deleted. It counts towards the surge until Azure has let go of it. */
  readonly leaving: boolean;
}

export interface PoolState {
  readonly count: number;
  readonly surge: number;
  /** In the order in which Azure made them. */
  readonly members: readonly PoolMember[];
  /** Machines asked for that Azure does not list yet. */
  readonly ordered: number;
  /** False until the first usable new node has passed its checks. */
  readonly canaryPassed: boolean;
}

export interface RolloutStep {
  readonly grow: number;
  /** Taint the outdated nodes, so that evicted pods go to nodes that will stay. */
  readonly steerAway: boolean;
  readonly retire: readonly string[];
  readonly done: boolean;
}

export function surgeOf(maxSurge: number | string, count: number): number {
  return Math.max(1, typeof maxSurge === "number" ? maxSurge : Math.ceil((count * parseInt(maxSurge, 10)) / 100));
}

/** How many boots and drains a roll does one after another: the canary, then a surge at a time. */
export function roundsOf(maxSurge: number | string, count: number, machines: number): number {
  return 1 + Math.ceil((machines - 1) / surgeOf(maxSurge, count));
}

export function decideRollout(state: PoolState): RolloutStep {
  const { count, members, ordered } = state;
  const staying = members.filter((member) => member.current && !member.leaving);
  const proved = count === 0 || (state.canaryPassed && staying.some((member) => member.usable));
  const settled = members.length === count && staying.length === count && staying.every((member) => member.usable);
  return {
    grow: growth(state, staying.length + ordered, proved),
    steerAway: proved,
    retire: proved ? departures(state, staying) : [],
    done: settled && proved && ordered === 0,
  };
}

function growth({ count, surge, members, ordered }: PoolState, present: number, proved: boolean): number {
  const outdated = members.filter((member) => !member.current).length;
  // A pool that shrinks as it rolls starts above its count, and still needs room for the canary.
  const room = Math.max(count, proved ? 0 : outdated) + surge - members.length - ordered;
  // With nothing to take over from, a pool's first nodes need no canary.
  const wanted = (proved || outdated === 0 ? count : 1) - present;
  return Math.max(0, Math.min(wanted, room));
}

function departures({ count, surge, members }: PoolState, staying: readonly PoolMember[]): string[] {
  const outdated = members.filter((member) => !member.current && !member.leaving);
  const newestFirst = staying.toReversed().toSorted((a, b) => Number(a.usable) - Number(b.usable));
  const candidates = [...outdated, ...newestFirst.slice(0, Math.max(0, staying.length - count))];
  let spare = members.filter((member) => member.usable && !member.leaving).length - count;
  const allowed = candidates
    .toSorted((a, b) => Number(a.usable) - Number(b.usable))
    .filter((member) => !member.usable || spare-- > 0);
  const free = surge - members.filter((member) => member.leaving).length;
  return allowed.slice(0, Math.max(0, free)).map(({ name }) => name);
}
