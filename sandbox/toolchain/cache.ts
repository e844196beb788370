import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Log, messageOf } from "../support/log";
import { cacheHome } from "../support/paths";

export interface Recipe {
  readonly name: string;
  /** Everything that decides the content. A change makes a new entry. */
  readonly inputs: unknown;
  readonly usualTime: string;
  /** Fills the empty folder `output`, which is renamed afterwards. `scratch` is thrown away. */
  make(output: string, context: MakeContext): Promise<void>;
}

export interface MakeContext {
  readonly scratch: string;
  readonly log: Log;
  readonly signal?: AbortSignal;
}

const stagingFolder = (): string => join(cacheHome(), "staging");

export function entryPath({ name, inputs }: Recipe): string {
  const hash = createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12);
  return join(cacheHome(), "toolchain", `${name}-${hash}`);
}

export function isCached(recipe: Recipe): boolean {
  return existsSync(entryPath(recipe));
}

/** Gives the recipe's folder, making it if need be. An entry is either whole or absent. */
export async function ensureEntry(recipe: Recipe, log: Log, signal?: AbortSignal): Promise<string> {
  const entry = entryPath(recipe);
  if (existsSync(entry)) return entry;

  log(`${recipe.name}: setting up (usually ${recipe.usualTime})`);
  const startedAt = Date.now();
  await mkdir(join(cacheHome(), "toolchain"), { recursive: true });
  await mkdir(stagingFolder(), { recursive: true });
  const scratch = await mkdtemp(join(stagingFolder(), `${process.pid}-`));
  try {
    const output = join(scratch, "output");
    await mkdir(output);
    await recipe.make(output, { scratch, signal, log: (line) => log(`${recipe.name}: ${line}`) });
    await rename(output, entry);
  } catch (error) {
    // Another process may have been quicker.
    if (!existsSync(entry)) throw new Error(`Could not set up ${recipe.name}: ${messageOf(error)}`, { cause: error });
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
  log(`${recipe.name}: ready after ${Math.round((Date.now() - startedAt) / 1000)} s`);
  return entry;
}

/** Removes what interrupted runs left half made. */
export async function removeAbandonedWork(): Promise<void> {
  if (!existsSync(stagingFolder())) return;
  for (const name of await readdir(stagingFolder())) {
    const ownerIsAlive = existsSync(`/proc/${Number.parseInt(name)}`);
    if (!ownerIsAlive) await rm(join(stagingFolder(), name), { recursive: true, force: true, maxRetries: 5 });
  }
}
