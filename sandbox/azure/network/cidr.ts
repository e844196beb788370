import { IPv4 } from "ipaddr.js";
import { z } from "zod";

export const cidr = z
  .cidrv4()
  .refine((text) => !IPv4.isValidCIDR(text) || bounds(text).first === toNumber(text), "Host bits must be zero");

function toNumber(addressOrRange: string): number {
  return Buffer.from(IPv4.parse(addressOrRange.replace(/\/.*/, "")).toByteArray()).readUInt32BE();
}

function bounds(addressOrRange: string): { first: number; last: number } {
  const size = 2 ** (32 - prefixLength(addressOrRange));
  const first = Math.floor(toNumber(addressOrRange) / size) * size;
  return { first, last: first + size - 1 };
}

export function prefixLength(addressOrRange: string): number {
  return Number(addressOrRange.split("/")[1] ?? 32);
}

export function overlaps(left: string, right: string): boolean {
  return bounds(left).first <= bounds(right).last && bounds(right).first <= bounds(left).last;
}

export function contains(range: string, addressOrRange: string): boolean {
  return bounds(range).first <= bounds(addressOrRange).first && bounds(addressOrRange).last <= bounds(range).last;
}

/** Azure keeps the first four addresses of a subnet, and the last. */
export function isReserved(range: string, address: string): boolean {
  return toNumber(address) < bounds(range).first + 4 || toNumber(address) === bounds(range).last;
}

export function firstFreeAddress(range: string, taken: ReadonlySet<string | undefined>): string | undefined {
  const { first, last } = bounds(range);
  for (let candidate = first + 4; candidate < last; candidate++) {
    const address = [24, 16, 8, 0].map((shift) => (candidate >>> shift) & 255).join(".");
    if (!taken.has(address)) return address;
  }
  return undefined;
}
