import { createHmac } from "node:crypto";
import type { SignedRequest } from "./shared-key";

/** The query parameters of a service SAS, around the resource, in the order in which they are signed since 2020-12-06. */
const BEFORE_RESOURCE = ["sp", "st", "se"];
const AFTER_RESOURCE = ["si", "sip", "spr", "sv", "sr", "snapshot", "ses", "rscc", "rscd", "rsce", "rscl", "rsct"];

/** Whether the address holds a current signature of this key's that allows reading this blob. Nothing else is modelled. */
export function allowsRead({ method, url }: SignedRequest, account: string, key: string, now: number): boolean {
  const value = (name: string): string => url.searchParams.get(name) ?? "";
  const resource = `/blob/${account}${decodeURIComponent(url.pathname)}`;
  const text = [...BEFORE_RESOURCE.map(value), resource, ...AFTER_RESOURCE.map(value)].join("\n");
  const isGenuine = createHmac("sha256", Buffer.from(key, "base64")).update(text).digest("base64") === value("sig");
  return (
    isGenuine && method === "GET" && value("sr") === "b" && value("sp").includes("r") && now < Date.parse(value("se"))
  );
}
