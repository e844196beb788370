import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";

const SIGNED_HEADERS = [
  "content-encoding",
  "content-language",
  "content-length",
  "content-md5",
  "content-type",
  "date",
  "if-modified-since",
  "if-match",
  "if-none-match",
  "if-unmodified-since",
  "range",
];

export interface SignedRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: IncomingHttpHeaders;
}

/** The Authorization header that the blob service's Shared Key scheme gives this request. */
export function sharedKeyAuthorization({ method, url, headers }: SignedRequest, account: string, key: string): string {
  const standard = SIGNED_HEADERS.map((name) =>
    name === "content-length" && headers[name] === "0" ? "" : (headers[name] ?? ""),
  );
  const custom = Object.keys(headers)
    .filter((name) => name.startsWith("x-ms-"))
    .sort((a, b) => a.localeCompare(b, "en"))
    .map((name) => `${name}:${String(headers[name])}`);
  const query = [...url.searchParams]
    .filter(([, value]) => value !== "")
    .map(([name, value]) => [name.toLowerCase(), value] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) => `${name}:${value}`);
  const text = [method, ...standard, ...custom, `/${account}${url.pathname}`, ...query].join("\n");
  return `SharedKey ${account}:${createHmac("sha256", Buffer.from(key, "base64")).update(text).digest("base64")}`;
}
