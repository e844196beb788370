import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Beginning } from "../../model/stored/events";
import type { Checkout } from "../../model/update/applied-commit";
import { MINUTE } from "../../model/util/time";

const ANCESTORS_READ = 100;

export interface Git {
  /** How the checkout stands to `applied`, a commit's id. Undefined where Git cannot name a commit. */
  checkout(applied: string | undefined): Promise<Checkout | undefined>;
  /** The commit that is checked out, and whether a tracked file differs from it. */
  head(): Promise<Beginning["commit"]>;
}

export function gitIn(folder: string): Git {
  // A partial clone would otherwise ask its remote for a commit that it lacks.
  const env = { ...process.env, GIT_NO_LAZY_FETCH: "1" };
  const git = (...args: string[]): Promise<string | undefined> =>
    promisify(execFile)("git", args, { cwd: folder, env, timeout: MINUTE, maxBuffer: Infinity }).then(
      ({ stdout }) => stdout,
      () => undefined,
    );
  const isAncestor = async (first: string, second: string): Promise<boolean> =>
    (await git("merge-base", "--is-ancestor", "--", first, second)) !== undefined;
  return {
    async head() {
      const [id, status] = await Promise.all([
        git("rev-parse", "--verify", "HEAD"),
        git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no"),
      ]);
      return id ? { id: id.trim(), isModified: Boolean(status) } : undefined;
    },
    async checkout(applied) {
      // Only the raw format names the parents that a shallow clone has not fetched.
      const log = await git("rev-list", `--max-count=${ANCESTORS_READ}`, "--format=raw", "HEAD", "--");
      const [id, ...ancestors] = new Set(log?.match(/(?<=^(commit|parent) )[\da-f]{40,}/gm));
      if (!id) return undefined;
      const [shallow, isBehind, isAhead] = await Promise.all([
        git("rev-parse", "--is-shallow-repository"),
        applied !== undefined && isAncestor(id, applied),
        applied !== undefined && isAncestor(applied, id),
      ]);
      return { id, ancestors, isShallow: shallow?.trim() === "true", isBehind, isAhead };
    },
  };
}
