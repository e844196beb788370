import type { Release } from "./releases";

/** What machines run besides Kubernetes. It is part of their template hashes, so a released row never changes. */
export interface NodeProfile {
  /** Unset, it is the one in the table of releases. */
  readonly containerd?: string;
  readonly runc: string;
  readonly cniPlugins: string;
  readonly nodeImage: string;
  readonly defaults?: NodeDefaults;
}

/** Settings of Kubernetes' programs. Where the stack file sets the same one, it wins. */
export interface NodeDefaults {
  readonly apiServerArgs?: Readonly<Record<string, string>>;
  readonly controllerManagerArgs?: Readonly<Record<string, string>>;
  readonly schedulerArgs?: Readonly<Record<string, string>>;
  readonly kubeletConfig?: Readonly<Record<string, unknown>>;
  /** The only paths that the API server serves without credentials. Unset, RBAC alone decides. */
  readonly anonymousPaths?: readonly string[];
  readonly auditRules?: readonly object[];
  /** By the kubelet's field. */
  readonly reservedMemory?: { readonly kubeReserved: string; readonly systemReserved: string };
}

const HEALTH_PROBES = ["/healthz", "/livez", "/readyz"];
/** For TLS 1.2, those with forward secrecy and authenticated encryption. TLS 1.3 has no others. */
const CIPHER_SUITES = ["ECDSA", "RSA"].flatMap((key) =>
  ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"].map(
    (cipher) => `TLS_ECDHE_${key}_WITH_${cipher}`,
  ),
);

export const WITHOUT_PROFILE: NodeProfile = {
  runc: "1.3.5",
  cniPlugins: "1.9.1",
  nodeImage: "Canonical:ubuntu-24_04-lts:server:24.04.202606060",
};

/** Oldest first. Each has the runc that its containerd was tested with. */
export const NODE_PROFILES = {
  "2026-12": {
    containerd: "2.3.4",
    runc: "1.4.3",
    cniPlugins: "1.9.1",
    nodeImage: "Canonical:ubuntu-24_04-lts:server:24.04.202611170",
  },
  "2027-01": {
    containerd: "2.3.4",
    runc: "1.4.3",
    cniPlugins: "1.9.1",
    nodeImage: "Canonical:ubuntu-24_04-lts:server:24.04.202611170",
    defaults: {
      apiServerArgs: {
        profiling: "false",
        "audit-log-maxage": "30",
        "service-account-extend-token-expiration": "false",
        "tls-cipher-suites": CIPHER_SUITES.join(),
      },
      controllerManagerArgs: { profiling: "false" },
      schedulerArgs: { profiling: "false" },
      kubeletConfig: { tlsCipherSuites: CIPHER_SUITES },
      anonymousPaths: HEALTH_PROBES,
      auditRules: [
        // Probes and heartbeats would push everything else out of the log.
        { level: "None", nonResourceURLs: HEALTH_PROBES },
        {
          level: "None",
          userGroups: ["system:nodes"],
          verbs: ["get", "update"],
          resources: [{ group: "coordination.k8s.io", resources: ["leases"] }],
        },
        {
          level: "None",
          users: ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"],
          verbs: ["get", "update"],
          resources: [{ group: "coordination.k8s.io", resources: ["leases"] }],
        },
        { level: "Metadata", omitStages: ["RequestReceived"] },
      ],
      reservedMemory: { kubeReserved: "512Mi", systemReserved: "256Mi" },
    },
  },
} as const satisfies Record<string, NodeProfile>;

export type ProfileName = keyof typeof NODE_PROFILES;

export const PROFILE_NAMES = Object.keys(NODE_PROFILES) as ProfileName[];
export const NEWEST_PROFILE = PROFILE_NAMES.at(-1) as ProfileName;

export function profileNamed(name: ProfileName | undefined): NodeProfile {
  return name ? NODE_PROFILES[name] : WITHOUT_PROFILE;
}

export const RUNTIME_COMPONENTS = ["containerd", "runc", "cniPlugins"] as const;
export type RuntimeComponent = (typeof RUNTIME_COMPONENTS)[number];
export type Component = RuntimeComponent | "etcd" | "coreDns" | "cloudProvider";
export type ComponentVersions = Readonly<Partial<Record<Component, string>>>;

/** The version that a component has while `componentVersions` does not name it. */
export function defaultVersionOf(component: Component, release: Release, name: ProfileName | undefined): string {
  return { ...release, ...profileNamed(name) }[component];
}
