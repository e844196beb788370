import { existsSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../support/concurrency";
import type { Layout } from "../support/layout";
import { dataFile } from "../support/paths";
import type { Argv } from "../support/processes";

const MOUNT = "/sys/fs/cgroup";
const CONTROLLERS_FOR_KUBELET = ["cpu", "cpuset", "memory", "pids"];
const REMOVAL_TIMEOUT_MS = 30_000;

/** The folder of each cgroup that `/proc/self/cgroup` lists. */
export function cgroupFolders(listing: string, isVersion2: boolean): string[] {
  return [...listing.matchAll(/^\d+:(?:name=)?([^:\n]*):(.*)$/gm)]
    .filter(([, controllers]) => !isVersion2 || controllers === "")
    .map(([, controllers, path = ""]) => join(MOUNT, isVersion2 ? "" : controllers || "unified", path));
}

/** Chooses and records the sandbox's cgroups. Returns the prefix for its first command. */
export function reserveCgroups(layout: Layout): Argv {
  const name = `baton-sandbox-${layout.id}`;
  const isVersion2 = existsSync(join(MOUNT, "cgroup.controllers"));
  const own = cgroupFolders(readFileSync("/proc/self/cgroup", "utf8"), isVersion2).filter(existsSync);
  const note = (folders: string[]): void => writeFileSync(layout.cgroupsFile, `${folders.join("\n")}\n`);

  if (!isVersion2 || own.every(handsControllersDown)) {
    note(own.map((folder) => join(folder, name)));
    return [];
  }
  // On v2, a cgroup that holds processes gives its children no controllers. So ask systemd for one.
  if (!existsSync("/run/systemd/system")) {
    throw new Error("The sandbox needs cgroup controllers that this host does not hand down. Use a host with systemd.");
  }
  note([join(MOUNT, "system.slice", `${name}.scope`)]);
  const properties = ["--property=Delegate=yes", "--property=TasksMax=infinity"];
  return ["systemd-run", "--quiet", "--scope", "--collect", "--slice=system.slice", `--unit=${name}`, ...properties];
}

function handsControllersDown(folder: string): boolean {
  const enabled = readFileSync(join(folder, "cgroup.subtree_control"), "utf8").split(/\s/);
  return CONTROLLERS_FOR_KUBELET.every((controller) => enabled.includes(controller));
}

/** The prefix that runs a command in the sandbox's child cgroup `name`. */
export function inCgroup(layout: Layout, name: string): Argv {
  return [dataFile("machines/scripts/in-cgroup.sh"), layout.cgroupsFile, name];
}

/** Kills whatever runs in the sandbox's cgroups, or in their child `name`, and removes them. */
export async function removeCgroups(layout: Layout, name = ""): Promise<void> {
  if (!existsSync(layout.cgroupsFile)) return;
  const parents = readFileSync(layout.cgroupsFile, "utf8").split("\n").filter(Boolean);
  const folders = parents.map((parent) => join(parent, name));
  if (await eventually(() => folders.map(tryToRemove).every(Boolean), REMOVAL_TIMEOUT_MS)) return;
  throw new Error(`Some processes will not end, in ${folders.filter(existsSync).join(", ")}. Try again.`);
}

function tryToRemove(folder: string): boolean {
  try {
    const children = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    for (const child of children) tryToRemove(join(folder, child.name));
    // A runtime freezes a container while it updates it, and on v1 a frozen process does not die.
    if (existsSync(join(folder, "freezer.state"))) writeFileSync(join(folder, "freezer.state"), "THAWED");
    const pids = readFileSync(join(folder, "cgroup.procs"), "utf8").split("\n").map(Number);
    for (const pid of pids) if (pid > 0) process.kill(pid, "SIGKILL");
    rmdirSync(folder);
  } catch {
    // Processes and cgroups vanish meanwhile, and a cgroup is busy until its last process is gone.
  }
  return !existsSync(folder);
}
