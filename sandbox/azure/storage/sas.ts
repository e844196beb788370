import { createHmac } from "node:crypto";
import type { SignedRequest } from "./shared-key";

/** The query parameters of a service SAS, around the resource, in the order in which they are signed since 2020-12-06. */
const BEFORE_RESOURCE = ["sp", "st", "se"];
const AFTER_RESOURCE = ["si", "sip", "spr", "sv", "sr", "snapshot", "ses", "rscc", "rscd", "rsce", "rscl", "rsct"];

export const SIGNATURE_PARAMETERS = [...BEFORE_RESOURCE, ...AFTER_RESOURCE, "sig"];

const PERMISSIONS: Readonly<Record<string, string>> = { GET: "r", "GET list": "l", PUT: "c", DELETE: "d" };

/**
 * Whether the URL holds a current SAS token, signed with this key, that allows reading, listing, adding or deleting
 * blobs.
 */
export function isSignedFor({ method, url }: SignedRequest, account: string, key: string, now: number): boolean {
  const value = (name: string): string => url.searchParams.get(name) ?? "";
  const path = decodeURIComponent(url.pathname);
  const container = path.split("/", 2).join("/");
  const text = [
    ...BEFORE_RESOURCE.map(value),
    `/blob/${account}${value("sr") === "c" ? container : path}`,
    ...AFTER_RESOURCE.map(value),
  ].join("\n");
  const isGenuine = createHmac("sha256", Buffer.from(key, "base64")).update(text).digest("base64") === value("sig");
  const needed = PERMISSIONS[`${method} ${value("comp")}`.trim()];
  // No such token covers the container itself.
  const isOfBlobs = path !== container || needed === "l";
  return (
    isGenuine && isOfBlobs && needed !== undefined && value("sp").includes(needed) && now < Date.parse(value("se"))
  );
}
