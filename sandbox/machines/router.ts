import type { ChildProcess } from "node:child_process";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { PUBLIC_ADDRESS_RANGE, SERVICES_ADDRESS } from "../support/addresses";
import type { Layout } from "../support/layout";
import { dataFile } from "../support/paths";
import { type Argv, searchPath, start } from "../support/processes";
import { inCgroup, removeCgroups, reserveCgroups } from "./cgroups";

// The router is a set of namespaces with no uplink. None of them has a name or a mount on the host,
// so they end with their processes, however those end.

export const RESOLV_CONF = `nameserver ${SERVICES_ADDRESS}\n`;

const RESOLVER_FILES = {
  "resolv.conf": RESOLV_CONF,
  hosts: "127.0.0.1 localhost\n",
  "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
};

function withResolver(layout: Layout): Argv {
  return [dataFile("machines/scripts/with-resolver.sh"), layout.path("resolver")];
}

/** Starts `command` in a new router, which lasts as long as it does. Its output goes to the sandbox's log. */
export function startRouter(layout: Layout, command: Argv): ChildProcess {
  mkdirSync(layout.path("resolver"), { recursive: true });
  for (const [name, text] of Object.entries(RESOLVER_FILES)) writeFileSync(layout.path("resolver", name), text);

  const argv = [
    ...reserveCgroups(layout),
    ...inCgroup(layout, "router"),
    ...["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"],
    ...withResolver(layout),
    ...[dataFile("machines/scripts/router.sh"), SERVICES_ADDRESS, PUBLIC_ADDRESS_RANGE],
    ...command,
  ];
  const log = openSync(layout.logFile, "a");
  const env = { PATH: searchPath(), HOME: layout.folder, NODE_EXTRA_CA_CERTS: layout.caFile };
  const router = start(argv, { cwd: layout.folder, env, detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  if (router.pid) writeFileSync(layout.path("router"), `${router.pid} ${startTime(router.pid)}`);
  return router;
}

/** Undefined unless the router runs. The start time tells it from a later process with the same id. */
export function routerPid(layout: Layout): number | undefined {
  if (!existsSync(layout.path("router"))) return undefined;
  const [pid, startedAt] = readFileSync(layout.path("router"), "utf8").split(" ");
  return startedAt && startTime(Number(pid)) === startedAt ? Number(pid) : undefined;
}

function startTime(pid: number): string | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, ...fields] = status.slice(status.lastIndexOf(")") + 2).split(" ");
    return state === "Z" ? undefined : fields[18];
  } catch {
    return undefined;
  }
}

/**
 * The prefix that runs a command on the router's network. Each program execs the next, so signals reach the command.
 */
export function inRouter(layout: Layout, pid: number): Argv {
  const namespaces = ["nsenter", `--net=/proc/${pid}/ns/net`, "unshare", "--mount"];
  return [...inCgroup(layout, "commands"), ...namespaces, ...withResolver(layout)];
}

/** Ends every process of the sandbox, and removes its cgroups and its folder. Safe to repeat. */
export async function removeRouter(layout: Layout): Promise<void> {
  await removeCgroups(layout);
  await rm(layout.folder, { recursive: true, force: true, maxRetries: 5 });
}
