// What control plane nodes and workers have in common: the system's settings, the container runtime and the pod
// network.
import { pauseImage } from "../kubernetes/images";
import type { ClusterSpec, MachineSpec } from "../spec/cluster-spec";
import { KUBELET_SYSCTLS, OWN_SYSCTLS } from "../spec/reserved";
import { DOWNLOAD_FUNCTIONS, downloadSteps, kubernetesPrograms } from "./downloads";
import { AGENT_SERVER, egressStep, METADATA_ADDRESS, PROXY_FILE, REGISTRY_FOLDER, type Setting } from "./egress";
import { step, writeFile, type WritePrivateFile } from "./script";
import { startUnits, writeBootUnit, writeUnit } from "./units";

const PRE_JOIN = "/usr/local/sbin/baton-pre-join";
const CNI_TEMPLATE = "/etc/containerd/kubenet.conflist.template";

// All pods that run as one user share that user's inotify limits, and Linux's default is 128 instances.
const INOTIFY_LIMITS = { "fs.inotify.max_user_instances": "8192", "fs.inotify.max_user_watches": "1048576" };

/** The steps up to a running containerd, and then the user's script. */
export function installSteps(setting: Setting, machine: MachineSpec, write: WritePrivateFile): string[] {
  const { spec } = setting;
  const { files = {}, sysctls, kubeletConfig, preJoinScript } = machine;
  // These settings exist only once their module is loaded.
  const tracksConnections = Object.keys(sysctls ?? {}).some((name) => /^net\.(netfilter\.|nf_conntrack)/.test(name));
  const modules = ["overlay", "br_netfilter", ...(tracksConnections ? ["nf_conntrack"] : [])];
  const ofKubelet = kubeletConfig?.protectKernelDefaults === true && KUBELET_SYSCTLS;
  const [isMaster, isKubenet] = [machine === spec.controlPlane, spec.networkPlugin === "kubenet"];
  const podRules = [
    ...(isKubenet ? [masquerade(spec.network.podCidr)] : []),
    ...[80, 32526].map((port) => denyPods(`${AGENT_SERVER} -p tcp --dport ${port}`)),
    ...(isMaster ? [denyPods(METADATA_ADDRESS)] : []),
  ];
  return [
    DOWNLOAD_FUNCTIONS,
    step(
      "prepare the system",
      // Machines are replaced, never patched in place: an unattended upgrade could restart what runs the cluster.
      // A timer that is masked while it runs counts as failed from then on.
      "systemctl stop 'apt-daily*.timer'",
      "systemctl mask --now --quiet apt-daily.timer apt-daily-upgrade.timer unattended-upgrades.service",
      ...(spec.sshPublicKey ? [] : ["systemctl mask --now --quiet ssh.socket ssh.service"]),
      "swapoff -a",
      writeFile("/etc/modules-load.d/kubernetes.conf", modules.map((name) => `${name}\n`).join("")),
      ...modules.map((name) => `modprobe ${name}`),
      setSysctls("/etc/sysctl.d/90-kubernetes.conf", { ...OWN_SYSCTLS, ...INOTIFY_LIMITS, ...ofKubelet }),
    ),
    ...(sysctls ? [step("set sysctls", setSysctls("/etc/sysctl.d/99-baton.conf", sysctls))] : []),
    ...Object.entries(files).map(([path, { text, content, mode }]) =>
      step(`write ${path}`, write(path, text ?? content ?? "", mode)),
    ),
    egressStep(setting),
    ...downloadSteps(machine, kubernetesPrograms(isMaster), spec.downloads?.fileMirror),
    step(
      "start containerd",
      (spec.downloads?.registryCredentials ? write : writeFile)(
        "/etc/containerd/config.toml",
        containerdConfig(spec, machine),
      ),
      ...(isKubenet ? [writeFile(CNI_TEMPLATE, JSON.stringify(KUBENET))] : []),
      writeUnit("containerd", CONTAINERD_UNIT),
      writeBootUnit("baton-pod-rules", "Decide what pods reach outside the cluster", podRules),
      "systemctl daemon-reload",
      startUnits("containerd", "baton-pod-rules"),
    ),
    ...(preJoinScript ? [step("run preJoinScriptFile", write(PRE_JOIN, preJoinScript, "700"), PRE_JOIN)] : []),
  ];
}

function setSysctls(file: string, sysctls: Readonly<Record<string, string>>): string {
  const lines = Object.entries(sysctls).map(([name, value]) => `${name} = ${value}\n`);
  return `${writeFile(file, lines.join(""))}\nsysctl -q -p ${file}`;
}

/** Sets `node_ip` to the address from which this machine reaches the API. It sends nothing. */
export function findNodeAddress(apiAddress: string): string {
  return `node_ip=$(ip -4 -o route get ${apiAddress} | sed -n 's/.* src \\([0-9.]*\\).*/\\1/p')`;
}

// Format 2 is the one that containerd 1.x and 2.x both read.
function containerdConfig({ networkPlugin, downloads }: ClusterSpec, { kubernetesVersion }: MachineSpec): string {
  return `version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${pauseImage(kubernetesVersion)}"

[plugins."io.containerd.grpc.v1.cri".cni]
  conf_template = "${networkPlugin === "kubenet" ? CNI_TEMPLATE : ""}"

[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "${REGISTRY_FOLDER}"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
${Object.entries(downloads?.registryCredentials ?? {})
  .map(registryLogin)
  .join("")}`;
}

// The kubelet's own credentials would serve neither kubeadm's pulls nor that of the pause image. containerd looks these
// up by the host that it contacts.
function registryLogin([host, { username, password }]: [string, { username: string; password: string }]): string {
  return `
[plugins."io.containerd.grpc.v1.cri".registry.configs."${host === "docker.io" ? "registry-1.docker.io" : host}".auth]
  auth = "${Buffer.from(`${username}:${password}`).toString("base64")}"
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

// Containers inherit these limits. systemd's default is 1,024 open files, and its "infinity" is so many that a program
// which closes every descriptor seems to hang.
const CONTAINERD_UNIT = `[Unit]
Description=containerd
After=network.target

[Service]
Type=notify
EnvironmentFile=${PROXY_FILE}
ExecStart=/usr/local/bin/containerd
Restart=always
RestartSec=2
Delegate=yes
KillMode=process
LimitNOFILE=1048576
LimitNPROC=infinity
LimitCORE=infinity
TasksMax=infinity
OOMScoreAdjust=-999
`;

// Azure routes pods' addresses only inside the cluster, so whatever leaves it takes the machine's address.
function masquerade(podCidr: string): string {
  return `iptables -w -t nat -A POSTROUTING -s ${podCidr} ! -d ${podCidr} -j MASQUERADE`;
}

// Only traffic from a pod's own network namespace passes this chain, whichever CNI is in use.
function denyPods(destination: string): string {
  return `iptables -w -t raw -I PREROUTING -d ${destination} -j DROP`;
}
