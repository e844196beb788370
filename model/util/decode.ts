import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** The text of a user's file, as an editor or PowerShell saved it: UTF-8, or UTF-16 with a byte order mark. */
export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}
