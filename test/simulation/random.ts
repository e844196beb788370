import { createHash } from "node:crypto";

/** Numbers that follow from a seed alone. */
export class Random {
  bytes = Buffer.alloc(0);
  offset = 0;
  blocks = 0;

  constructor(readonly seed) {}

  below(limit) {
    if (this.offset === this.bytes.length) {
      this.bytes = createHash("shake128", { outputLength: 1024 }).update(`${this.seed} ${this.blocks++}`).digest();
      this.offset = 0;
    }
    this.offset += 4;
    return this.bytes.readUInt32LE(this.offset - 4) % limit;
  }

  chance(percent) {
    return this.below(100) < percent;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** Picks a key, by the weights that are its values. */
  weighted(weights) {
    let left = this.below(Object.values(weights).reduce((total, weight) => total + weight, 0));
    return Object.keys(weights).find((key) => (left -= weights[key]) < 0);
  }

  id() {
    return `${this.below(2 ** 32).toString(16)}-${this.below(2 ** 32).toString(16)}`;
  }
}
