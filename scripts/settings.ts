// Rewrites the table of flags, feature gates, admission plugins and kubelet fields, from the programs of each minor in
// the release table. It needs what the sandbox needs, and `npm run generate` after it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { RELEASES } from "../model/kubernetes/releases";
import type { Availability } from "../model/kubernetes/settings";
import { logToStderr } from "../sandbox/support/log";
import { ensureEntry } from "../sandbox/toolchain/cache";
import { CONTROL_PLANE_PROGRAMS, kubernetesRecipe, versionOfMinor } from "../sandbox/toolchain/kubernetes";
import { etcdRecipe } from "../sandbox/toolchain/recipes";
import {
  etcdFlags,
  knownFlags,
  knownGates,
  knownPlugins,
  listedFlags,
  listedGates,
  listedPlugins,
} from "./programs/ask";
import { GoBinary } from "./programs/go-binary";
import { kubeletFields, possibleFlags, possibleGates } from "./programs/names";
import { type FoundSetting, type FoundSettings, tableSource } from "./programs/table";

const TABLE = "model/kubernetes/settings-table.ts";

/** These are declared by the library that keeps the gates, and not in a list of features. */
const GROUP_GATES = ["AllAlpha", "AllBeta"];

type Found = Map<string, FoundSetting>;

/** `folder` holds the programs of one version. */
export async function findSettings(folder: string): Promise<FoundSettings> {
  const apiServer = join(folder, "kube-apiserver");
  const found: Record<string, Found> = {
    "admission plugin": present(await knownPlugins(apiServer, await listedPlugins(apiServer))),
  };
  for (const name of [...CONTROL_PLANE_PROGRAMS, "kubelet"]) {
    const program = join(folder, name);
    const binary = new GoBinary(program);
    found[`${name} feature gate`] = await findGates(program, binary);
    if (name === "kubelet") found["kubelet field"] = findFields(binary);
    else found[`${name} flag`] = await findFlags(program, binary);
  }
  return found;
}

/** By etcd's version. Each is also asked for the flags that only another's help lists. */
export async function findEtcdFlags(): Promise<Map<string, Found>> {
  const programs = new Map<string, string>();
  for (const { etcd } of RELEASES) programs.set(etcd, join(await ensureEntry(etcdRecipe(etcd), logToStderr), "etcd"));
  const names = (await Promise.all([...programs.values()].map((program) => etcdFlags(program)))).flat();
  const found = [...programs].map(
    async ([version, program]) => [version, present(await etcdFlags(program, names))] as const,
  );
  return new Map(await Promise.all(found));
}

async function findFlags(program: string, binary: GoBinary): Promise<Found> {
  const [listed, possible] = [await listedFlags(program), possibleFlags(binary)];
  // Some names, such as those of the audit backends, are put together at run time. So a few are never in the file.
  requireMost(0.75, listed, possible, `flags of ${program}`);
  const unlisted = [...new Set(possible)].filter((name) => !listed.includes(name));
  return present([...listed, ...(await knownFlags(program, unlisted))]);
}

async function findGates(program: string, binary: GoBinary): Promise<Found> {
  const possible = [...GROUP_GATES, ...possibleGates(binary)];
  requireMost(1, await listedGates(program), possible, `gates of ${program}`);
  return new Map(
    [...(await knownGates(program, possible))].map(([name, values]) => [name, { availability: lockOf(values) }]),
  );
}

function findFields(kubelet: GoBinary): Found {
  return new Map([...kubeletFields(kubelet)].map(([path, type]) => [path, { availability: "present", type }]));
}

/** If the names that a program lists cannot be found in its file, then those that it hides cannot be either. */
function requireMost(share: number, listed: readonly string[], possible: readonly string[], what: string): void {
  const missed = listed.filter((name) => !possible.includes(name));
  if (missed.length > (1 - share) * listed.length)
    throw new Error(`These ${what} were not found in its file: ${missed.join(", ")}. See scripts/programs/names.ts.`);
}

function lockOf(values: readonly boolean[]): Availability {
  return values.length > 1 ? "present" : `locked-${values.includes(true)}`;
}

function present(names: readonly string[]): Found {
  return new Map(names.map((name) => [name, { availability: "present" }]));
}

async function main(): Promise<void> {
  const versions = new Map<string, FoundSettings>();
  const ofEtcd = await findEtcdFlags();
  for (const { minor, etcd } of RELEASES) {
    const version = versionOfMinor(minor);
    const folder = await ensureEntry(kubernetesRecipe(version), logToStderr);
    logToStderr(`Asking the programs of ${version}`);
    versions.set(version, { ...(await findSettings(folder)), "etcd flag": ofEtcd.get(etcd) ?? new Map() });
  }
  writeFileSync(TABLE, await format(tableSource(versions), { ...(await resolveConfig(TABLE)), filepath: TABLE }));
}

if (require.main === module) void main();
