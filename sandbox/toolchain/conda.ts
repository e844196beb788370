import { existsSync } from "node:fs";
import { copyFile, readdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { Queue } from "../support/concurrency";
import { run } from "../support/processes";
import type { MakeContext, Recipe } from "./cache";
import { requireMicromamba } from "./requirements";

/** Each solve holds the channel's whole index in memory. */
const solves = new Queue();

async function install(args: readonly string[], { scratch, signal }: MakeContext): Promise<string> {
  const prefix = join(scratch, "prefix");
  const root = join(scratch, "mamba");
  // micromamba lists each environment in the home folder. So it gets another home, with the user's settings.
  const settings = { CONDARC: userFile(".condarc"), MAMBARC: userFile(".mambarc") };
  const env = { ...settings, ...process.env, HOME: scratch, MAMBA_ROOT_PREFIX: root, CONDA_PKGS_DIRS: root };
  const options = ["--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  await solves.add(() => run([requireMicromamba(), "create", ...options, ...args], { env, signal }));
  return prefix;
}

function userFile(name: string): string | undefined {
  return [join(homedir(), name)].find(existsSync);
}

/** A package with its libraries. Its programs are in `bin/`. */
export function condaEnvironment(name: string, spec: string): Recipe {
  return {
    name,
    inputs: spec,
    usualTime: "30 s",
    async make(output, context) {
      const prefix = await install([spec], context);
      for (const entry of await readdir(prefix)) await rename(join(prefix, entry), join(output, entry));
    },
  };
}

/** Programs that need no more than the C library, at the top of the entry. */
export function condaPrograms(name: string, specs: readonly string[], programs: readonly string[]): Recipe {
  return {
    name,
    inputs: { specs, programs },
    usualTime: "30 s",
    async make(output, context) {
      const prefix = await install(["--no-deps", ...specs], context);
      for (const program of programs) await copyFile(join(prefix, "bin", program), join(output, program));
    },
  };
}
