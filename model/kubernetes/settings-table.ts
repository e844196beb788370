// Generated from Kubernetes' own programs by `npm run generate:settings`. Do not edit it.
// A row is a name, a kubelet field's type, and each minor in which the name changes. It is present until a change says
// otherwise. The section "feature gate" holds the gates that are the same in every program.

export const SETTINGS_VERSIONS: readonly string[] = ["1.32.3", "1.33.4", "1.34.3", "1.35.4", "1.36.3", "1.37.2"];

export const SETTINGS_TABLE: Readonly<Record<string, string>> = {
  "admission plugin": `
AlwaysAdmit
AlwaysDeny
AlwaysPullImages
CertificateApproval
CertificateSigning
CertificateSubjectRestriction
ClusterTrustBundleAttest
DefaultIngressClass
DefaultStorageClass
DefaultTolerationSeconds
DenyServiceExternalIPs
EventRateLimit
ExtendedResourceToleration
ImagePolicyWebhook
JobValidation 1.32:absent 1.36:present 1.37:absent
LimitPodHardAntiAffinityTopology
LimitRanger
MutatingAdmissionPolicy
MutatingAdmissionWebhook
NamespaceAutoProvision
NamespaceExists
NamespaceLifecycle
NodeDeclaredFeatureValidator 1.32:absent 1.35:present
NodeRestriction
OwnerReferencesPermissionEnforcement
PersistentVolumeClaimResize
PodGroupProtection 1.32:absent 1.36:present
PodGroupWorkloadExists 1.32:absent 1.36:present 1.37:absent
PodNodeSelector
PodResizeValidator 1.32:absent 1.36:present
PodSecurity
PodTolerationRestriction
PodTopologyLabels 1.32:absent 1.33:present
Priority
ResourceQuota
RuntimeClass
ServiceAccount
StorageObjectInUseProtection
TaintNodesByCondition
ValidatingAdmissionPolicy
ValidatingAdmissionWebhook
`,
  "etcd flag": `
advertise-client-urls
auth-token
auth-token-ttl
auto-compaction-mode
auto-compaction-retention
auto-tls
backend-batch-interval
backend-batch-limit
backend-bbolt-freelist-type
bcrypt-cost
bootstrap-defrag-threshold-megabytes 1.32:absent 1.34:present
cert-file
cipher-suites
client-cert-allowed-hostname
client-cert-auth
client-cert-file
client-crl-file
client-key-file
compact-hash-check-time 1.32:absent 1.34:present
compaction-batch-limit 1.32:absent 1.34:present
compaction-sleep-interval 1.32:absent 1.34:present
corrupt-check-time 1.32:absent 1.34:present
cors
data-dir
discovery 1.37:absent
discovery-cacert 1.32:absent 1.34:present
discovery-cert 1.32:absent 1.34:present
discovery-dial-timeout 1.32:absent 1.34:present
discovery-endpoints 1.32:absent 1.34:present
discovery-fallback
discovery-insecure-skip-tls-verify 1.32:absent 1.34:present
discovery-insecure-transport 1.32:absent 1.34:present
discovery-keepalive-time 1.32:absent 1.34:present
discovery-keepalive-timeout 1.32:absent 1.34:present
discovery-key 1.32:absent 1.34:present
discovery-password 1.32:absent 1.34:present
discovery-proxy 1.37:absent
discovery-request-timeout 1.32:absent 1.34:present
discovery-srv
discovery-srv-name
discovery-token 1.32:absent 1.34:present
discovery-user 1.32:absent 1.34:present
distributed-tracing-address 1.32:absent 1.34:present
distributed-tracing-instance-id 1.32:absent 1.34:present
distributed-tracing-sampling-rate 1.32:absent 1.34:present
distributed-tracing-service-name 1.32:absent 1.34:present
downgrade-check-time 1.32:absent 1.34:present
election-timeout
enable-distributed-tracing 1.32:absent 1.34:present
enable-grpc-gateway
enable-log-rotation
enable-pprof
enable-v2 1.34:absent
experimental-bootstrap-defrag-threshold-megabytes 1.37:absent
experimental-compact-hash-check-enabled 1.37:absent
experimental-compact-hash-check-time 1.37:absent
experimental-compaction-batch-limit 1.37:absent
experimental-compaction-sleep-interval 1.37:absent
experimental-corrupt-check-time 1.37:absent
experimental-distributed-tracing-address 1.37:absent
experimental-distributed-tracing-instance-id 1.37:absent
experimental-distributed-tracing-sampling-rate 1.37:absent
experimental-distributed-tracing-service-name 1.37:absent
experimental-downgrade-check-time 1.37:absent
experimental-enable-distributed-tracing 1.37:absent
experimental-enable-lease-checkpoint 1.37:absent
experimental-enable-lease-checkpoint-persist 1.37:absent
experimental-enable-v2v3 1.34:absent
experimental-initial-corrupt-check 1.37:absent
experimental-memory-mlock 1.37:absent
experimental-peer-skip-client-san-verification 1.37:absent
experimental-snapshot-catchup-entries 1.37:absent
experimental-stop-grpc-service-on-defrag 1.37:absent
experimental-txn-mode-write-with-shared-buffer 1.37:absent
experimental-warning-apply-duration 1.37:absent
experimental-warning-unary-request-duration 1.32:absent 1.34:present 1.37:absent
experimental-watch-progress-notify-interval 1.37:absent
feature-gates 1.32:absent 1.34:present
force-new-cluster
grpc-keepalive-interval
grpc-keepalive-min-time
grpc-keepalive-timeout
heartbeat-interval
host-whitelist
initial-advertise-peer-urls
initial-cluster
initial-cluster-state
initial-cluster-token
initial-election-tick-advance
key-file
listen-client-http-urls
listen-client-urls
listen-metrics-urls
listen-peer-urls
log-format 1.32:absent 1.34:present
log-level
log-outputs
log-rotation-config-json
logger
max-concurrent-streams
max-learners 1.32:absent 1.34:present
max-request-bytes
max-snapshots
max-txn-ops
max-wals
memory-mlock 1.32:absent 1.34:present
metrics
name
peer-auto-tls
peer-cert-allowed-cn
peer-cert-allowed-hostname
peer-cert-file
peer-client-cert-auth
peer-client-cert-file
peer-client-key-file
peer-crl-file
peer-key-file
peer-skip-client-san-verification 1.32:absent 1.34:present
peer-trusted-ca-file
pre-vote
proxy 1.34:absent
proxy-dial-timeout 1.34:absent
proxy-failure-wait 1.34:absent
proxy-read-timeout 1.34:absent
proxy-refresh-interval 1.34:absent
proxy-write-timeout 1.34:absent
quota-backend-bytes
raft-read-timeout
raft-write-timeout
self-signed-cert-validity
snapshot-catchup-entries 1.32:absent 1.34:present
snapshot-count
socket-reuse-address
socket-reuse-port
strict-reconfig-check
tls-max-version
tls-min-version
trusted-ca-file
unsafe-no-fsync
v2-deprecation
wal-dir
warning-apply-duration 1.32:absent 1.34:present
warning-unary-request-duration 1.32:absent 1.34:present
watch-progress-notify-interval 1.32:absent 1.34:present
`,
  "kube-apiserver feature gate": `
ControllerManagerReleaseLeaderElectionLockOnExit 1.32:absent 1.36:present
`,
  "kube-apiserver flag": `
admission-control
admission-control-config-file
advertise-address
aggregator-reject-forwarding-redirect
allow-metric-labels
allow-metric-labels-manifest
allow-privileged
anonymous-auth
api-audiences
apiserver-count
audit-log-batch-buffer-size
audit-log-batch-max-size
audit-log-batch-max-wait
audit-log-batch-throttle-burst
audit-log-batch-throttle-enable
audit-log-batch-throttle-qps
audit-log-compress
audit-log-format
audit-log-maxage
audit-log-maxbackup
audit-log-maxsize
audit-log-mode
audit-log-path
audit-log-truncate-enabled
audit-log-truncate-max-batch-size
audit-log-truncate-max-event-size
audit-log-version
audit-policy-file
audit-webhook-batch-buffer-size
audit-webhook-batch-initial-backoff
audit-webhook-batch-max-size
audit-webhook-batch-max-wait
audit-webhook-batch-throttle-burst
audit-webhook-batch-throttle-enable
audit-webhook-batch-throttle-qps
audit-webhook-config-file
audit-webhook-initial-backoff
audit-webhook-mode
audit-webhook-truncate-enabled
audit-webhook-truncate-max-batch-size
audit-webhook-truncate-max-event-size
audit-webhook-version
authentication-config
authentication-token-webhook-cache-ttl
authentication-token-webhook-config-file
authentication-token-webhook-version
authorization-config
authorization-mode
authorization-policy-file
authorization-webhook-cache-authorized-ttl
authorization-webhook-cache-unauthorized-ttl
authorization-webhook-config-file
authorization-webhook-version
bind-address
cert-dir
client-ca-file
cloud-config 1.33:absent
cloud-provider 1.33:absent
contention-profiling
coordinated-leadership-lease-duration 1.32:absent 1.34:present
coordinated-leadership-renew-deadline 1.32:absent 1.34:present
coordinated-leadership-retry-period 1.32:absent 1.34:present
cors-allowed-origins
debug-socket-path
default-not-ready-toleration-seconds
default-unreachable-toleration-seconds
default-watch-cache-size
delete-collection-workers
disable-admission-plugins
disable-http2-serving
disabled-metrics
egress-selector-config-file
emulated-version
emulation-forward-compatible 1.32:absent 1.33:present
enable-admission-plugins
enable-aggregator-routing
enable-bootstrap-token-auth
enable-garbage-collector
enable-logs-handler
enable-priority-and-fairness
encryption-provider-config
encryption-provider-config-automatic-reload
endpoint-reconciler-type
etcd-cafile
etcd-certfile
etcd-compaction-interval
etcd-count-metric-poll-period
etcd-db-metric-poll-interval
etcd-healthcheck-timeout
etcd-keyfile
etcd-prefix
etcd-readycheck-timeout
etcd-servers
etcd-servers-overrides
event-ttl
external-hostname
feature-gates
goaway-chance
help
http2-max-streams-per-connection
kubelet-certificate-authority
kubelet-client-certificate
kubelet-client-key
kubelet-port
kubelet-preferred-address-types
kubelet-read-only-port
kubelet-timeout
kubernetes-service-node-port
lease-reuse-duration-seconds
livez-grace-period
log-flush-frequency
log-json-info-buffer-size
log-json-split-stream
log-text-info-buffer-size
log-text-split-stream
logging-format
max-connection-bytes-per-sec
max-mutating-requests-inflight
max-requests-inflight
min-compatibility-version 1.32:absent 1.35:present
min-request-timeout
oidc-ca-file
oidc-client-id
oidc-groups-claim
oidc-groups-prefix
oidc-issuer-url
oidc-required-claim
oidc-signing-algs
oidc-username-claim
oidc-username-prefix
peer-advertise-ip
peer-advertise-port
peer-ca-file
permit-address-sharing
permit-port-sharing
profiling
proxy-client-cert-file
proxy-client-key-file
request-timeout
requestheader-allowed-names
requestheader-client-ca-file
requestheader-extra-headers-prefix
requestheader-group-headers
requestheader-uid-headers
requestheader-username-headers
runtime-config
runtime-config-emulation-forward-compatible 1.32:absent 1.33:present
secure-port
service-account-extend-token-expiration
service-account-issuer
service-account-jwks-uri
service-account-key-file
service-account-lookup
service-account-max-token-expiration
service-account-signing-endpoint
service-account-signing-key-file
service-cluster-ip-range
service-node-port-range
show-hidden-metrics-for-version
shutdown-delay-duration
shutdown-send-retry-after
shutdown-watch-termination-grace-period
storage-backend
storage-initialization-timeout
storage-media-type
strict-transport-security-directives
tls-cert-file
tls-cipher-suites
tls-curve-preferences 1.32:absent 1.36:present
tls-min-version
tls-private-key-file
tls-sni-cert-key
token-auth-file
tracing-config-file
v
version
vmodule
watch-cache
watch-cache-sizes
`,
  "kube-controller-manager feature gate": `
ControllerManagerReleaseLeaderElectionLockOnExit 1.32:absent 1.36:present
`,
  "kube-controller-manager flag": `
allocate-node-cidrs
allow-metric-labels
allow-metric-labels-manifest
allow-untagged-cloud
attach-detach-reconcile-sync-period
authentication-kubeconfig
authentication-skip-lookup
authentication-token-webhook-cache-ttl
authentication-tolerate-lookup-failure
authorization-always-allow-paths
authorization-kubeconfig
authorization-webhook-cache-authorized-ttl
authorization-webhook-cache-unauthorized-ttl
bind-address
cert-dir
cidr-allocator-type
client-ca-file
cloud-config
cloud-provider
cluster-cidr
cluster-name
cluster-signing-cert-file
cluster-signing-duration
cluster-signing-key-file
cluster-signing-kube-apiserver-client-cert-file
cluster-signing-kube-apiserver-client-key-file
cluster-signing-kubelet-client-cert-file
cluster-signing-kubelet-client-key-file
cluster-signing-kubelet-serving-cert-file
cluster-signing-kubelet-serving-key-file
cluster-signing-legacy-unknown-cert-file
cluster-signing-legacy-unknown-key-file
concurrent-cron-job-syncs
concurrent-daemonset-syncs
concurrent-deployment-syncs
concurrent-device-taint-eviction-syncs 1.32:absent 1.35:present
concurrent-disruption-syncs 1.32:absent 1.37:present
concurrent-endpoint-syncs
concurrent-ephemeralvolume-syncs
concurrent-gc-syncs
concurrent-horizontal-pod-autoscaler-syncs
concurrent-job-syncs
concurrent-namespace-syncs
concurrent-rc-syncs
concurrent-replicaset-syncs
concurrent-resource-quota-syncs
concurrent-resourceclaim-syncs 1.32:absent 1.36:present
concurrent-service-endpoint-syncs
concurrent-service-syncs 1.37:absent
concurrent-serviceaccount-token-syncs
concurrent-statefulset-syncs
concurrent-ttl-after-finished-syncs
concurrent-validating-admission-policy-status-syncs
configure-cloud-routes
contention-profiling
controller-shutdown-timeout 1.32:absent 1.35:present
controller-start-interval
controllers
disable-attach-detach-reconcile-sync
disable-force-detach-on-timeout
disable-http2-serving
disabled-metrics
emulated-version
enable-dynamic-provisioning
enable-garbage-collector
enable-hostpath-provisioner
enable-leader-migration
endpoint-updates-batch-period
endpointslice-updates-batch-period
external-cloud-volume-plugin
feature-gates
flex-volume-plugin-dir
help
horizontal-pod-autoscaler-cpu-initialization-period
horizontal-pod-autoscaler-downscale-stabilization
horizontal-pod-autoscaler-initial-readiness-delay
horizontal-pod-autoscaler-sync-period
horizontal-pod-autoscaler-tolerance
http2-max-streams-per-connection
kube-api-burst
kube-api-content-type
kube-api-qps
kubeconfig
large-cluster-size-threshold
leader-elect
leader-elect-lease-duration
leader-elect-renew-deadline
leader-elect-resource-lock
leader-elect-resource-name
leader-elect-resource-namespace
leader-elect-retry-period
leader-migration-config
legacy-service-account-token-clean-up-period
log-flush-frequency
log-json-info-buffer-size
log-json-split-stream
log-text-info-buffer-size
log-text-split-stream
logging-format
master
max-endpoints-per-slice
min-compatibility-version 1.32:absent 1.35:present
min-resync-period
mirroring-concurrent-service-endpoint-syncs
mirroring-endpointslice-updates-batch-period
mirroring-max-endpoints-per-subset
namespace-sync-period
node-cidr-mask-size
node-cidr-mask-size-ipv4
node-cidr-mask-size-ipv6
node-eviction-rate
node-monitor-grace-period
node-monitor-period
node-startup-grace-period
node-sync-period
permit-address-sharing
permit-port-sharing
profiling
pv-recycler-increment-timeout-nfs
pv-recycler-minimum-timeout-hostpath
pv-recycler-minimum-timeout-nfs
pv-recycler-pod-template-filepath-hostpath
pv-recycler-pod-template-filepath-nfs
pv-recycler-timeout-increment-hostpath
pvclaimbinder-sync-period
requestheader-allowed-names
requestheader-client-ca-file
requestheader-extra-headers-prefix
requestheader-group-headers
requestheader-uid-headers
requestheader-username-headers
resource-quota-sync-period
root-ca-file
route-reconciliation-period
secondary-node-eviction-rate
secure-port
service-account-private-key-file
service-cluster-ip-range
show-hidden-metrics-for-version
terminated-pod-gc-threshold
tls-cert-file
tls-cipher-suites
tls-curve-preferences 1.32:absent 1.36:present
tls-min-version
tls-private-key-file
tls-sni-cert-key
unhealthy-zone-threshold
use-service-account-credentials
v
version
vmodule
`,
  "kube-scheduler flag": `
allow-metric-labels
allow-metric-labels-manifest
authentication-kubeconfig
authentication-skip-lookup
authentication-token-webhook-cache-ttl
authentication-tolerate-lookup-failure
authorization-always-allow-paths
authorization-kubeconfig
authorization-webhook-cache-authorized-ttl
authorization-webhook-cache-unauthorized-ttl
bind-address
cert-dir
client-ca-file
config
contention-profiling
disable-http2-serving
disabled-metrics
emulated-version
feature-gates
help
http2-max-streams-per-connection
kube-api-burst
kube-api-content-type
kube-api-qps
kubeconfig
leader-elect
leader-elect-lease-duration
leader-elect-renew-deadline
leader-elect-resource-lock
leader-elect-resource-name
leader-elect-resource-namespace
leader-elect-retry-period
log-flush-frequency
log-json-info-buffer-size
log-json-split-stream
log-text-info-buffer-size
log-text-split-stream
logging-format
master
min-compatibility-version 1.32:absent 1.35:present
permit-address-sharing
permit-port-sharing
pod-max-in-unschedulable-pods-duration
profiling
requestheader-allowed-names
requestheader-client-ca-file
requestheader-extra-headers-prefix
requestheader-group-headers
requestheader-uid-headers
requestheader-username-headers
secure-port
show-hidden-metrics-for-version
tls-cert-file
tls-cipher-suites
tls-curve-preferences 1.32:absent 1.36:present
tls-min-version
tls-private-key-file
tls-sni-cert-key
v
version
vmodule
write-config-to
`,
  "kubelet feature gate": `
ControllerManagerReleaseLeaderElectionLockOnExit 1.32:absent 1.36:present
`,
  "kubelet field": `
address string
allowedUnsafeSysctls []string
apiVersion string
authentication struct
authentication.anonymous struct
authentication.anonymous.enabled bool
authentication.webhook struct
authentication.webhook.cacheTTL duration
authentication.webhook.enabled bool
authentication.x509 struct
authentication.x509.clientCAFile string
authorization struct
authorization.mode string
authorization.webhook struct
authorization.webhook.cacheAuthorizedTTL duration
authorization.webhook.cacheUnauthorizedTTL duration
cgroupDriver string
cgroupRoot string
cgroupsPerQOS bool
clusterDNS []string
clusterDomain string
configMapAndSecretChangeDetectionStrategy string
containerLogMaxFiles int
containerLogMaxSize string
containerLogMaxWorkers int
containerLogMonitorInterval duration
containerRuntimeEndpoint string
contentType string
cpuCFSQuota bool
cpuCFSQuotaPeriod duration
cpuManagerPolicy string
cpuManagerPolicyOptions map[string]string
cpuManagerReconcilePeriod duration
crashLoopBackOff struct
crashLoopBackOff.maxContainerRestartPeriod duration
defaultPodSysctls map[string]string 1.32:absent 1.37:present
enableContentionProfiling bool
enableControllerAttachDetach bool
enableDebugFlagsHandler bool
enableDebuggingHandlers bool
enableProfilingHandler bool
enableServer bool
enableSystemLogHandler bool
enableSystemLogQuery bool
enforceNodeAllocatable []string
eventBurst int
eventRecordQPS int
evictionHard map[string]string
evictionMaxPodGracePeriod int
evictionMinimumReclaim map[string]string
evictionPressureTransitionPeriod duration
evictionSoft map[string]string
evictionSoftGracePeriod map[string]string
failCgroupV1 bool
failSwapOn bool
featureGates map[string]bool
fileCheckFrequency duration
hairpinMode string
healthzBindAddress string
healthzPort int
httpCheckFrequency duration
imageGCHighThresholdPercent int
imageGCLowThresholdPercent int
imageMaximumGCAge duration
imageMinimumGCAge duration
imagePullCredentialsVerificationPolicy string 1.32:absent 1.33:present
imageServiceEndpoint string
iptablesDropBit int
iptablesMasqueradeBit int
kernelMemcgNotification bool
kind string
kubeAPIBurst int
kubeAPIQPS int
kubeReserved map[string]string
kubeReservedCgroup string
kubeletCgroups string
localStorageCapacityIsolation bool
logging struct
logging.flushFrequency duration
logging.format string
logging.options struct
logging.options.json struct
logging.options.json.infoBufferSize string
logging.options.json.splitStream bool
logging.options.text struct
logging.options.text.infoBufferSize string
logging.options.text.splitStream bool
logging.verbosity int
logging.vmodule []struct
logging.vmodule[].filePattern string
logging.vmodule[].verbosity int
makeIPTablesUtilChains bool
maxOpenFiles int
maxParallelImagePulls int
maxPods int
memoryManagerPolicy string
memoryReservationPolicy string 1.32:absent 1.36:present
memorySwap struct
memorySwap.swapBehavior string
memoryThrottlingFactor float
mergeDefaultEvictionSettings bool 1.32:absent 1.33:present
nodeLeaseDurationSeconds int
nodeStatusMaxImages int
nodeStatusReportFrequency duration
nodeStatusUpdateFrequency duration
oomScoreAdj int
podCIDR string
podLogsDir string
podPidsLimit int
podsPerCore int
port int
preloadedImagesVerificationAllowlist []string 1.32:absent 1.33:present
protectKernelDefaults bool
providerID string
qosReserved map[string]string
readOnlyPort int
registerNode bool
registerWithTaints []struct
registerWithTaints[].effect string
registerWithTaints[].key string
registerWithTaints[].timeAdded string
registerWithTaints[].value string
registryBurst int
registryPullQPS int
reservedMemory []struct
reservedMemory[].limits map[string]string
reservedMemory[].numaNode int
reservedSystemCPUs string
resolvConf string
rotateCertificates bool
runOnce bool
runtimeRequestTimeout duration
seccompDefault bool
serializeImagePulls bool
serverTLSBootstrap bool
showHiddenMetricsForVersion string
shutdownGracePeriod duration
shutdownGracePeriodByPodPriority []struct
shutdownGracePeriodByPodPriority[].priority int
shutdownGracePeriodByPodPriority[].shutdownGracePeriodSeconds int
shutdownGracePeriodCriticalPods duration
singleProcessOOMKill bool
staticPodPath string
staticPodURL string
staticPodURLHeader map[string][]string
streamingConnectionIdleTimeout duration
syncFrequency duration
systemCgroups string
systemReserved map[string]string
systemReservedCgroup string
tlsCertFile string
tlsCipherSuites []string
tlsCurvePreferences []int 1.32:absent 1.36:present
tlsMinVersion string
tlsPrivateKeyFile string
topologyManagerPolicy string
topologyManagerPolicyOptions map[string]string
topologyManagerScope string
tracing struct
tracing.endpoint string
tracing.samplingRatePerMillion int
userNamespaces struct 1.32:absent 1.33:present
userNamespaces.idsPerPod int 1.32:absent 1.33:present
volumePluginDir string
volumeStatsAggPeriod duration
`,
  "feature gate": `
APIListChunking 1.32:locked-true 1.33:absent
APIResponseCompression
APIServerIdentity
APIServerTracing 1.34:locked-true 1.37:absent
APIServerWebhookAuthenticationToken 1.32:absent 1.37:present
APIServingWithRoutine
AdmissionWebhookMatchConditions 1.32:locked-true 1.33:absent
AggregatedDiscoveryEndpoint 1.32:locked-true 1.33:absent
AggregatedDiscoveryRemoveBetaType 1.32:absent 1.33:present 1.35:locked-true
AllAlpha
AllBeta
AllowDNSOnlyNodeCSR
AllowInsecureKubeletCertificateSigningRequests
AllowOverwriteTerminationGracePeriodSeconds 1.35:locked-false
AllowParsingUserUIDFromCertAuth 1.32:absent 1.33:present
AllowServiceExternalIPs 1.32:absent 1.36:present
AllowServiceLBStatusOnNonLB 1.32:locked-false 1.35:absent
AllowUnsafeMalformedObjectDeletion
AnonymousAuthConfigurableEndpoints 1.34:locked-true 1.37:absent
AnyVolumeDataSource 1.33:locked-true 1.37:absent
AppArmor 1.32:locked-true 1.33:absent
AppArmorFields 1.32:locked-true 1.33:absent
AtomicFIFO 1.32:absent 1.36:present
AtomicWriteVolumeUserFields 1.32:absent 1.37:present
AuthorizeNodeWithSelectors 1.34:locked-true 1.37:absent
AuthorizePodWebsocketUpgradeCreatePermission 1.32:absent 1.35:present
AuthorizeWithSelectors 1.34:locked-true 1.37:absent
BtreeWatchCache 1.33:locked-true 1.37:absent
CBORServingAndStorage
CPUManager 1.32:locked-true 1.33:absent
CPUManagerPolicyAlphaOptions
CPUManagerPolicyBetaOptions
CPUManagerPolicyOptions 1.33:locked-true
CRDObservedGenerationTracking 1.32:absent 1.35:present
CRDValidationRatcheting 1.33:locked-true
CRIListStreaming 1.32:absent 1.36:present
CSIMigrationPortworx 1.33:locked-true 1.36:absent
CSIServiceAccountTokenSecrets 1.32:absent 1.35:present 1.36:locked-true
CSIVolumeHealth
ChangeContainerStatusOnKubeletRestart 1.32:absent 1.35:present
ClearingNominatedNodeNameAfterBinding 1.32:absent 1.34:present
ClientsAllowCARotation 1.32:absent 1.36:present
ClientsAllowCBOR
ClientsAllowTLSCacheGC 1.32:absent 1.36:present
ClientsPreferCBOR
CloudControllerManagerWatchBasedRoutesReconciliation 1.32:absent 1.35:present
CloudControllerManagerWebhook
ClusterTrustBundle
ClusterTrustBundleProjection
ComponentFlagz
ComponentSLIs 1.32:locked-true 1.35:absent
ComponentStatusz
CompositePodGroup 1.32:absent 1.37:present
ConcurrentWatchObjectDecode
ConsistentListFromCache 1.34:locked-true 1.37:absent
ConsistentListFromCacheSkipTimeoutFallback 1.32:absent 1.37:present
ConstrainedImpersonation 1.32:absent 1.35:present
ContainerCheckpoint
ContainerRestartRules 1.32:absent 1.34:present
ContainerStopSignals 1.32:absent 1.33:present
ContextualLogging
CoordinatedLeaderElection
CronJobsScheduledAnnotation 1.32:locked-true 1.35:absent
CrossNamespaceVolumeDataSource
CustomCPUCFSQuotaPeriod
CustomResourceFieldSelectors 1.32:locked-true
DRAAdminAccess 1.36:locked-true
DRAConsumableCapacity 1.32:absent 1.34:present
DRADerivedAttributes 1.32:absent 1.37:present
DRADeviceBindingConditions 1.32:absent 1.34:present
DRADeviceCompatibilityGroups 1.32:absent 1.37:present
DRADeviceTaintRules 1.32:absent 1.35:present
DRADeviceTaints 1.32:absent 1.33:present
DRAExtendedResource 1.32:absent 1.34:present 1.37:locked-true
DRAFractionalCapacityRange 1.32:absent 1.37:present
DRAListTypeAttributes 1.32:absent 1.36:present
DRANodeAllocatableResources 1.32:absent 1.36:present
DRAOptionalNodeOperations 1.32:absent 1.37:present
DRAPartitionableDevices 1.32:absent 1.33:present
DRAPartitionableDevicesType 1.32:absent 1.37:present
DRAPrioritizedList 1.32:absent 1.33:present 1.37:locked-true
DRAResourceClaimDeviceStatus 1.37:locked-true
DRAResourceClaimGranularStatusAuthorization 1.32:absent 1.36:present
DRAResourcePoolStatus 1.32:absent 1.36:present
DRASchedulerFilterTimeout 1.32:absent 1.34:present
DRAWorkloadResourceClaims 1.32:absent 1.36:present
DeclarativeValidation 1.32:absent 1.33:present 1.36:locked-true
DeclarativeValidationBeta 1.32:absent 1.36:present
DeclarativeValidationTakeover 1.32:absent 1.33:present 1.37:locked-false
DefaultPodSysctls 1.32:absent 1.37:present
DeploymentReplicaSetTerminatingReplicas 1.32:absent 1.33:present
DetectCacheInconsistency 1.32:absent 1.34:present
DevicePluginCDIDevices 1.32:locked-true 1.34:absent
DisableAllocatorDualWrite 1.35:locked-true
DisableCPUQuotaWithExclusiveCPUs 1.32:absent 1.33:present 1.37:locked-true
DisableCloudProviders 1.32:locked-true 1.33:absent
DisableKubeletCloudCredentialProviders 1.32:locked-true 1.33:absent
DisableNodeKubeProxyVersion 1.36:locked-true
DynamicResourceAllocation 1.35:locked-true
EfficientWatchResumption 1.32:locked-true 1.33:absent
ElasticIndexedJob 1.32:locked-true 1.34:absent
EmptyDirVolumeMode 1.32:absent 1.37:present
EnvFiles 1.32:absent 1.34:present
EtcdRangeStream 1.32:absent 1.37:present
EventedPLEG
EvictionRequestAPI 1.32:absent 1.37:present
ExcludeAdmissionWebhookVirtualResources 1.32:absent 1.37:present
ExecProbeTimeout 1.35:locked-true
ExtendWebSocketsToKubelet 1.32:absent 1.36:present
ExternalServiceAccountTokenSigner 1.36:locked-true
GRPCContainerProbeTLS 1.32:absent 1.37:present
GangScheduling 1.32:absent 1.35:present 1.37:absent
GenericWorkload 1.32:absent 1.35:present
GitRepoVolumeDriver 1.32:absent 1.33:present 1.36:locked-false
GracefulNodeShutdown
GracefulNodeShutdownBasedOnPodPriority
H2CContainerProbe 1.32:absent 1.37:present
HPAConfigurableTolerance 1.32:absent 1.33:present 1.37:locked-true
HPAGeneration 1.32:absent 1.37:present
HPAOptimizedSelectorStore 1.32:absent 1.37:present
HPAScaleToZero
HonorPVReclaimPolicy 1.33:locked-true 1.36:absent
HostnameOverride 1.32:absent 1.34:present 1.37:locked-true
HugepageAwareEviction 1.32:absent 1.37:present
ImageMaximumGCAge 1.35:locked-true
ImageVolume 1.36:locked-true
ImageVolumeWithDigest 1.32:absent 1.36:present
InOrderInformers 1.32:absent 1.33:present 1.36:locked-true
InOrderInformersBatchProcess 1.32:absent 1.35:present
InPlacePodLevelResourcesVerticalScaling 1.32:absent 1.35:present
InPlacePodVerticalScaling 1.35:locked-true
InPlacePodVerticalScalingAllocatedStatus 1.36:absent
InPlacePodVerticalScalingExclusiveCPUs
InPlacePodVerticalScalingExclusiveMemory 1.32:absent 1.34:present
InPlacePodVerticalScalingInitContainers 1.32:absent 1.36:present 1.37:locked-true
InPlacePodVerticalScalingMemoryBackedVolumes 1.32:absent 1.37:present
InPlacePodVerticalScalingSchedulerPreemption 1.32:absent 1.37:present
InTreePluginPortworxUnregister 1.36:absent
InformerResourceVersion
InterPodAffinityHostnameFastPath 1.32:absent 1.37:present
JobBackoffLimitPerIndex 1.33:locked-true 1.37:absent
JobManagedBy 1.35:locked-true
JobPodFailurePolicy 1.32:locked-true 1.33:absent
JobPodReplacementPolicy 1.34:locked-true 1.37:absent
JobSuccessPolicy 1.33:locked-true 1.37:absent
KMSv1
KubeProxyDrainingTerminatingNodes 1.32:locked-true 1.33:absent
KubeProxyIPVS 1.32:absent 1.37:present
KubeProxyNFTablesLocalhostNodePorts 1.32:absent 1.37:present
KubeletAllocatedPodsEndpoint 1.32:absent 1.37:present
KubeletCgroupDriverFromCRI 1.34:locked-true
KubeletCrashLoopBackOffMax
KubeletEnsureSecretPulledImages 1.32:absent 1.33:present
KubeletFineGrainedAuthz 1.36:locked-true
KubeletInUserNamespace
KubeletPSI 1.32:absent 1.33:present 1.36:locked-true
KubeletPodResourcesDynamicResources 1.36:locked-true
KubeletPodResourcesGet 1.36:locked-true
KubeletPodResourcesListUseActivePods 1.32:absent 1.34:present
KubeletRegistrationGetOnExistsOnly
KubeletSeparateDiskGC
KubeletServiceAccountTokenForCredentialProviders 1.32:absent 1.33:present
KubeletTracing 1.34:locked-true
LegacySidecarContainers 1.32:absent 1.33:present 1.34:absent
ListFromCacheSnapshot 1.32:absent 1.33:present
LoadBalancerIPMode 1.32:locked-true 1.35:absent
LocalStorageCapacityIsolationFSQuotaMonitoring
LogarithmicScaleDown 1.32:locked-true 1.37:absent
LoggingAlphaOptions
LoggingBetaOptions
ManifestBasedAdmissionControlConfig 1.32:absent 1.36:present
MatchLabelKeysInPodAffinity 1.33:locked-true
MatchLabelKeysInPodTopologySpread
MatchLabelKeysInPodTopologySpreadSelectorMerge 1.32:absent 1.34:present
MaxUnavailableStatefulSet
MemoryManager 1.32:locked-true 1.36:absent
MemoryQoS
MultiCIDRServiceAllocator 1.34:locked-true
MutableCSINodeAllocatableCount 1.32:absent 1.33:present 1.36:locked-true
MutablePVNodeAffinity 1.32:absent 1.35:present
MutablePodResourcesForSuspendedJobs 1.32:absent 1.35:present
MutableSchedulingDirectivesForSuspendedJobs 1.32:absent 1.35:present
MutatingAdmissionPolicy
NFTablesNetlink 1.32:absent 1.37:present
NFTablesProxyMode 1.33:locked-true
NativeHistograms 1.32:absent 1.36:present
NodeControllerLeaseCircuitBreaker 1.32:absent 1.37:present
NodeDeclaredFeatures 1.32:absent 1.35:present 1.37:locked-true
NodeInclusionPolicyInPodTopologySpread 1.33:locked-true
NodeLifecycleConditions 1.32:absent 1.37:present
NodeLogQuery 1.36:locked-true
NodeSwap 1.34:locked-true
NominatedNodeNameForExpectation 1.32:absent 1.34:present
OpenAPIEnums
OpportunisticBatching 1.32:absent 1.35:present
OrderedNamespaceDeletion 1.34:locked-true 1.37:absent
PDBUnhealthyPodEvictionPolicy 1.32:locked-true 1.33:absent
PLEGOnDemandRelist 1.32:absent 1.36:present 1.37:locked-true
PersistentVolumeClaimUnusedSinceTime 1.32:absent 1.36:present
PersistentVolumeLastPhaseTransitionTime 1.32:locked-true 1.33:absent
PodAndContainerStatsFromCRI
PodCertificateRequest 1.32:absent 1.34:present
PodDeletionCost
PodDisruptionConditions 1.32:locked-true 1.34:absent
PodGroupPreemptionPolicy 1.32:absent 1.37:present
PodIndexLabel 1.32:locked-true 1.35:absent
PodLevelResourceManagers 1.32:absent 1.36:present
PodLevelResources
PodLevelResourcesFixDefaulting 1.32:absent 1.37:present
PodLevelResourcesFixKubeletQOSClass 1.32:absent 1.37:present
PodLifecycleSleepAction 1.34:locked-true 1.37:absent
PodLifecycleSleepActionAllowZero 1.34:locked-true 1.37:absent
PodLogsQuerySplitStreams
PodObservedGenerationTracking 1.32:absent 1.33:present 1.35:locked-true
PodReadyToStartContainersCondition 1.37:locked-true
PodSchedulingReadiness 1.32:locked-true
PodTopologyLabelsAdmission 1.32:absent 1.33:present
PodsAPI 1.32:absent 1.36:present
PortForwardWebsockets
PreferSameTrafficDistribution 1.32:absent 1.33:present 1.35:locked-true
PreventStaticPodAPIReferences 1.32:absent 1.34:present 1.37:absent
ProbeHostPodSecurityStandards 1.32:absent 1.34:locked-true 1.35:absent
ProcMountType 1.36:locked-true
QOSReserved
RecoverVolumeExpansionFailure 1.34:locked-true
RecursiveReadOnlyMounts 1.33:locked-true
ReduceDefaultCrashLoopBackOffDecay 1.32:absent 1.33:present
RelaxedDNSSearchValidation 1.34:locked-true 1.37:absent
RelaxedEnvironmentVariableValidation 1.34:locked-true
RelaxedServiceNameValidation 1.32:absent 1.34:present 1.37:locked-true
ReloadKubeletClientCAFile 1.32:absent 1.36:present
ReloadKubeletServerCertificateFile
RemainingItemCount 1.32:locked-true 1.33:absent
RemoteRequestHeaderUID
ResilientWatchCacheInitialization 1.34:locked-true 1.37:absent
ResourceHealthStatus
ResourceHealthStatusMessage 1.32:absent 1.36:present
RestartAllContainersOnContainerExits 1.32:absent 1.35:present
RetryGenerateName 1.32:locked-true 1.37:absent
RotateKubeletServerCertificate
RuntimeClassInImageCriApi
SELinuxChangePolicy 1.36:locked-true
SELinuxMount
SELinuxMountReadWriteOncePod 1.36:locked-true
SchedulerAsyncAPICalls 1.32:absent 1.34:present
SchedulerAsyncPreemption
SchedulerPopFromBackoffQ 1.32:absent 1.33:present
SchedulerPreQueueingHints 1.32:absent 1.37:present
SchedulerQueueingHints 1.34:locked-true 1.37:absent
SeparateCacheWatchRPC 1.36:locked-false
SeparateTaintEvictionController 1.34:locked-true
ServiceAccountNodeAudienceRestriction
ServiceAccountTokenJTI 1.32:locked-true
ServiceAccountTokenNodeBinding 1.33:locked-true
ServiceAccountTokenNodeBindingValidation 1.32:locked-true
ServiceAccountTokenPodNodeInfo 1.32:locked-true
ServiceCIDRStatusFieldWiping 1.32:absent 1.36:present
ServiceTrafficDistribution 1.33:locked-true 1.36:absent
ShardedListAndWatch 1.32:absent 1.36:present
SidecarContainers 1.33:locked-true 1.37:absent
SizeBasedListCostEstimate 1.32:absent 1.34:present
SizeMemoryBackedVolumes 1.32:locked-true 1.35:absent
StaleControllerConsistencyDaemonSet 1.32:absent 1.36:present
StaleControllerConsistencyHPA 1.32:absent 1.37:present
StaleControllerConsistencyJob 1.32:absent 1.36:present
StaleControllerConsistencyReplicaSet 1.32:absent 1.36:present
StaleControllerConsistencyStatefulSet 1.32:absent 1.36:present
StatefulSetAutoDeletePVC 1.32:locked-true 1.35:absent
StatefulSetRecreateStrategy 1.32:absent 1.37:present
StatefulSetSemanticRevisionComparison 1.32:absent 1.34:present
StatefulSetStartOrdinal 1.32:locked-true 1.34:absent
StorageCapacityScoring 1.32:absent 1.33:present
StorageNamespaceIndex
StorageVersionAPI
StorageVersionHash
StorageVersionMigrator
StreamingCollectionEncodingToJSON 1.32:absent 1.33:present 1.34:locked-true 1.37:absent
StreamingCollectionEncodingToProtobuf 1.32:absent 1.33:present 1.34:locked-true 1.37:absent
StrictCostEnforcementForVAP 1.32:locked-true 1.35:absent
StrictCostEnforcementForWebhooks 1.32:locked-true 1.35:absent
StrictIPCIDRValidation 1.32:absent 1.33:present
StructuredAuthenticationConfiguration 1.34:locked-true 1.37:absent
StructuredAuthenticationConfigurationEgressSelector 1.32:absent 1.34:present
StructuredAuthenticationConfigurationJWKSMetrics 1.32:absent 1.35:present
StructuredAuthorizationConfiguration 1.32:locked-true 1.36:absent
SupplementalGroupsPolicy 1.35:locked-true
SystemdWatchdog 1.35:locked-true
TaintTolerationComparisonOperators 1.32:absent 1.35:present
TokenRequestServiceAccountUIDValidation 1.32:absent 1.34:present
TopologyAwareHints 1.33:locked-true 1.36:absent
TopologyAwareWorkloadScheduling 1.32:absent 1.36:present
TopologyManagerPolicyAlphaOptions
TopologyManagerPolicyBetaOptions
TopologyManagerPolicyOptions 1.36:locked-true
TranslateStreamCloseWebsocketRequests
UnauthenticatedHTTP2DOSMitigation
UnknownVersionInteroperabilityProxy
UnlockWhileProcessingFIFO 1.32:absent 1.36:present
UserNamespacesHostNetworkSupport 1.32:absent 1.35:present
UserNamespacesPodSecurityStandards 1.35:absent
UserNamespacesSupport 1.36:locked-true
VolumeAttributesClass 1.36:locked-true
VolumeBindMountOptions 1.32:absent 1.37:present
VolumeCapacityPriority 1.33:absent
VolumeLimitScaling 1.32:absent 1.35:present
WatchBookmark 1.32:locked-true 1.33:absent
WatchCacheInitializationPostStartHook 1.37:locked-true
WatchFromStorageWithoutResourceVersion 1.33:locked-false 1.36:absent
WatchList
WatchListClient
WatchListCompression 1.32:absent 1.37:present
WebhookRoundTripLoadBalancing 1.32:absent 1.37:present
WinDSR 1.34:locked-true
WinOverlay 1.34:locked-true
WindowsCPUAndMemoryAffinity
WindowsGracefulNodeShutdown
WindowsHostNetwork
WorkloadAwarePreemption 1.32:absent 1.36:present 1.37:absent
WorkloadWithJob 1.32:absent 1.36:present
`,
};
