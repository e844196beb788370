import { SECOND } from "../util/time";

// Azure lets a scale set take 12 updates, and as many deletes, and then one every 15 seconds. Two are left for others.
const BURST = 10;
const REFILL = 15 * SECOND;

/** Spaces one kind of write further apart as Azure's allowance runs down, so that it never runs out. */
export class WriteBudget {
  private spent = 0;
  private lastAt = -Infinity;

  get nextAt(): number {
    return this.lastAt + REFILL * (this.spent / BURST) ** 2;
  }

  spend(now: number): void {
    this.spent = Math.max(0, this.spent - (now - this.lastAt) / REFILL) + 1;
    this.lastAt = now;
  }
}
