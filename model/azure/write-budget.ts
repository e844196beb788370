import { SECOND } from "../util/time";

// Azure lets a scale set take 12 updates, and then one every 15 seconds. One is left for others.
const BURST = 11;
const REFILL = 15 * SECOND;

/** Spaces a scale set's requests for machines further apart as Azure's allowance runs down, so that it never runs out. */
export class WriteBudget {
  private spent = 0;
  private lastAt = -Infinity;

  /** `share` is the part that this request has of all the machines still to come. One that is large enough need not wait. */
  allows(now: number, share: number): boolean {
    const left = Math.floor(BURST - this.spentAt(now));
    return share * left >= 1 || now >= this.lastAt + REFILL * Math.sqrt(this.spent / BURST);
  }

  spend(now: number): void {
    this.spent = this.spentAt(now) + 1;
    this.lastAt = now;
  }

  private spentAt(now: number): number {
    return Math.max(0, this.spent - (now - this.lastAt) / REFILL);
  }
}
