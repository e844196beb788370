import { join } from "node:path";
import { type Log, logToStderr } from "../log";
import { findProgram } from "../processes";
import { ensureEntry } from "./cache";
import { condaEnvironment } from "./conda";

/** The path of `shellcheck`. It needs neither root nor the rest of the toolchain. */
export async function ensureShellcheck(log: Log = logToStderr): Promise<string> {
  const installed = findProgram("shellcheck");
  if (installed) return installed;
  return join(await ensureEntry(condaEnvironment("shellcheck", "shellcheck=0.11.0"), log), "bin", "shellcheck");
}
