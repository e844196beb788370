// kubeadm's documents, in the format of the version that will read them.
import { dirname } from "node:path/posix";
import type { CloudName } from "../azure/clouds";
import type { StaticPod } from "../kubernetes/static-pods";
import { etcdImageTag, KUBERNETES_REGISTRY } from "../kubernetes/images";
import { releaseOf } from "../kubernetes/releases";
import { minorOf } from "../kubernetes/versions";
import {
  auditPolicyOf,
  binaryVersionOf,
  type ClusterSpec,
  type ControlPlaneSpec,
  defaultsOf,
  type FlagArgs,
  type Flags,
} from "../spec/cluster-spec";
import { valuesOfFlag } from "../spec/flags";
import { useOf } from "../spec/key-rotation";
import { API_PORT } from "../spec/names";
import { EXTRA_FOLDER } from "../spec/reserved";
import {
  AUTHENTICATION_CONFIG,
  entraIdFlagsOf,
  hasAuthenticationConfig,
  isMovedToFile,
  ISSUER_FLAG,
  issuersOf,
  ownIssuersOf,
} from "./authentication";
import { ETCD_FOLDER } from "./etcd-disk";
import { CA_FILE } from "./kubelet";

export const ENCRYPTION_CONFIG = "/etc/kubernetes/encryption/config.json";
/** The controller manager refuses to sign with a bundle, so it gets the signing CA's certificate alone. */
export const SIGNING_CA_FILE = "/etc/kubernetes/pki/signing-ca.crt";
export const DISCOVERY_KUBECONFIG = "/etc/kubernetes/discovery.conf";

// This must not be among the static pod manifests, where the kubelet would read it as one.
export const AUDIT_POLICY = "/etc/kubernetes/audit/policy.json";
const AUDIT_LOG = "/var/log/kubernetes/audit.log";
export const PATCH_FOLDER = "/etc/kubernetes/patches";

export const PROBE_INTERVAL_SECONDS = 5;
/**
 * A stopping API server fails /readyz but keeps serving for this long, so that the load balancer stops using it first.
 */
const SHUTDOWN_DELAY_SECONDS = 2 * PROBE_INTERVAL_SECONDS;
const KUBEADM_STARTUP_SECONDS = 250;

type Document = Record<string, unknown>;

export interface Registration {
  readonly name: string;
  readonly address: string;
}

// In a container's command the kubelet expands $(NAME), and reads $$ as $.
export function escaped(value: string): string {
  return value.replaceAll("$", () => "$$");
}

/** A repeated flag has only its first value here. `repeatedFlagsPatch` adds the others. */
function argumentList(args: FlagArgs): { name: string; value: string }[] {
  return Object.keys(args).map((name) => ({ name, value: escaped(valuesOfFlag(args, name)[0] ?? "") }));
}

// The user's flag replaces kubeadm's, which enables the plugin that restricts each kubelet to its own Node.
function keepingNodeRestriction(flags: FlagArgs = {}): FlagArgs {
  const key = "enable-admission-plugins";
  if (flags[key] === undefined) return flags;
  const typed = valuesOfFlag(flags, key).flatMap((value) => value.split(","));
  const plugins = new Set(["NodeRestriction", ...typed.map((name) => name.trim())]);
  return { ...flags, [key]: [...plugins].filter(Boolean).join(",") };
}

function header(spec: ClusterSpec, kind: string): Document {
  return { apiVersion: releaseOf(binaryVersionOf(spec.controlPlane)).kubeadmApiVersion, kind };
}

function emulationFlags({ binaryVersion, kubernetesVersion }: ControlPlaneSpec): Flags {
  return binaryVersion ? { "emulated-version": minorOf(kubernetesVersion) } : {};
}

export interface ControlPlaneSetting {
  readonly spec: ClusterSpec;
  readonly apiAddress: string;
  readonly cloud: CloudName;
  /** The address of the public issuer, whether or not the spec uses it. */
  readonly issuerUrl: string;
}

/** What Baton and the stack file add to kubeadm's own flags for a program, or put in their place. */
export function extraFlagsOf(program: StaticPod, setting: ControlPlaneSetting): FlagArgs {
  const { controlPlane, keys } = setting.spec;
  const [defaults, emulation] = [defaultsOf(controlPlane), emulationFlags(controlPlane)];
  if (program === "etcd") return controlPlane.etcdArgs ?? {};
  if (program === "kube-apiserver") return apiServerFlags(setting);
  if (program === "kube-scheduler") return { ...emulation, ...defaults.schedulerArgs, ...controlPlane.schedulerArgs };
  const hasBundle = useOf(keys, "certificateAuthority").ids.length > 1;
  return {
    "cloud-provider": "external",
    ...(hasBundle && { "cluster-signing-cert-file": SIGNING_CA_FILE }),
    ...emulation,
    ...defaults.controllerManagerArgs,
    ...controlPlane.controllerManagerArgs,
  };
}

/** The user's script may put files there too. */
export function hasExtraFolder({ files = {}, preJoinScript }: ControlPlaneSpec): boolean {
  return preJoinScript !== undefined || Object.keys(files).some((path) => path.startsWith(`${EXTRA_FOLDER}/`));
}

function volumeOf(name: string, folder: string, readOnly = true): Document {
  return { name, hostPath: folder, mountPath: folder, readOnly, pathType: "DirectoryOrCreate" };
}

export function clusterConfiguration(setting: ControlPlaneSetting): Document {
  const { spec, apiAddress } = setting;
  const { etcdVersion, etcdArgs } = spec.controlPlane;
  const version = binaryVersionOf(spec.controlPlane);
  const extraVolumes = hasExtraFolder(spec.controlPlane) ? [volumeOf("extra", EXTRA_FOLDER)] : undefined;
  const extraArgsOf = (program: StaticPod): Document => ({ extraArgs: argumentList(extraFlagsOf(program, setting)) });
  return {
    ...header(spec, "ClusterConfiguration"),
    clusterName: spec.clusterName,
    kubernetesVersion: `v${version}`,
    controlPlaneEndpoint: `${apiAddress}:${API_PORT}`,
    imageRepository: KUBERNETES_REGISTRY,
    featureGates: releaseOf(version).kubeadmFeatureGates,
    networking: {
      podSubnet: spec.network.podCidr,
      serviceSubnet: spec.network.serviceCidr,
      dnsDomain: "cluster.local",
    },
    etcd: {
      local: { dataDir: ETCD_FOLDER, imageTag: etcdImageTag(etcdVersion), ...(etcdArgs && extraArgsOf("etcd")) },
    },
    // Baton installs these two as addons, once every API server is new.
    dns: { disabled: true },
    proxy: { disabled: true },
    apiServer: {
      certSANs: spec.controlPlane.extraNames,
      ...extraArgsOf("kube-apiserver"),
      extraVolumes: [...apiServerVolumes(spec.controlPlane), ...(extraVolumes ?? [])],
    },
    controllerManager: { ...extraArgsOf("kube-controller-manager"), ...(extraVolumes && { extraVolumes }) },
    scheduler: { ...extraArgsOf("kube-scheduler"), ...(extraVolumes && { extraVolumes }) },
  };
}

function apiServerVolumes(controlPlane: ControlPlaneSpec): Document[] {
  const auditVolumes = [
    volumeOf("audit-policy", dirname(AUDIT_POLICY)),
    volumeOf("audit-log", dirname(AUDIT_LOG), false),
  ];
  return [
    volumeOf("encryption", dirname(ENCRYPTION_CONFIG)),
    ...(auditPolicyOf(controlPlane) ? auditVolumes : []),
    ...(hasAuthenticationConfig(controlPlane) ? [volumeOf("authentication", dirname(AUTHENTICATION_CONFIG))] : []),
  ];
}

function apiServerFlags({ spec, cloud, issuerUrl }: ControlPlaneSetting): FlagArgs {
  const { controlPlane, publicIssuer } = spec;
  const audit = {
    "audit-policy-file": AUDIT_POLICY,
    "audit-log-path": AUDIT_LOG,
    "audit-log-maxsize": "100",
    "audit-log-maxbackup": "10",
  };
  const flags = {
    "kubelet-certificate-authority": CA_FILE,
    ...emulationFlags(controlPlane),
    ...entraIdFlagsOf(spec, cloud),
    "encryption-provider-config": ENCRYPTION_CONFIG,
    "shutdown-delay-duration": `${SHUTDOWN_DELAY_SECONDS}s`,
    "shutdown-watch-termination-grace-period": "2s",
    ...(auditPolicyOf(controlPlane) && audit),
    ...(hasAuthenticationConfig(controlPlane) && { "authentication-config": AUTHENTICATION_CONFIG }),
    // The audiences would otherwise follow the issuers. This way a token's audience is the same from every API server.
    ...(publicIssuer && { "api-audiences": ownIssuersOf(spec).join() }),
    ...defaultsOf(controlPlane).apiServerArgs,
    ...keepingNodeRestriction(controlPlane.apiServerArgs),
    ...(publicIssuer && { [ISSUER_FLAG]: issuersOf(spec, issuerUrl) }),
  };
  return Object.fromEntries(Object.entries(flags).filter(([name]) => !isMovedToFile(name, controlPlane)));
}

/**
 * The order of a repeated flag matters: the first issuer signs. kubeadm sorts such a flag by its values on some patch
 * versions, so this JSON patch adds all but the first at the end of the command.
 */
export function repeatedFlagsPatch(program: StaticPod, setting: ControlPlaneSetting): Document[] {
  const flags = extraFlagsOf(program, setting);
  return Object.keys(flags).flatMap((name) =>
    valuesOfFlag(flags, name)
      .slice(1)
      .map((value) => ({ op: "add", path: "/spec/containers/0/command/-", value: `--${name}=${escaped(value)}` })),
  );
}

function readyTimeoutInSeconds({ controlPlane }: ClusterSpec): number {
  return Math.ceil(controlPlane.upgradeSettings.readyTimeoutInMinutes * 60);
}

function timeouts(spec: ClusterSpec): Document {
  const limit = `${readyTimeoutInSeconds(spec)}s`;
  return {
    kubeletHealthCheck: limit,
    controlPlaneComponentHealthCheck: limit,
    tlsBootstrap: limit,
    etcdAPICall: limit,
  };
}

/**
 * kubeadm first probes a new component after ten seconds, then every ten, and this notices sooner. The probe also
 * judges every later start, so a short timeout does not cut it below kubeadm's default.
 */
export function staticPodPatch(spec: ClusterSpec, component: StaticPod): Document {
  const periodSeconds = 2;
  const failureThreshold = Math.ceil(Math.max(readyTimeoutInSeconds(spec), KUBEADM_STARTUP_SECONDS) / periodSeconds);
  const startupProbe = { initialDelaySeconds: 1, periodSeconds, failureThreshold };
  if (component !== "etcd" || !hasExtraFolder(spec.controlPlane))
    return { spec: { containers: [{ name: component, startupProbe }] } };
  // kubeadm's configuration has no volumes for etcd.
  const volumeMounts = [{ name: "extra", mountPath: EXTRA_FOLDER, readOnly: true }];
  const volumes = [{ name: "extra", hostPath: { path: EXTRA_FOLDER, type: "DirectoryOrCreate" } }];
  return { spec: { containers: [{ name: component, startupProbe, volumeMounts }], volumes } };
}

function nodeRegistration({ name, address }: Registration): Document {
  return {
    name,
    criSocket: "unix:///run/containerd/containerd.sock",
    kubeletExtraArgs: argumentList({ "cloud-provider": "external", "node-ip": address }),
    imagePullSerial: false,
  };
}

export function initConfiguration(spec: ClusterSpec, machine: Registration): Document {
  return {
    ...header(spec, "InitConfiguration"),
    // kubeadm always makes a token, which nothing uses.
    bootstrapTokens: [{ ttl: "1m" }],
    localAPIEndpoint: { advertiseAddress: machine.address, bindPort: API_PORT },
    nodeRegistration: nodeRegistration(machine),
    patches: { directory: PATCH_FOLDER },
    timeouts: timeouts(spec),
  };
}

export function joinConfiguration(spec: ClusterSpec, machine: Registration): Document {
  return {
    ...header(spec, "JoinConfiguration"),
    discovery: { file: { kubeConfigPath: DISCOVERY_KUBECONFIG } },
    controlPlane: { localAPIEndpoint: { advertiseAddress: machine.address, bindPort: API_PORT } },
    nodeRegistration: nodeRegistration(machine),
    patches: { directory: PATCH_FOLDER },
    timeouts: timeouts(spec),
  };
}
