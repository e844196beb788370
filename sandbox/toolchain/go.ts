import { readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import semver from "semver";
import { Queue } from "../support/concurrency";
import { cacheHome, dataFile } from "../support/paths";
import { findProgram, run } from "../support/processes";
import { ensureEntry, type MakeContext } from "./cache";
import { condaEnvironment } from "./conda";

export interface GoBuild {
  /** A folder of `toolchain/go/`. */
  readonly module: string;
  /** The package of each program, by the program's name. */
  readonly programs: Readonly<Record<string, string>>;
  /** Optimising nearly doubles the build's time, and only etcd is busy enough to repay it. */
  readonly optimise?: boolean;
  /** A `variable=value` that the linker sets. */
  readonly versionStamp?: string;
}

/** From this version on, Go itself fetches the exact compiler that a `go.mod` names. */
const OLDEST_GO = "1.21.0";
const CONDA_GO = "go-nocgo=1.26.3";

/** One build already uses every core. Downloads do not wait for their turn. */
const compilations = new Queue();
let compiler: Promise<string> | undefined;

const moduleFolder = (build: GoBuild): string => dataFile(`toolchain/go/${build.module}`);
const privateCaches = (): string => join(cacheHome(), "go");

export function moduleSources(build: GoBuild): string[] {
  const folder = moduleFolder(build);
  return readdirSync(folder)
    .sort()
    .map((name) => readFileSync(join(folder, name), "utf8"));
}

export async function buildGoPrograms(build: GoBuild, output: string, context: MakeContext): Promise<void> {
  const go = await (compiler ??= ensureCompiler(context));
  const options = { cwd: moduleFolder(build), env: goEnvironment(context.scratch), signal: context.signal };
  const flags = [
    "-trimpath",
    "-buildvcs=false",
    ...(build.optimise ? [] : ["-gcflags=all=-N -l -dwarf=false"]),
    `-ldflags=-s -w${build.versionStamp ? ` -X ${build.versionStamp}` : ""}`,
  ];

  // Unlike `go mod download`, this fetches only the modules that get compiled.
  await run([go, "list", "-deps", ...Object.values(build.programs)], options);
  await compilations.add(async () => {
    context.log("compiling");
    for (const [name, goPackage] of Object.entries(build.programs)) {
      await run([go, "build", ...flags, "-o", join(output, name), goPackage], options);
    }
  });
}

/** They hold about 10 GB. Until every build has succeeded they stay, so that a rerun goes on from where it stood. */
export async function removeGoCaches(): Promise<void> {
  await rm(privateCaches(), { recursive: true, force: true });
}

function goEnvironment(scratch: string): NodeJS.ProcessEnv {
  return {
    GOCACHE: join(privateCaches(), "build"),
    GOMODCACHE: join(privateCaches(), "modules"),
    GOPATH: join(privateCaches(), "path"),
    // Trades memory for the time that the compiler spends collecting garbage.
    GOGC: "400",
    GOMEMLIMIT: "2GiB",
    ...process.env,
    GOROOT: undefined,
    GOTMPDIR: scratch,
    GOTOOLCHAIN: "auto",
    GOWORK: "off",
    CGO_ENABLED: "0",
  };
}

async function ensureCompiler({ log, signal }: MakeContext): Promise<string> {
  const installed = findProgram("go");
  const version = installed && semver.coerce(await run([installed, "version"]).catch(() => ""));
  if (installed && version && semver.gte(version, OLDEST_GO)) return installed;
  return join(await ensureEntry(condaEnvironment("go", CONDA_GO), log, signal), "bin", "go");
}
