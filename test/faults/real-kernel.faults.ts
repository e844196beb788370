// The product's boot scripts, unchanged, on Ubuntu 24.04 and its kernel for Azure, under QEMU. Every program that they
// run is real, with no wrapper. What is not real:
// - The hardware is QEMU's, with a slow clock. The test does the work of cloud-init, and of Azure's agent and udev rules.
// - containerd, runc and the CNI plugins are the sandbox's versions, whichever the scripts ask for.
// - Images are made here from the real programs, and `pause` is busybox.
// - There is no addon, so the test lifts the cloud provider's taint, and no pod reaches another node or a Service.
// - Nothing answers at Azure's own addresses. The rules that keep pods from them are listed, and not tried.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { makeKeys } from "../../hooks/common/pki";
import { tokenSecret, WORKER_BINDINGS, WORKER_TOKEN_GROUP } from "../../model/boot/cluster-objects";
import { installScript, kubeadmInitScript } from "../../model/boot/master";
import { workerScript } from "../../model/boot/worker";
import { clusterKeysOf } from "../../model/stored/keyring";
import { bootstrapToken } from "../../model/stored/keys";
import { SERVICES_ADDRESS } from "../../sandbox/support/addresses";
import { logToStderr } from "../../sandbox/support/log";
import { cacheHome } from "../../sandbox/support/paths";
import { run } from "../../sandbox/support/processes";
import { ensureToolchain } from "../../sandbox/toolchain";
import { ensureEntry } from "../../sandbox/toolchain/cache";
import { aMasterBoot, aSpec, aWorkerBoot } from "../support/model";
import { installQemu } from "../support/qemu";
import { Guest, retried, SWAP_UNIT } from "../support/real-kernel/guest";
import { Network } from "../support/real-kernel/network";
import { ubuntuImage } from "../support/real-kernel/ubuntu";

const VERSION = "1.34.3";
const spec = aSpec({ kubernetesVersion: VERSION });

const labels = { app: "web" };
const container = { name: "web", image: "busybox:1", command: ["httpd", "-f"] };
const WORKLOAD = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web" },
  spec: {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container], terminationGracePeriodSeconds: 1 } },
  },
};

describe("the boot scripts on a real kernel", () => {
  let folder, toolchain, network, master, worker, masterBoot, workerBoot;
  let hasFailed = false;

  /** Each step builds on the ones before it. */
  function step(name, task) {
    it(name, async (t) => {
      if (hasFailed) return t.skip("An earlier step failed.");
      hasFailed = true;
      await task(t);
      hasFailed = false;
    });
  }

  function kubectl(args, stdin) {
    const program = join(toolchain.kubernetesFolders[VERSION], "kubectl");
    const connection = [`--kubeconfig=${join(folder, "admin.conf")}`, `--server=https://${master.address}:6443`];
    const limits = [`--cache-dir=${join(folder, "kubectl")}`, "--request-timeout=2m"];
    const options = { stdin, env: { PATH: process.env.PATH }, signal: AbortSignal.timeout(180_000) };
    return run(network.enter([program, ...connection, ...limits, ...args]), options);
  }

  const apply = (items) =>
    retried(() =>
      kubectl(["apply", "--validate=false", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items })),
    );
  const inPod = (command) => retried(() => kubectl(["exec", "deployment/web", "--", "sh", "-c", command]));

  /** A Node's status may be from before the reboot, so the boot's id must match too. */
  async function awaitReady(guest) {
    const bootId = await guest.shell("cat /proc/sys/kernel/random/boot_id");
    const fields = '{.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}';
    await retried(async () =>
      assert.equal(await kubectl(["get", "node", guest.name, "-o", `jsonpath=${fields}`]), `${bootId} True`),
    );
  }

  async function assertSystem(guest) {
    const property = async (unit, name) => guest.shell(`systemctl show --value --property ${name} ${unit}`);
    assert.notEqual(await property(SWAP_UNIT, "ActiveEnterTimestampMonotonic"), "0", "Swap was never on in this boot.");
    assert.equal(await guest.shell("swapon --show"), "");
    assert.equal(await guest.shell("lsmod | grep -cE '^(overlay|br_netfilter) '"), "2");
    const settings = "net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables fs.inotify.max_user_{instances,watches}";
    assert.deepEqual((await guest.shell(`sysctl -n ${settings}`)).split("\n"), ["1", "1", "8192", "1048576"]);

    const { podCidr } = spec.network;
    const toMaster = `-d ${masterBoot.apiAddress}/32 -p tcp -m tcp --dport 6443 -j DNAT --to-destination ${master.address}`;
    const expected = [
      "-A PREROUTING -d 168.63.129.16/32 -p tcp -m tcp --dport 80 -j DROP",
      "-A PREROUTING -d 168.63.129.16/32 -p tcp -m tcp --dport 32526 -j DROP",
      `-A POSTROUTING -s ${podCidr} ! -d ${podCidr} -j MASQUERADE`,
      ...(guest === master
        ? ["-A PREROUTING -d 169.254.169.254/32 -j DROP", `-A OUTPUT ${toMaster}`, `-A PREROUTING ${toMaster}`]
        : []),
    ];
    const rules = await guest.shell("{ iptables -t raw -S; iptables -t nat -S; } | grep '^-A'");
    assert.deepEqual(rules.split("\n").sort(), expected.sort());

    const kubeletStart = Number(await property("kubelet", "InactiveExitTimestampMonotonic"));
    for (const unit of ["containerd", "baton-pod-rules", ...(guest === master ? ["baton-api-route"] : [])]) {
      const active = Number(await property(unit, "ActiveEnterTimestampMonotonic"));
      assert.ok(active > 0 && active <= kubeletStart, `The kubelet started before ${unit}.`);
    }
    // A snapshot that is tried before etcd is up fails, and is tried again a minute later.
    assert.equal(await guest.shell("systemctl list-units --failed --no-legend | sed /baton-backup.service/d"), "");
    const unwanted = "ssh.socket ssh.service unattended-upgrades.service apt-daily.timer apt-daily-upgrade.timer";
    assert.doesNotMatch(await property(unwanted, "ActiveState"), /^active$/m);
    await retried(async () => assert.match(await guest.shell("systemd-inhibit --list"), /kubelet.*shutdown.*delay/));
  }

  async function assertMasterWhole() {
    await awaitReady(master);
    await assertSystem(master);
    assert.equal(await master.shell("findmnt -n -r -o SOURCE,FSTYPE /var/lib/etcd"), "/dev/sda ext4");
    assert.equal(await master.shell("stat -c %a /var/lib/etcd; ls /var/lib/etcd"), "700\nmember");
    assert.equal(await master.shell("systemctl is-active baton-approve-kubelets baton-backup.timer"), "active\nactive");
    assert.equal(
      await retried(() => kubectl(["get", "configmap", "kept", "-o", "jsonpath={.data.since}"])),
      "first boot",
    );
    // The API server checks the kubelet's certificate.
    assert.match(await retried(() => kubectl(["logs", "-n", "kube-system", `etcd-${master.name}`])), /etcd/);
  }

  async function assertWorkerWhole() {
    await awaitReady(worker);
    await assertSystem(worker);
    assert.equal(
      await inPod("cat /proc/sys/kernel/random/boot_id"),
      `${await worker.shell("cat /proc/sys/kernel/random/boot_id")}\n`,
    );
    assert.equal(await inPod("ulimit -Sn; ulimit -Hn"), "1048576\n1048576\n");
    assert.equal(await inPod(`timeout 20 wget -q -O - http://${SERVICES_ADDRESS}/identity/`), worker.address);
  }

  before(async () => {
    toolchain = await ensureToolchain({ kubernetesVersions: [VERSION], onlyThese: true });
    await installQemu();
    const image = await ensureEntry(ubuntuImage, logToStderr);
    folder = mkdtempSync(join(cacheHome(), "qemu-"));
    network = await Network.start(folder, toolchain, spec.controlPlane);
    const keys = clusterKeysOf(await makeKeys(Date.now()), undefined);
    [masterBoot, workerBoot] = [aMasterBoot(spec), aWorkerBoot(spec)].map((boot) => ({ ...boot, keys }));
    // kubeadm asks for two processors and 1,700 MB.
    master = await Guest.create(folder, image, network, { ...masterBoot.machine, processors: 2, megabytes: 2560 });
    const instance = { name: `${workerBoot.scaleSet}-000000`, address: "10.20.0.5" };
    worker = await Guest.create(folder, image, network, { ...instance, processors: 1, megabytes: 1024 });
    await network.balance(masterBoot.apiAddress, master.address);
  });

  after(async () => {
    await Promise.all([master?.cutPower(), worker?.cutPower()]);
    network?.stop();
    if (folder) rmSync(folder, { recursive: true, force: true });
  });

  step("build a control plane node", async (t) => {
    await Promise.all([master.powerOn({ hasDataDisk: true }), worker.powerOn()]);
    t.diagnostic(await master.shell('. /etc/os-release; echo "$PRETTY_NAME, kernel $(uname -r)"'));
    await master.runScript(installScript(masterBoot));
    await master.runScript(kubeadmInitScript(masterBoot));
    t.diagnostic(
      await master.shell("cd /usr/local; echo $(bin/containerd --version; sbin/runc --version | sed -n 1p)"),
    );
    writeFileSync(join(folder, "admin.conf"), await master.shell("cat /etc/kubernetes/admin.conf"));
    await apply([{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "kept" }, data: { since: "first boot" } }]);
    await assertMasterWhole();
  });

  step("join a worker, which runs a pod", async () => {
    const { keys, scaleSet } = workerBoot;
    const token = tokenSecret(bootstrapToken(keys, scaleSet), scaleSet, WORKER_TOKEN_GROUP);
    await apply([...[...WORKER_BINDINGS, token].map(({ body }) => body), WORKLOAD]);
    await worker.runScript({ text: workerScript(workerBoot) });
    await retried(() => kubectl(["taint", "node", worker.name, "node.cloudprovider.kubernetes.io/uninitialized-"]));
    await assertWorkerWhole();
  });

  step("bring both back whole after a reboot", async () => {
    await Promise.all([master.reboot({ hasDataDisk: true }), worker.reboot()]);
    await assertMasterWhole();
    await assertWorkerWhole();
  });

  step("start no etcd while its disk is missing, after a power cut", async () => {
    await master.cutPower();
    await master.powerOn({ hasDataDisk: false });
    const awaitKubelet = (state) =>
      retried(async () => assert.equal(await master.shell("systemctl show -p SubState -p NRestarts kubelet"), state));
    await awaitKubelet("NRestarts=0\nSubState=start-pre");
    // The wait for the disk fails after two minutes, which are ten on the guest's slow clock. This fails it now.
    await retried(() => master.shell("kill -KILL $(pgrep --exact baton-etcd-disk)"));
    await awaitKubelet("NRestarts=1\nSubState=start-pre");
    assert.equal(await master.shell("ls -A /var/lib/etcd; pgrep --exact 'kubelet|etcd' || true"), "");
  });

  step("come back with etcd's data when the disk arrives late", async () => {
    await master.attachDataDisk();
    await assertMasterWhole();
  });

  step("change nothing when Azure runs them again", async () => {
    for (const script of [installScript(masterBoot), kubeadmInitScript(masterBoot)])
      assert.match(await master.runScript(script), /^This script has run here before/);
    assert.match(await worker.runScript({ text: workerScript(workerBoot) }), /^This script has run here before/);
    await assertMasterWhole();
    await assertWorkerWhole();
  });
});
