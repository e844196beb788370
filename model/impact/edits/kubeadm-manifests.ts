// What kubeadm puts in the static pod manifests, given Baton's configuration. Tests compare this with each minor's kubeadm.
import { ISSUER_FLAG, issuersOf } from "../../boot/authentication";
import { ETCD_FOLDER } from "../../boot/etcd-disk";
import {
  clusterConfiguration,
  type ControlPlaneSetting,
  escaped,
  extraFlagsOf,
  hasExtraFolder,
  type Registration,
} from "../../boot/kubeadm";
import type { StaticPod } from "../../kubernetes/static-pods";
import type { ClusterSpec, Flags } from "../../spec/cluster-spec";
import { joinedFlags, SECTIONS, valuesOfFlag } from "../../spec/flags";
import { API_PORT } from "../../spec/names";
import { EXTRA_FOLDER } from "../../spec/reserved";
import { mapTexts, words } from "../../util/text";

export interface Section {
  readonly extraArgs?: readonly { readonly name: string; readonly value: string }[];
  readonly extraVolumes?: readonly { readonly hostPath: string }[];
}

const PKI = "/etc/kubernetes/pki";

/** For questions that depend neither on the endpoint nor on the issuers. */
export function settingOfAnyPlace(spec: ClusterSpec): ControlPlaneSetting {
  return { spec, apiAddress: "", cloud: "public", issuerUrl: "" };
}

/** The values are as they stand in the manifest, where `$$` means `$`. Commas join those of a repeated flag. */
export function flagsWritten(program: StaticPod, setting: ControlPlaneSetting, machine: Registration): Flags {
  const own = mapTexts(joinedFlags(extraFlagsOf(program, setting)), escaped);
  if (program === "etcd") return { ...etcdDefaults(machine), ...own };
  if (program === "kube-scheduler") return { ...clientDefaults("scheduler"), ...own };
  if (program === "kube-controller-manager") return { ...controllerManagerDefaults(setting.spec), ...own };
  // The API server refuses to start with both of these.
  const mode = "authorization-config" in own ? undefined : { "authorization-mode": "Node,RBAC" };
  const issuers = { [ISSUER_FLAG]: issuersOf(setting.spec, setting.issuerUrl).map(escaped).join() };
  return { ...apiServerDefaults(setting.spec, machine), ...mode, ...own, ...issuers };
}

function apiServerDefaults({ network }: ClusterSpec, { address }: Registration): Flags {
  return {
    "advertise-address": address,
    "allow-privileged": "true",
    "client-ca-file": `${PKI}/ca.crt`,
    "enable-admission-plugins": "NodeRestriction",
    "enable-bootstrap-token-auth": "true",
    "etcd-cafile": `${PKI}/etcd/ca.crt`,
    "etcd-certfile": `${PKI}/apiserver-etcd-client.crt`,
    "etcd-keyfile": `${PKI}/apiserver-etcd-client.key`,
    "etcd-servers": "https://127.0.0.1:2379",
    "kubelet-client-certificate": `${PKI}/apiserver-kubelet-client.crt`,
    "kubelet-client-key": `${PKI}/apiserver-kubelet-client.key`,
    "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
    "proxy-client-cert-file": `${PKI}/front-proxy-client.crt`,
    "proxy-client-key-file": `${PKI}/front-proxy-client.key`,
    "requestheader-allowed-names": "front-proxy-client",
    "requestheader-client-ca-file": `${PKI}/front-proxy-ca.crt`,
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-username-headers": "X-Remote-User",
    "secure-port": String(API_PORT),
    "service-account-key-file": `${PKI}/sa.pub`,
    "service-account-signing-key-file": `${PKI}/sa.key`,
    "service-cluster-ip-range": network.serviceCidr,
    "tls-cert-file": `${PKI}/apiserver.crt`,
    "tls-private-key-file": `${PKI}/apiserver.key`,
  };
}

function clientDefaults(name: string): Flags {
  const kubeconfig = `/etc/kubernetes/${name}.conf`;
  return {
    "authentication-kubeconfig": kubeconfig,
    "authorization-kubeconfig": kubeconfig,
    "bind-address": "127.0.0.1",
    kubeconfig,
    "leader-elect": "true",
  };
}

function controllerManagerDefaults({ clusterName, network }: ClusterSpec): Flags {
  return {
    ...clientDefaults("controller-manager"),
    "allocate-node-cidrs": "true",
    "client-ca-file": `${PKI}/ca.crt`,
    "cluster-cidr": network.podCidr,
    "cluster-name": clusterName,
    "cluster-signing-cert-file": `${PKI}/ca.crt`,
    "cluster-signing-key-file": `${PKI}/ca.key`,
    controllers: "*,bootstrapsigner,tokencleaner",
    "requestheader-client-ca-file": `${PKI}/front-proxy-ca.crt`,
    "root-ca-file": `${PKI}/ca.crt`,
    "service-account-private-key-file": `${PKI}/sa.key`,
    "service-cluster-ip-range": network.serviceCidr,
    "use-service-account-credentials": "true",
  };
}

function etcdDefaults({ name, address }: Registration): Flags {
  return {
    "advertise-client-urls": `https://${address}:2379`,
    "cert-file": `${PKI}/etcd/server.crt`,
    "client-cert-auth": "true",
    "data-dir": ETCD_FOLDER,
    "feature-gates": "InitialCorruptCheck=true",
    "initial-advertise-peer-urls": `https://${address}:2380`,
    "key-file": `${PKI}/etcd/server.key`,
    "listen-client-urls": `https://127.0.0.1:2379,https://${address}:2379`,
    "listen-metrics-urls": "http://127.0.0.1:2381",
    "listen-peer-urls": `https://${address}:2380`,
    name,
    "peer-cert-file": `${PKI}/etcd/peer.crt`,
    "peer-client-cert-auth": "true",
    "peer-key-file": `${PKI}/etcd/peer.key`,
    "peer-trusted-ca-file": `${PKI}/etcd/ca.crt`,
    "snapshot-count": "10000",
    "trusted-ca-file": `${PKI}/etcd/ca.crt`,
    "watch-progress-notify-interval": "5s",
  };
}

/** These say which members etcd had when this one joined, and are not read again. */
export const ETCD_JOIN_FLAGS = ["initial-cluster", "initial-cluster-state"];

/** What kubeadm writes for etcd 3.5 in place of two of the flags above. Which patches do so is not relied on. */
export const ETCD_FORMER_FLAGS = [
  { name: "experimental-initial-corrupt-check", value: "true", now: "feature-gates" },
  { name: "experimental-watch-progress-notify-interval", value: "5s", now: "watch-progress-notify-interval" },
];

// kubeadm mounts those of the system's certificate folders that the image has.
const CERTIFICATES = words(`${PKI} /etc/ssl/certs /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs
  /usr/share/ca-certificates /usr/local/share/ca-certificates`);

const HOST_PATHS: Readonly<Record<StaticPod, readonly string[]>> = {
  etcd: [`${PKI}/etcd`, ETCD_FOLDER],
  "kube-apiserver": CERTIFICATES,
  "kube-controller-manager": [
    ...CERTIFICATES,
    "/etc/kubernetes/controller-manager.conf",
    "/usr/libexec/kubernetes/kubelet-plugins/volume/exec",
  ],
  "kube-scheduler": ["/etc/kubernetes/scheduler.conf"],
};

/** The paths that kubeadm may mount, on some minor and image. */
export function hostPathsWritten(program: StaticPod, setting: ControlPlaneSetting): string[] {
  if (program === "etcd")
    return [...HOST_PATHS.etcd, ...(hasExtraFolder(setting.spec.controlPlane) ? [EXTRA_FOLDER] : [])];
  const { extraVolumes = [] } = clusterConfiguration(setting)[SECTIONS[program]] as Section;
  const plugins = valuesOfFlag(extraFlagsOf(program, setting), "flex-volume-plugin-dir").map(escaped);
  return [...HOST_PATHS[program], ...plugins, ...extraVolumes.map(({ hostPath }) => hostPath)];
}
