// What masters and workers have in common: the system's settings, the container runtime and the pod network.
import { pauseImage } from "../images";
import type { MachineSpec, NetworkSpec } from "../spec";
import { DOWNLOAD_FUNCTIONS, downloadSteps } from "./downloads";
import { step, writeFile } from "./script";

const CNI_TEMPLATE = "/etc/containerd/kubenet.conflist.template";

/** The steps up to a running containerd. */
export function installSteps(machine: MachineSpec, network: NetworkSpec, programs: readonly string[]): string[] {
  return [
    DOWNLOAD_FUNCTIONS,
    step(
      "prepare the system",
      // Machines are replaced, never patched in place: an unattended upgrade could restart what runs the cluster.
      "systemctl mask --now --quiet apt-daily.timer apt-daily-upgrade.timer unattended-upgrades.service",
      "swapoff -a",
      writeFile("/etc/modules-load.d/kubernetes.conf", "overlay\nbr_netfilter\n"),
      "modprobe overlay",
      "modprobe br_netfilter",
      writeFile(
        "/etc/sysctl.d/90-kubernetes.conf",
        "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n",
      ),
      "sysctl -q -p /etc/sysctl.d/90-kubernetes.conf",
    ),
    ...downloadSteps(machine, programs),
    step(
      "start containerd",
      writeFile("/etc/containerd/config.toml", containerdConfig(machine.kubernetesVersion)),
      writeFile(CNI_TEMPLATE, JSON.stringify(KUBENET)),
      writeUnit("containerd", CONTAINERD_UNIT),
      writeUnit("baton-masquerade", masqueradeUnit(network.podCidr)),
      "systemctl daemon-reload",
      "systemctl enable --now --quiet containerd baton-masquerade",
    ),
  ];
}

export function writeUnit(name: string, unit: string): string {
  const path = `/etc/systemd/system/${name}.service`;
  return `${writeFile(path, `${unit}\n[Install]\nWantedBy=multi-user.target\n`)}\nchmod 644 ${path}`;
}

/** Sets `node_ip` to the address from which this machine reaches the API. It sends nothing. */
export function findNodeAddress(apiAddress: string): string {
  return `node_ip=$(ip -4 -o route get ${apiAddress} | sed -n 's/.* src \\([0-9.]*\\).*/\\1/p')`;
}

// Format 2 is the one that containerd 1.x and 2.x both read.
function containerdConfig(kubernetesVersion: string): string {
  return `version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${pauseImage(kubernetesVersion)}"

[plugins."io.containerd.grpc.v1.cri".cni]
  conf_template = "${CNI_TEMPLATE}"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
`;
}

const KUBENET = {
  cniVersion: "0.3.1",
  name: "kubenet",
  plugins: [
    {
      type: "bridge",
      bridge: "cbr0",
      isGateway: true,
      hairpinMode: true,
      ipam: { type: "host-local", ranges: [[{ subnet: "{{.PodCIDR}}" }]], routes: [{ dst: "0.0.0.0/0" }] },
    },
    { type: "portmap", capabilities: { portMappings: true } },
  ],
};

const CONTAINERD_UNIT = `[Unit]
Description=containerd
After=network.target

[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Restart=always
RestartSec=2
Delegate=yes
KillMode=process
LimitNPROC=infinity
LimitCORE=infinity
TasksMax=infinity
OOMScoreAdjust=-999
`;

// Azure routes pods' addresses only inside the cluster, so whatever leaves it takes the machine's address.
function masqueradeUnit(podCidr: string): string {
  const rule = `POSTROUTING -s ${podCidr} ! -d ${podCidr} -j MASQUERADE`;
  return `[Unit]
Description=Give pods the machine's address outside the cluster
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=iptables -w -t nat -A ${rule}
ExecStop=iptables -w -t nat -D ${rule}
`;
}
