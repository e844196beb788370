// What each minor of Kubernetes takes away, as found by comparing its source with that of the minor before.
import { words } from "../util/text";
import { minorsBetween } from "./versions";

export interface RemovedApi {
  readonly minor: string;
  readonly apiVersion: string;
  readonly kinds: readonly string[];
}

// prettier-ignore
const APIS: readonly RemovedApi[] = ([
  ["1.33", "networking.k8s.io/v1alpha1", "IPAddress ServiceCIDR"],
  ["1.34", "admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"],
  ["1.34", "resource.k8s.io/v1alpha3", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"],
  ["1.35", "certificates.k8s.io/v1alpha1", "PodCertificateRequest"],
  ["1.35", "storage.k8s.io/v1alpha1", "VolumeAttributesClass"],
  ["1.35", "storagemigration.k8s.io/v1alpha1", "StorageVersionMigration"],
  ["1.36", "scheduling.k8s.io/v1alpha1", "PriorityClass Workload"],
  ["1.37", "certificates.k8s.io/v1alpha1", "ClusterTrustBundle"],
  ["1.37", "networking.k8s.io/v1beta1", "IPAddress ServiceCIDR"],
  ["1.37", "scheduling.k8s.io/v1alpha2", "PodGroup Workload"],
  ["1.37", "storage.k8s.io/v1beta1", "VolumeAttributesClass"],
] as const).map(([minor, apiVersion, kinds]) => ({ minor, apiVersion, kinds: words(kinds) }));

/** Whether a move between two versions enters this minor. */
export function enters(minor: string, from: string, to: string): boolean {
  return minorsBetween(from, `${minor}.0`) > 0 && minorsBetween(`${minor}.0`, to) >= 0;
}

export function apisRemoved(from: string, to: string): RemovedApi[] {
  return APIS.filter(({ minor }) => enters(minor, from, to));
}

export type SettingKind =
  "feature gate" | "admission plugin" | "API server flag" | "controller manager flag" | "scheduler flag";

// The oldest rows also list much earlier removals, because settings copied from another cluster often have them. If the
// version that removed a gate is uncertain, it is listed under the latest possible one, so that no working gate is
// refused.
const SETTINGS: readonly (readonly [minor: string, kind: SettingKind, names: string])[] = [
  ["1.32", "admission plugin", "PodSecurityPolicy SecurityContextDeny"],
  ["1.32", "API server flag", "insecure-port master-service-namespace service-account-api-audiences"],
  [
    "1.32",
    "controller manager flag",
    `enable-taint-manager horizontal-pod-autoscaler-downscale-delay horizontal-pod-autoscaler-upscale-delay
    pod-eviction-timeout volume-host-allow-local-loopback volume-host-cidr-denylist`,
  ],
  [
    "1.32",
    "feature gate",
    `APIPriorityAndFairness CSIMigration CloudDualStackNodeIPs DRAControlPlaneController DynamicKubeletConfig
    EphemeralContainers ExpandCSIVolumes ExpandInUsePersistentVolumes ExpandPersistentVolumes HPAContainerMetrics KMSv2
    KMSv2KDF LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction
    NodeOutOfServiceVolumeDetach RemoveSelfLink ServerSideApply ServerSideFieldValidation StableLoadBalancerNodeSet
    ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares`,
  ],
  ["1.33", "API server flag", "cloud-config cloud-provider"],
  [
    "1.33",
    "feature gate",
    `APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields CPUManager
    DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption JobPodFailurePolicy
    KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime
    RemainingItemCount VolumeCapacityPriority WatchBookmark`,
  ],
  [
    "1.34",
    "feature gate",
    "DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions StatefulSetStartOrdinal",
  ],
  ["1.35", "feature gate", "SizeMemoryBackedVolumes"],
  [
    "1.36",
    "feature gate",
    "CSIMigrationPortworx HonorPVReclaimPolicy InTreePluginPortworxUnregister WatchFromStorageWithoutResourceVersion",
  ],
  ["1.37", "controller manager flag", "concurrent-service-syncs"],
  [
    "1.37",
    "feature gate",
    `APIServerTracing AllowServiceLBStatusOnNonLB AnonymousAuthConfigurableEndpoints AnyVolumeDataSource
    AuthorizeNodeWithSelectors AuthorizeWithSelectors BtreeWatchCache ComponentSLIs ConsistentListFromCache
    CronJobsScheduledAnnotation InPlacePodVerticalScalingAllocatedStatus JobBackoffLimitPerIndex JobPodReplacementPolicy
    JobSuccessPolicy LoadBalancerIPMode LogarithmicScaleDown MemoryManager OrderedNamespaceDeletion PodIndexLabel
    PodLifecycleSleepAction PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences ProbeHostPodSecurityStandards
    RelaxedDNSSearchValidation ResilientWatchCacheInitialization RetryGenerateName RuntimeClassInImageCriAPI
    SchedulerQueueingHints ServiceTrafficDistribution SidecarContainers StatefulSetAutoDeletePVC
    StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf StrictCostEnforcementForVAP
    StrictCostEnforcementForWebhooks StructuredAuthenticationConfiguration StructuredAuthorizationConfiguration
    TopologyAwareHints UserNamespacesPodSecurityStandards`,
  ],
];

export function isRemovedSetting(kind: SettingKind, name: string, version: string): boolean {
  return SETTINGS.some(
    ([minor, ofKind, names]) =>
      ofKind === kind && minorsBetween(`${minor}.0`, version) >= 0 && words(names).includes(name),
  );
}
