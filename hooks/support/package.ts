import { dirname, join } from "node:path";

/** A file of this copy of Baton, by its path from the package's folder. */
export function packageFile(path: string): string {
  return join(dirname(require.resolve("baton/package.json")), path);
}
