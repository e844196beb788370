// The CIS Kubernetes Benchmark 1.12, as tests of what a running machine shows. Each check has the benchmark's number.
import { STATIC_PODS } from "../../model/kubernetes/static-pods";

const KUBERNETES = "/etc/kubernetes";
const PKI = `${KUBERNETES}/pki`;
const KUBELET_UNIT = "/etc/systemd/system/kubelet.service";
const KUBELET_CONFIG = "/var/lib/kubelet/config.yaml";

// Process names are cut at 15 characters.
const SHOW_MACHINE = String.raw`#!/bin/bash
find ${KUBERNETES} /etc/cni/net.d /var/lib/cni/networks ${KUBELET_UNIT} ${KUBELET_CONFIG} -printf 'file %m %u:%g %p\n'
find /var/lib/etcd -maxdepth 0 -printf 'file %m %u:%g %p\n'
for name in ${STATIC_PODS.join(" ")} kubelet kube-proxy; do
  for pid in $(pgrep --exact "$(cut -c 1-15 <<<"$name")"); do tr '\0' '\n' <"/proc/$pid/cmdline" | sed "s/^/word $name /"; done
done
ss -Hltn 'sport = :10249' | while read -r _ _ _ address _; do echo "metrics $address"; done
echo "cipher $(grep -o '"providers":\[{"[a-z]*' ${KUBERNETES}/encryption/config.json | cut -d '"' -f 4)"
for ca in ca etcd/ca; do echo "authority $(sha256sum <"${PKI}/$ca.crt")"; done
exit 0
`;

/** The machine's files and processes, and the configuration that its kubelet says it runs with. */
async function readMachine(cluster, name) {
  const [output, configz] = await Promise.all([
    cluster.runOn(name, SHOW_MACHINE),
    cluster.kubectl(["get", "--raw", `/api/v1/nodes/${name}/proxy/configz`]),
  ]);
  const lines = (kind) =>
    output.split("\n").flatMap((line) => (line.startsWith(`${kind} `) ? line.slice(kind.length + 1) : []));
  const files = lines("file").map((line) => line.split(" "));
  return {
    files: files.map(([mode, owner, path]) => ({ mode: parseInt(mode, 8), owner, path })),
    flagsOf(program) {
      const words = lines(`word ${program}`);
      if (words.length === 0) throw new Error(`${program} does not run on ${name}.`);
      const flags = words.flatMap((word) => (word.startsWith("--") ? [word.slice(2).split(/=(.*)/)] : []));
      return Object.fromEntries(flags.map(([flag, value = "true"]) => [flag, value]));
    },
    kubelet: JSON.parse(configz).kubeletconfig,
    proxyMetrics: lines("metrics"),
    cipher: lines("cipher")[0],
    authorities: lines("authority"),
  };
}

/** A file that is not there fails, so that a wrong path cannot pass. */
const everyFile =
  (pattern, holds) =>
  ({ files }) => {
    const found = files.filter(({ path }) => (typeof pattern === "string" ? path === pattern : pattern.test(path)));
    return found.length > 0 && found.every(holds);
  };
const atMost = (allowed, pattern) => everyFile(pattern, ({ mode }) => (mode & ~allowed) === 0);
const ownedBy = (wanted, pattern) => everyFile(pattern, ({ owner }) => owner === wanted);
const ofRoot = (pattern) => ownedBy("root:root", pattern);
const manifest = (program) => `${KUBERNETES}/manifests/${program}.yaml`;
const ADMIN_KUBECONFIGS = /^\/etc\/kubernetes\/(super-)?admin\.conf$/;
const CNI_FILES = /^\/(etc\/cni\/net\.d|var\/lib\/cni\/networks\/[^/]+)\/./;

const flagsOf = (program) => (holds) => (machine) => Boolean(holds(machine.flagsOf(program)));
const [apiServer, controllerManager, scheduler, etcd] = [
  "kube-apiserver",
  "kube-controller-manager",
  "kube-scheduler",
  "etcd",
].map(flagsOf);
const has =
  (...names) =>
  (flags) =>
    names.every((name) => flags[name]);
const lacks = (name) => (flags) => !(name in flags);
const is = (name, value) => (flags) => flags[name] === value;
const isNot = (name, value) => (flags) => flags[name] !== value;
const atLeast = (name, least) => (flags) => Number(flags[name]) >= least;
const lists = (name, item) => (flags) => flags[name]?.split(",").includes(item);
const omits = (name, item) => (flags) => !lists(name, item)(flags);
const onLoopback = (flags) => (flags["bind-address"] ?? "127.0.0.1") === "127.0.0.1";
const areStrong = (suites = []) =>
  suites.length > 0 && suites.every((suite) => /^TLS_(ECDHE_(RSA|ECDSA)_WITH_)?(AES_\d+_GCM|CHACHA20)/.test(suite));
const kubelet = (holds) => (machine) => Boolean(holds(machine.kubelet));
const [ENABLED, DISABLED] = ["enable-admission-plugins", "disable-admission-plugins"];

const CONTROL_PLANE = {
  automated: {
    "1.1.1": atMost(0o600, manifest("kube-apiserver")),
    "1.1.2": ofRoot(manifest("kube-apiserver")),
    "1.1.3": atMost(0o600, manifest("kube-controller-manager")),
    "1.1.4": ofRoot(manifest("kube-controller-manager")),
    "1.1.5": atMost(0o600, manifest("kube-scheduler")),
    "1.1.6": ofRoot(manifest("kube-scheduler")),
    "1.1.7": atMost(0o600, manifest("etcd")),
    "1.1.8": ofRoot(manifest("etcd")),
    "1.1.11": atMost(0o700, "/var/lib/etcd"),
    "1.1.12": ownedBy("etcd:etcd", "/var/lib/etcd"),
    "1.1.13": atMost(0o600, ADMIN_KUBECONFIGS),
    "1.1.14": ofRoot(ADMIN_KUBECONFIGS),
    "1.1.15": atMost(0o600, `${KUBERNETES}/scheduler.conf`),
    "1.1.16": ofRoot(`${KUBERNETES}/scheduler.conf`),
    "1.1.17": atMost(0o600, `${KUBERNETES}/controller-manager.conf`),
    "1.1.18": ofRoot(`${KUBERNETES}/controller-manager.conf`),
    "1.1.19": ofRoot(/^\/etc\/kubernetes\/pki/),
    "1.2.2": apiServer(lacks("token-auth-file")),
    "1.2.4": apiServer(has("kubelet-client-certificate", "kubelet-client-key")),
    "1.2.5": apiServer(has("kubelet-certificate-authority")),
    "1.2.6": apiServer(
      (flags) => has("authorization-mode")(flags) && omits("authorization-mode", "AlwaysAllow")(flags),
    ),
    "1.2.7": apiServer(lists("authorization-mode", "Node")),
    "1.2.8": apiServer(lists("authorization-mode", "RBAC")),
    "1.2.10": apiServer(omits(ENABLED, "AlwaysAdmit")),
    "1.2.12": apiServer(omits(DISABLED, "ServiceAccount")),
    "1.2.13": apiServer(omits(DISABLED, "NamespaceLifecycle")),
    "1.2.14": apiServer(lists(ENABLED, "NodeRestriction")),
    "1.2.15": apiServer(is("profiling", "false")),
    "1.2.16": apiServer(has("audit-log-path")),
    "1.2.17": apiServer(atLeast("audit-log-maxage", 30)),
    "1.2.18": apiServer(atLeast("audit-log-maxbackup", 10)),
    "1.2.19": apiServer(atLeast("audit-log-maxsize", 100)),
    "1.2.21": apiServer(isNot("service-account-lookup", "false")),
    "1.2.22": apiServer(has("service-account-key-file")),
    "1.2.23": apiServer(has("etcd-certfile", "etcd-keyfile")),
    "1.2.24": apiServer(has("tls-cert-file", "tls-private-key-file")),
    "1.2.25": apiServer(has("client-ca-file")),
    "1.2.26": apiServer(has("etcd-cafile")),
    "1.2.30": apiServer(is("service-account-extend-token-expiration", "false")),
    "1.3.2": controllerManager(is("profiling", "false")),
    "1.3.3": controllerManager(is("use-service-account-credentials", "true")),
    "1.3.4": controllerManager(has("service-account-private-key-file")),
    "1.3.5": controllerManager(has("root-ca-file")),
    "1.3.6": controllerManager(omits("feature-gates", "RotateKubeletServerCertificate=false")),
    "1.3.7": controllerManager(onLoopback),
    "1.4.1": scheduler(is("profiling", "false")),
    "1.4.2": scheduler(onLoopback),
    "2.1": etcd(has("cert-file", "key-file")),
    "2.2": etcd(is("client-cert-auth", "true")),
    "2.3": etcd(isNot("auto-tls", "true")),
    "2.4": etcd(has("peer-cert-file", "peer-key-file")),
    "2.5": etcd(is("peer-client-cert-auth", "true")),
    "2.6": etcd(isNot("peer-auto-tls", "true")),
  },
  manual: {
    "1.1.9": atMost(0o600, CNI_FILES),
    "1.1.10": ofRoot(CNI_FILES),
    "1.1.20": atMost(0o644, /^\/etc\/kubernetes\/pki\/.*\.crt$/),
    "1.1.21": atMost(0o600, /^\/etc\/kubernetes\/pki\/.*\.key$/),
    "1.2.1": apiServer(is("anonymous-auth", "false")),
    "1.2.3": apiServer(lists(ENABLED, "DenyServiceExternalIPs")),
    "1.2.9": apiServer(lists(ENABLED, "EventRateLimit")),
    "1.2.11": apiServer(lists(ENABLED, "AlwaysPullImages")),
    "1.2.27": apiServer(has("encryption-provider-config")),
    "1.2.28": ({ cipher }) => ["aescbc", "kms", "secretbox"].includes(cipher),
    "1.2.29": apiServer((flags) => areStrong(flags["tls-cipher-suites"]?.split(","))),
    "1.3.1": controllerManager(has("terminated-pod-gc-threshold")),
    "2.7": ({ authorities }) => new Set(authorities).size === 2,
    "3.2.1": apiServer(has("audit-policy-file")),
  },
};

const NODE = {
  automated: {
    "4.1.1": atMost(0o600, KUBELET_UNIT),
    "4.1.2": ofRoot(KUBELET_UNIT),
    "4.1.5": atMost(0o600, `${KUBERNETES}/kubelet.conf`),
    "4.1.6": ofRoot(`${KUBERNETES}/kubelet.conf`),
    "4.1.9": atMost(0o600, KUBELET_CONFIG),
    "4.1.10": ofRoot(KUBELET_CONFIG),
    "4.2.1": kubelet(({ authentication }) => authentication.anonymous.enabled === false),
    "4.2.2": kubelet(({ authorization }) => authorization.mode !== "AlwaysAllow"),
    "4.2.3": kubelet(({ authentication }) => authentication.x509.clientCAFile),
    "4.2.6": kubelet(({ makeIPTablesUtilChains }) => makeIPTablesUtilChains),
    "4.2.10": kubelet(({ rotateCertificates }) => rotateCertificates),
    "4.3.1": ({ proxyMetrics }) => proxyMetrics.join() === "127.0.0.1:10249",
  },
  manual: {
    // These two are about kube-proxy's kubeconfig, if it has one.
    "4.1.3": flagsOf("kube-proxy")(lacks("kubeconfig")),
    "4.1.4": flagsOf("kube-proxy")(lacks("kubeconfig")),
    "4.1.7": atMost(0o644, `${PKI}/ca.crt`),
    "4.1.8": ofRoot(`${PKI}/ca.crt`),
    "4.2.4": kubelet(({ readOnlyPort }) => !readOnlyPort),
    "4.2.5": kubelet(({ streamingConnectionIdleTimeout }) => streamingConnectionIdleTimeout !== "0s"),
    "4.2.7": flagsOf("kubelet")(lacks("hostname-override")),
    "4.2.9": flagsOf("kubelet")(has("tls-cert-file", "tls-private-key-file")),
    "4.2.11": kubelet(({ featureGates }) => featureGates?.RotateKubeletServerCertificate !== false),
    "4.2.12": kubelet(({ tlsCipherSuites }) => areStrong(tlsCipherSuites)),
    "4.2.13": kubelet(({ podPidsLimit }) => podPidsLimit > 0),
    "4.2.14": kubelet(({ seccompDefault }) => seccompDefault),
  },
};

/** How many checks each part of the benchmark has. */
const PARTS = {
  "1.1": 21,
  "1.2": 30,
  "1.3": 7,
  "1.4": 2,
  "2": 7,
  "3.1": 3,
  "3.2": 2,
  "4.1": 10,
  "4.2": 14,
  "4.3": 1,
  "5.1": 13,
  "5.2": 12,
  "5.3": 2,
  "5.4": 2,
  "5.5": 1,
  "5.6": 4,
};
export const ALL_CHECKS = Object.entries(PARTS).flatMap(([part, count]) =>
  Array.from({ length: count }, (_, index) => `${part}.${index + 1}`),
);
export const AUTOMATED_CHECKS = Object.keys({ ...CONTROL_PLANE.automated, ...NODE.automated });
const TESTED = [CONTROL_PLANE, NODE].flatMap(({ automated, manual }) => Object.keys({ ...automated, ...manual }));
/** These take a person's judgement. */
export const SKIPPED_CHECKS = ALL_CHECKS.filter((id) => !TESTED.includes(id));

/** The checks that fail on any of the cluster's machines. */
export async function failingChecks({ cluster }) {
  const failures = await Promise.all(
    (await cluster.machines()).map(async ({ name, isMaster }) => {
      const machine = await readMachine(cluster, name);
      const checks = (isMaster ? [CONTROL_PLANE, NODE] : [NODE]).flatMap(({ automated, manual }) =>
        Object.entries({ ...automated, ...manual }),
      );
      return checks.flatMap(([id, passes]) => (passes(machine) ? [] : id));
    }),
  );
  return ALL_CHECKS.filter((id) => failures.flat().includes(id));
}
