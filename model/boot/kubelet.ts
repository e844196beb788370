import { dnsAddressOf } from "../azure/cidr";
import { amountOf } from "../kubernetes/quantity";
import { defaultsOf, type MachineSpec, type NetworkSpec } from "../spec/cluster-spec";
import { sum } from "../util/text";
import { PROXY_FILE } from "./egress";
import { writeUnit } from "./units";

export const CA_FILE = "/etc/kubernetes/pki/ca.crt";
export const BOOTSTRAP_KUBECONFIG = "/etc/kubernetes/bootstrap-kubelet.conf";
export const KUBELET_CONFIG = "/var/lib/kubelet/config.yaml";
/** kubeadm writes this file on control plane nodes; workers write their own. */
export const KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env";

/**
 * A drain cannot stop a DaemonSet that tolerates every taint, so the kubelet does when the machine shuts down. Ubuntu
 * lets it delay a shutdown by 30 seconds at most.
 */
const GRACEFUL_SHUTDOWN = { shutdownGracePeriod: "30s", shutdownGracePeriodCriticalPods: "10s" };

/**
 * Baton sets only fields that every supported minor version knows, because nodes of two versions read the same copy.
 */
export function kubeletConfiguration(network: NetworkSpec, machine: MachineSpec): Record<string, unknown> {
  const { kubeletConfig } = machine;
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    authentication: { anonymous: { enabled: false }, webhook: { enabled: true }, x509: { clientCAFile: CA_FILE } },
    authorization: { mode: "Webhook" },
    cgroupDriver: "systemd",
    clusterDNS: [dnsAddressOf(network.serviceCidr)],
    clusterDomain: "cluster.local",
    containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
    healthzBindAddress: "127.0.0.1",
    healthzPort: 10248,
    resolvConf: "/run/systemd/resolve/resolv.conf",
    rotateCertificates: true,
    serializeImagePulls: false,
    staticPodPath: "/etc/kubernetes/manifests",
    ...(!Object.keys(kubeletConfig ?? {}).some((key) => key.startsWith("shutdownGracePeriod")) && GRACEFUL_SHUTDOWN),
    ...defaultsOf(machine).kubeletConfig,
    ...kubeletConfig,
    ...reservationsOf(machine),
  };
}

type Reservations = Partial<Record<"kubeReserved" | "systemReserved", Readonly<Record<string, string>>>>;

/** The stack file's two fields, with the node profile's memory in each that names none. */
function reservationsOf(machine: MachineSpec): Reservations {
  const own: Reservations & { reservedMemory?: unknown } = machine.kubeletConfig ?? {};
  // The kubelet does not start unless `reservedMemory` adds up to all that is reserved.
  const defaults = own.reservedMemory ? undefined : defaultsOf(machine).reservedMemory;
  const fields = (["kubeReserved", "systemReserved"] as const).filter((field) => defaults ?? own[field]);
  return Object.fromEntries(
    fields.map((field) => [field, { ...(defaults && { memory: defaults[field] }), ...own[field] }]),
  );
}

/** The bytes of a machine's memory that the kubelet keeps from pods. */
export function reservedMemoryOf(machine: MachineSpec): number {
  return sum(Object.values(reservationsOf(machine)), ({ memory }) => amountOf(memory));
}

function kubeletUnit({ kubeletConfig }: MachineSpec): string {
  // An image may turn its swap on again in every boot, and the kubelet then refuses to start.
  const turnSwapOff = kubeletConfig?.failSwapOn === false ? "" : "ExecStartPre=swapoff -a\n";
  return `[Unit]
Description=kubelet
Wants=network-online.target containerd.service
After=network-online.target containerd.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=${PROXY_FILE}
EnvironmentFile=-${KUBELET_FLAGS}
${turnSwapOff}ExecStart=/usr/local/bin/kubelet --config=${KUBELET_CONFIG} --bootstrap-kubeconfig=${BOOTSTRAP_KUBECONFIG} --kubeconfig=/etc/kubernetes/kubelet.conf $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2
`;
}

export function enableKubelet(machine: MachineSpec): string {
  return [
    writeUnit("kubelet", kubeletUnit(machine), "600"),
    "mkdir -p /etc/kubernetes/manifests",
    "systemctl daemon-reload",
    "systemctl enable --quiet kubelet",
  ].join("\n");
}

export const PRINT_KUBELET_LOG = "journalctl --unit kubelet --no-pager --output cat --lines 6 | cut -c 1-300";
