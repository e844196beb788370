import { join } from "node:path";
import { type Log, logToStderr } from "../support/log";
import { findProgram } from "../support/processes";
import { ensureEntry } from "./cache";
import { condaEnvironment } from "./conda";

const VERSIONS = { shellcheck: "0.11.0", actionlint: "1.7.12" };

/** Gives its path. It needs neither root nor the rest of the toolchain. */
export async function ensureLinter(name: keyof typeof VERSIONS, log: Log = logToStderr): Promise<string> {
  const recipe = condaEnvironment(name, `${name}=${VERSIONS[name]}`);
  return findProgram(name) ?? join(await ensureEntry(recipe, log), "bin", name);
}
