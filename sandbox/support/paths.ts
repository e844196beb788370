import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** The same folder whether this runs from the sources or from `dist/`. */
export const PACKAGE_ROOT = dirname(require.resolve("baton/package.json"));

/** A script or Go module of the sandbox. The compiler does not copy those to `dist/`. */
export function dataFile(path: string): string {
  return join(PACKAGE_ROOT, "sandbox", path);
}

export function compiledFile(path: string): string {
  return join(PACKAGE_ROOT, "dist", path);
}

export function cacheHome(): string {
  const { BATON_SANDBOX_HOME, XDG_CACHE_HOME } = process.env;
  return resolve(BATON_SANDBOX_HOME || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "baton-sandbox"));
}
