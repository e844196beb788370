import { existsSync, readFileSync } from "node:fs";
import type { Log } from "../support/log";
import { findProgram, run, searchPath } from "../support/processes";

/** Each program or file that is needed, with the Debian package that holds it. */
export type Needs = Readonly<Record<string, string>>;

export const DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

export const NEEDED_TO_RUN: Needs = {
  bash: "bash",
  conntrack: "conntrack",
  flock: "util-linux",
  gzip: "gzip",
  ip: "iproute2",
  "iptables-restore": "iptables",
  mount: "mount",
  nsenter: "util-linux",
  pivot_root: "util-linux",
  tar: "tar",
  unshare: "util-linux",
};

export const NEEDED_FOR_BASE_IMAGE: Needs = { debootstrap: "debootstrap", [DEBIAN_KEYRING]: "debian-archive-keyring" };

export interface Host {
  readonly platform: string;
  readonly architecture: string;
  readonly isRoot: boolean;
}

export function thisHost(): Host {
  return { platform: process.platform, architecture: process.arch, isRoot: process.getuid?.() === 0 };
}

export function requireSupportedHost({ platform, architecture, isRoot }: Host): void {
  if (platform !== "linux" || architecture !== "x64") {
    throw new Error(`The sandbox needs Linux on x86-64, not ${platform} on ${architecture}. Run it in a Linux VM.`);
  }
  if (!isRoot) throw new Error('The sandbox needs root to make namespaces. Run it with: sudo env "PATH=$PATH" ...');
}

export async function requireKernelFeatures(): Promise<void> {
  const hasOverlay = readFileSync("/proc/filesystems", "utf8").includes("overlay");
  if (!hasOverlay || !existsSync("/proc/sys/net/bridge")) {
    throw new Error("The sandbox needs two kernel modules. Load them with: modprobe -a overlay br_netfilter");
  }
  await run(["unshare", "--net", "--mount", "true"]).catch((cause: unknown) => {
    throw new Error("The sandbox may not make namespaces here. Run it in a VM or a privileged container.", { cause });
  });
}

export function requireMicromamba(): string {
  const micromamba = findProgram("micromamba") ?? process.env.MAMBA_EXE;
  if (micromamba) return micromamba;
  throw new Error("The sandbox needs micromamba on the PATH. Install it from https://mamba.readthedocs.io and retry.");
}

export async function installMissing(needs: Needs, log: Log): Promise<void> {
  const missing = Object.entries(needs).filter(([name]) => !(name.startsWith("/") ? existsSync : findProgram)(name));
  if (missing.length === 0) return;

  const packages = [...new Set(missing.map(([, debianPackage]) => debianPackage))];
  if (!findProgram("apt-get")) {
    const names = missing.map(([name]) => name).join(", ");
    throw new Error(`The sandbox needs ${names}. Install your system's packages for: ${packages.join(" ")}`);
  }
  log(`Installing ${packages.join(", ")} with apt-get (usually 20 s)`);
  const env = { ...process.env, PATH: searchPath(), DEBIAN_FRONTEND: "noninteractive" };
  // One unreachable source fails the update, though the packages may be in another.
  await run(["apt-get", "update"], { env }).catch(() => log("apt-get update failed; trying with the lists at hand"));
  await run(["apt-get", "install", "--yes", "--no-install-recommends", ...packages], { env });
}
