import { DAY } from "../util/time";

/** kubeadm's certificates last a year. Previews and `baton status` warn this long before their end. */
export const WARN_WITHIN = 90 * DAY;
/** Within this time of expiry, any update replaces the control plane nodes, and the new ones get new certificates. */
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
    `The control plane's certificates expire on ${dateOf(expiresAt)}. Any upgrade renews them. From ` +
    `${dateOf(expiresAt - ROLL_WITHIN)}, a plain pulumi up renews them too.`
  );
}
