// kubeadm's documents, in the format of the version that will read them.
import type { CloudName } from "../azure/clouds";
import type { StaticPod } from "../cluster/health";
import { etcdImageTag, KUBERNETES_REGISTRY } from "../kubernetes/images";
import { releaseOf } from "../kubernetes/releases";
import { minorOf } from "../kubernetes/versions";
import {
  auditPolicyOf,
  binaryVersionOf,
  type ClusterSpec,
  type ControlPlaneSpec,
  defaultsOf,
  type Flags,
} from "../spec/cluster-spec";
import { useOf } from "../spec/key-rotation";
import { API_PORT } from "../spec/names";
import {
  AUTHENTICATION_CONFIG,
  entraIdFlagsOf,
  hasAuthenticationConfig,
  isMovedToFile,
  ISSUER_FLAG,
  issuersOf,
  ownIssuerOf,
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

function argumentList(values: Flags = {}): { name: string; value: string }[] {
  return Object.entries(values).map(([name, value]) => ({ name, value: escaped(value) }));
}

// The user's flag replaces kubeadm's, which enables the plugin that restricts each kubelet to its own Node.
function keepingNodeRestriction(flags: Flags = {}): Flags {
  const key = "enable-admission-plugins";
  if (flags[key] === undefined) return flags;
  const plugins = new Set(["NodeRestriction", ...flags[key].split(",").map((name) => name.trim())]);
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

export function clusterConfiguration(setting: ControlPlaneSetting): Document {
  const { spec, apiAddress } = setting;
  const defaults = defaultsOf(spec.controlPlane);
  const { etcdVersion, controllerManagerArgs, schedulerArgs } = spec.controlPlane;
  const [version, emulation] = [binaryVersionOf(spec.controlPlane), emulationFlags(spec.controlPlane)];
  const hasBundle = useOf(spec.keys, "certificateAuthority").ids.length > 1;
  const signing = hasBundle && { "cluster-signing-cert-file": SIGNING_CA_FILE };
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
    etcd: { local: { dataDir: ETCD_FOLDER, imageTag: etcdImageTag(etcdVersion) } },
    // Baton installs these two as addons, once every API server is new.
    dns: { disabled: true },
    proxy: { disabled: true },
    apiServer: apiServerSettings(setting),
    controllerManager: {
      extraArgs: argumentList({
        "cloud-provider": "external",
        ...signing,
        ...emulation,
        ...defaults.controllerManagerArgs,
        ...controllerManagerArgs,
      }),
    },
    scheduler: { extraArgs: argumentList({ ...emulation, ...defaults.schedulerArgs, ...schedulerArgs }) },
  };
}

function apiServerSettings(setting: ControlPlaneSetting): Document {
  const { controlPlane } = setting.spec;
  const volume = (name: string, file: string, readOnly: boolean): Document => {
    const folder = file.slice(0, file.lastIndexOf("/"));
    return { name, hostPath: folder, mountPath: folder, readOnly, pathType: "DirectoryOrCreate" };
  };
  const auditVolumes = [volume("audit-policy", AUDIT_POLICY, true), volume("audit-log", AUDIT_LOG, false)];
  return {
    certSANs: controlPlane.extraNames,
    extraArgs: argumentList(apiServerFlags(setting)),
    extraVolumes: [
      volume("encryption", ENCRYPTION_CONFIG, true),
      ...(auditPolicyOf(controlPlane) ? auditVolumes : []),
      ...(hasAuthenticationConfig(controlPlane) ? [volume("authentication", AUTHENTICATION_CONFIG, true)] : []),
    ],
  };
}

function apiServerFlags({ spec, cloud, issuerUrl }: ControlPlaneSetting): Flags {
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
    ...(publicIssuer && { "api-audiences": ownIssuerOf(spec) }),
    ...defaultsOf(controlPlane).apiServerArgs,
    ...keepingNodeRestriction(controlPlane.apiServerArgs),
    ...(publicIssuer && { [ISSUER_FLAG]: issuersOf(spec, issuerUrl)[0] }),
  };
  return Object.fromEntries(Object.entries(flags).filter(([name]) => !isMovedToFile(name, controlPlane)));
}

/**
 * The issuer that is only trusted must come second, and kubeadm sorts a repeated flag by its values on some patch
 * versions. So this JSON patch adds it at the end of the command. Undefined if there is one issuer.
 */
export function trustedIssuerPatch({ spec, issuerUrl }: ControlPlaneSetting): Document[] | undefined {
  const [, trusted] = issuersOf(spec, issuerUrl);
  if (!trusted) return undefined;
  return [{ op: "add", path: "/spec/containers/0/command/-", value: `--${ISSUER_FLAG}=${escaped(trusted)}` }];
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
export function startupProbePatch(spec: ClusterSpec, component: StaticPod): Document {
  const periodSeconds = 2;
  const failureThreshold = Math.ceil(Math.max(readyTimeoutInSeconds(spec), KUBEADM_STARTUP_SECONDS) / periodSeconds);
  const startupProbe = { initialDelaySeconds: 1, periodSeconds, failureThreshold };
  return { spec: { containers: [{ name: component, startupProbe }] } };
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
