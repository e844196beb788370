// Settings that pass through to Kubernetes' own components.
import { z } from "zod";
import type { Flags, KubeletSettings } from "../../spec/cluster-spec";
import { words } from "../../util/text";
import {
  asNumber,
  field,
  type Field,
  flag,
  list,
  named,
  NUMBER,
  Refused,
  section,
  STRING,
  text,
  typedAs,
  wholeNumber,
} from "./fields";

const oneLine = text(
  /^\P{Cc}{0,4096}$/u,
  "it must be one line of up to 4,096 characters. Shorten it, or remove its line breaks.",
);

/** Baton depends on these flags to find, join and remove control plane nodes. */
const OWN_FLAGS = {
  apiServer: words(`advertise-address audit-policy-file bind-address client-ca-file enable-bootstrap-token-auth
    encryption-provider-config etcd-cafile etcd-certfile etcd-keyfile etcd-prefix etcd-servers kubelet-certificate-authority
    kubelet-client-certificate kubelet-client-key secure-port service-account-key-file service-account-signing-key-file service-cluster-ip-range
    shutdown-delay-duration tls-cert-file tls-private-key-file`),
  controllerManager: words(`allocate-node-cidrs cloud-provider cluster-cidr cluster-signing-cert-file
    cluster-signing-key-file kubeconfig leader-elect node-cidr-mask-size root-ca-file service-account-private-key-file
    service-cluster-ip-range`),
  scheduler: words("kubeconfig leader-elect"),
};

export function flagsOf(component: keyof typeof OWN_FLAGS): Field<Flags> {
  const name = field(STRING, (value) => {
    if (typeof value !== "string" || !/^[a-z][a-z0-9-]{0,99}$/.test(value))
      return new Refused(
        "a flag's name is lower-case words and hyphens, with no -- in front. Write it like event-ttl.",
      );
    return OWN_FLAGS[component].includes(value) ? new Refused("Baton sets this flag itself. Remove it.") : value;
  });
  return named(name, oneLine, "{ event-ttl: 4h }");
}

const fraction = field(NUMBER, (value) =>
  asNumber(value) > 0 && asNumber(value) <= 1
    ? asNumber(value)
    : new Refused("it must be a number above 0 and up to 1. Set one, such as 0.9."),
);
const duration = text(/^(\d+(\.\d+)?(ms|s|m|h))+$/, "it must be a duration with its unit. Set one, such as 90s.");
const structure = field({ type: ["object", "array"] }, (value) =>
  typeof value === "object" ? value : new Refused("it must be a map or a list. Write it as KubeletConfiguration does."),
);
const setByBaton = field<never>({ not: {} }, () => new Refused("Baton sets this field itself. Remove it."));

// A kubelet ignores a field that it does not know, and does not start on one of the wrong type.
const KUBELET_FIELDS: [Field<unknown>, string][] = [
  [
    flag,
    `cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableProfilingHandler enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn kernelMemcgNotification
    localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings protectKernelDefaults seccompDefault
    serializeImagePulls singleProcessOOMKill`,
  ],
  [
    wholeNumber(-1000, 2 ** 31 - 1, 110),
    `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod
    imageGCHighThresholdPercent imageGCLowThresholdPercent kubeAPIBurst kubeAPIQPS maxOpenFiles maxParallelImagePulls
    nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore readOnlyPort registryBurst registryPullQPS`,
  ],
  // A node's /24 has room for no more.
  [wholeNumber(10, 250, 110), "maxPods"],
  [fraction, "memoryThrottlingFactor"],
  [
    duration,
    `containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
    nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
    streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  ],
  [
    oneLine,
    `cgroupRoot configMapAndSecretChangeDetectionStrategy containerLogMaxSize contentType cpuManagerPolicy hairpinMode
    imagePullCredentialsVerificationPolicy kubeReservedCgroup kubeletCgroups memoryManagerPolicy memoryReservationPolicy
    podLogsDir reservedSystemCPUs resolvConf showHiddenMetricsForVersion systemCgroups systemReservedCgroup tlsMinVersion
    topologyManagerPolicy topologyManagerScope volumePluginDir`,
  ],
  [
    list(oneLine, "[one, another]"),
    "allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist tlsCipherSuites",
  ],
  [
    named(oneLine, oneLine, "{ memory: 1Gi }"),
    `cpuManagerPolicyOptions defaultPodSysctls evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod
    kubeReserved qosReserved systemReserved topologyManagerPolicyOptions`,
  ],
  [named(oneLine, flag, "{ SomeGate: true }"), "featureGates"],
  [
    structure,
    "crashLoopBackOff logging memorySwap reservedMemory shutdownGracePeriodByPodPriority tlsCurvePreferences tracing userNamespaces",
  ],
  [
    setByBaton,
    `address authentication authorization cgroupDriver clusterDomain containerRuntimeEndpoint enableDebuggingHandlers
    enableServer healthzBindAddress healthzPort podCIDR port providerID registerNode registerWithTaints rotateCertificates
    serverTLSBootstrap staticPodPath tlsCertFile tlsPrivateKeyFile`,
  ],
];

export const kubeletSettings: Field<KubeletSettings> = section(
  "KubeletConfiguration",
  Object.fromEntries(KUBELET_FIELDS.flatMap(([kind, names]) => words(names).map((name) => [name, z.optional(kind)]))),
).meta(typedAs("Readonly<Record<string, unknown>>"));
