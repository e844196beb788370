// A Debian host under QEMU, with this checkout and the sandbox's toolchain at the paths that they have here.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { logToStderr } from "../../../sandbox/support/log";
import { cacheHome, PACKAGE_ROOT } from "../../../sandbox/support/paths";
import { run, shellQuote } from "../../../sandbox/support/processes";
import { ensureToolchain } from "../../../sandbox/toolchain";
import { ensureEntry } from "../../../sandbox/toolchain/cache";
import { DEBIAN_KEYRING, installMissing, NEEDED_FOR_BASE_IMAGE } from "../../../sandbox/toolchain/requirements";

const SUITE = "trixie";
const PACKAGES =
  "systemd-sysv,dbus,udev,kmod,iproute2,iptables,conntrack,procps,apparmor,curl,linux-image-amd64,initramfs-tools";
const TIME_LIMIT_MS = 90 * 60_000;

const hostImage = {
  name: "cgroup-v2-host",
  inputs: { SUITE, PACKAGES },
  usualTime: "3 min",
  async make(root, { signal }) {
    const options = ["--variant=minbase", `--include=${PACKAGES}`, `--keyring=${DEBIAN_KEYRING}`];
    const isolated = ["unshare", "--mount", "--pid", "--fork", "--kill-child"];
    await run([...isolated, "debootstrap", ...options, SUITE, root, "http://deb.debian.org/debian"], { signal });
  },
};

// The mounts exist only in this script's namespace. They spare a copy of several gigabytes.
const MAKE_DISK = `set -eu
ln -s "$1" image && shift
mkdir root work
mount -t overlay overlay -o lowerdir=image,upperdir=upper,workdir=work root
for folder; do mkdir -p "root$folder" && mount --bind "$folder" "root$folder"; done
mke2fs -q -t ext4 -d root disk 24G`;

const UNIT = `[Unit]
After=dbus.service
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
ExecStart=/bin/sh /job.sh
`;

/** Runs a TypeScript file of this checkout in the guest. Gives what it printed, and then its exit status. */
export async function runUnderQemu(file) {
  const toolchain = await ensureToolchain();
  await installMissing(
    { ...NEEDED_FOR_BASE_IMAGE, "qemu-system-x86_64": "qemu-system-x86", mke2fs: "e2fsprogs" },
    logToStderr,
  );
  const image = await ensureEntry(hostImage, logToStderr);
  const folder = mkdtempSync(join(cacheHome(), "qemu-"));
  try {
    writeJob(join(folder, "upper"), toolchain, file);
    await run(["unshare", "--mount", "sh", "-c", MAKE_DISK, "sh", image, ...foldersOf(toolchain)], { cwd: folder });
    return (await boot(image, folder)).replaceAll("\r", "");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function foldersOf({ node, kubernetesProvider, azuriteScript, etcdFolders, kubernetesFolders, ...folders }) {
  return [
    PACKAGE_ROOT,
    realpathSync(join(PACKAGE_ROOT, "node_modules")),
    dirname(dirname(node)),
    dirname(kubernetesProvider),
    azuriteScript.replace(/\/node_modules\/.*/, ""),
    ...[etcdFolders, kubernetesFolders, folders].flatMap(Object.values),
  ];
}

function writeJob(root, { node, pulumiFolder }, file) {
  const path = [dirname(node), pulumiFolder, "/usr/sbin", "/usr/bin"].join(":");
  const job = `exec >/dev/ttyS0 2>&1
modprobe -a overlay br_netfilter
export HOME=${shellQuote(homedir())} BATON_SANDBOX_HOME=${shellQuote(cacheHome())} PATH=${shellQuote(path)}
cd ${shellQuote(PACKAGE_ROOT)} && node --import tsx ${shellQuote(file)}
echo "exit status $?"
`;
  mkdirSync(join(root, "etc/systemd/system"), { recursive: true });
  writeFileSync(join(root, "etc/systemd/system/job.service"), UNIT);
  writeFileSync(join(root, "job.sh"), job);
}

// Emulated, since many build machines are themselves virtual. It has no network card, in a namespace with no network.
function boot(image, folder) {
  const kernelFlags = [
    "root=/dev/vda rw console=ttyS0 quiet systemd.wants=job.service systemd.getty_auto=no mitigations=off",
    // Told of a faster counter than it has, the guest keeps slow time. Otherwise its probes and timers alone would
    // take all of an emulated processor, and Kubernetes' own deadlines would pass.
    "tsc_early_khz=12000000 tsc=reliable clocksource=tsc",
  ].join(" ");
  const argv = [
    ...["unshare", "--net", "qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "max,la57=off", "-smp", "2"],
    ...["-m", "8192", "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot"],
    ...["-kernel", join(image, "vmlinuz"), "-initrd", join(image, "initrd.img"), "-append", kernelFlags],
    ...["-drive", "file=disk,format=raw,if=virtio,cache=unsafe"],
  ];
  return run(argv, { cwd: folder, signal: AbortSignal.timeout(TIME_LIMIT_MS), onLine: logToStderr });
}
