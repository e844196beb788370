import { createHash } from "node:crypto";

/** These are a tenth of Azure's times. Each timing lies between a third and five thirds of its mean. */
const MEAN_MS = { boot: 18_000, stop: 6000, delete: 6000 };
export const POD_START_MS = 1000;

/** A machine's place among the old or the new ones of its pool, in the order in which they were made. */
export interface Place {
  readonly pool: string;
  readonly ordinal: number;
}

/** `pod` counts a machine's pods in the order in which they are told to stop. */
export type Timings = (what: keyof typeof MEAN_MS, place: Place, pod?: number) => number;

export function timingsOf(seed: number): Timings {
  return (what, { pool, ordinal }, pod = 0) => {
    const share =
      createHash("sha256").update([seed, what, pool, ordinal, pod].join()).digest().readUInt32BE() / 2 ** 32;
    return (MEAN_MS[what] * (1 + 4 * share)) / 3;
  };
}
