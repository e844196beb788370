// The time of an ideal roll, which waits only for machines, pods and budgets, and obeys Baton's rules for workloads. It
// shares no code with the rollout.
import { type Timings, POD_START_MS } from "../../hollow/timings";

/** How long a workload's first moved pod must have been ready before its other pods follow. */
const FIRST_POD_READY_MS = 5000;

/** Azure lets a scale set take 12 updates, and then one every 15 seconds. */
const [BUCKET, REFILL_MS] = [12, 15_000];

export interface PoolShape {
  readonly pool: string;
  /** For each old machine in turn, the group of each of its pods. */
  readonly machines: readonly (readonly string[])[];
  readonly surge: number;
  /** How many pods of a group may be unavailable at once. */
  readonly budget: number;
}

/**
 * One canary, then a new machine whenever the surge has room, and a drain whenever one has booted. One
 * pod of each group moves first, and a machine is deleted once its pods have stopped and are back. In milliseconds.
 * `waitToOrder` gives 0 if machines may be requested now, and then counts that request.
 */
export function lowerBoundOf(
  { pool, machines, surge, budget }: PoolShape,
  timings: Timings,
  waitToOrder: (now: number, isLast: boolean) => number = () => 0,
): number {
  const agenda = new Agenda();
  const budgets = new Map<string, Slots>();
  let [ordered, booted, gone, endedAt] = [0, 0, 0, 0];

  const order = (): void => {
    const wanted = booted === 0 ? 1 : Math.min(machines.length, gone + surge);
    const wait = ordered < wanted ? waitToOrder(agenda.now, wanted === machines.length) : 0;
    if (wait > 0) return agenda.after(wait, order);
    while (ordered < wanted) {
      agenda.after(timings("boot", { pool, ordinal: ordered++ }), () => {
        drainAndDelete(booted++);
        order();
      });
    }
  };

  const drainAndDelete = (ordinal: number): void => {
    const [groups = [], place] = [machines[ordinal], { pool, ordinal }];
    let [evicted, stopped, back] = [0, 0, 0];
    const deleteIfEmpty = (): void => {
      if (stopped < groups.length || back < groups.length) return;
      agenda.after(timings("delete", place), () => {
        gone++;
        endedAt = agenda.now;
        order();
      });
    };
    for (const group of groups) {
      const isFirst = !budgets.has(group);
      const slots = budgets.get(group) ?? new Slots(1);
      budgets.set(group, slots);
      slots.take(() => {
        agenda.after(POD_START_MS + (isFirst ? FIRST_POD_READY_MS : 0), () => {
          for (let freed = 0; freed < (isFirst ? budget : 1); freed++) slots.give();
          back++;
          deleteIfEmpty();
        });
        agenda.after(timings("stop", place, evicted++), () => {
          stopped++;
          deleteIfEmpty();
        });
      });
    }
    deleteIfEmpty();
  };

  order();
  agenda.runOut();
  return endedAt;
}

/** The same schedule within Azure's throttle. It tries each even spacing of its requests, and keeps the best. */
export function throttledLowerBoundOf(shape: PoolShape, timings: Timings): number {
  const spacings = Array.from({ length: 61 }, (_, index) => (index * REFILL_MS) / 60);
  const timeWith = (spacing: number): number => {
    // The bucket is full again at `fullAt`.
    let [fullAt, lastAt] = [0, -Infinity];
    return lowerBoundOf(shape, timings, (now, isLast) => {
      const wait = Math.ceil(Math.max(fullAt - (BUCKET - 1) * REFILL_MS, isLast ? 0 : lastAt + spacing) - now);
      if (wait > 0) return wait;
      [fullAt, lastAt] = [Math.max(fullAt, now) + REFILL_MS, now];
      return 0;
    });
  };
  return Math.min(...spacings.map(timeWith));
}

class Agenda {
  now = 0;
  private readonly events: { at: number; act: () => void }[] = [];

  after(delay: number, act: () => void): void {
    const at = this.now + delay;
    this.events.splice(this.events.findLastIndex((event) => event.at <= at) + 1, 0, { at, act });
  }

  runOut(): void {
    for (let event = this.events.shift(); event; event = this.events.shift()) {
      this.now = event.at;
      event.act();
    }
  }
}

class Slots {
  private readonly waiting: (() => void)[] = [];

  constructor(private free: number) {}

  take(use: () => void): void {
    if (this.free-- > 0) use();
    else this.waiting.push(use);
  }

  give(): void {
    this.free++;
    this.waiting.shift()?.();
  }
}
