import { DAY } from "../util/time";

/** kubeadm's certificates last a year. Previews and `baton status` warn this long before their end. */
export const WARN_WITHIN = 90 * DAY;
/** From here on, any update replaces the masters, whose successors get new ones. */
const ROLL_WITHIN = 30 * DAY;

export function dateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

export function certificateFault(expiresAt: number | undefined, now: number): string | undefined {
  return expiresAt !== undefined && expiresAt - now <= ROLL_WITHIN
    ? `its certificates expire on ${dateOf(expiresAt)}`
    : undefined;
}

export function describeExpiry(expiresAt: number): string {
  return (
    `The masters' certificates expire on ${dateOf(expiresAt)}. Any upgrade renews them, ` +
    `and from ${dateOf(expiresAt - ROLL_WITHIN)} so does a plain pulumi up.`
  );
}
