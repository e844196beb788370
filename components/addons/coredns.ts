import type { apps, core } from "@pulumi/kubernetes/types/input";
import { dnsAddressOf } from "../../model/azure/cidr";
import { DNS_PORT } from "../../model/kubernetes/dns";
import { COREDNS_TOLERATIONS, coreDnsResourcesOf } from "../../model/spec/built-in-addons";
import type { ClusterSpec } from "../../model/spec/cluster-spec";
import { corefileOf } from "../../model/spec/corefile";
import { MASTER_LABEL } from "../../model/spec/names";
import {
  account,
  type AddonContext,
  type AddonObject,
  allow,
  configVolume,
  type Dependency,
  digestOf,
  NAMESPACE,
  SECONDS_TO_PROVE_SETTINGS,
} from "./parts";

const NAME = "coredns";
const LABELS = { "k8s-app": "kube-dns" };
const PORTS = [
  { name: "dns", protocol: "UDP" },
  { name: "dns-tcp", protocol: "TCP" },
];

const FIRST_REPLICAS = 2;

const metadata = { name: NAME, namespace: NAMESPACE, labels: LABELS };

/** Without its `spec`. */
export function coreDnsDeploymentOf({ coreDns: settings }: ClusterSpec): AddonObject {
  return {
    ...objectOf({ apiVersion: "apps/v1", kind: "Deployment", metadata }),
    // The provider then leaves the live count. If the field were dropped, the API server would set it to 1.
    ignoreChanges: settings?.replicas === undefined ? ["spec.replicas"] : [],
  };
}

export function coreDns(context: AddonContext): Dependency[] {
  const { coreDns: settings, network } = context.spec;
  const selector = { matchLabels: LABELS };
  const watch = ["list", "watch"];
  const rights = [
    allow("", ["endpoints", "services", "pods", "namespaces"], watch),
    allow("discovery.k8s.io", ["endpointslices"], watch),
  ];
  const corefile = corefileOf(settings);
  const [configMapName, isDefault] = [`${NAME}-${digestOf(corefile)}`, corefile === corefileOf()];
  const [config, configMap] = configVolume(context, {
    addon: NAME,
    name: isDefault ? NAME : configMapName,
    configMapName,
    data: { Corefile: corefile },
  });
  const spec: apps.v1.DeploymentSpec = {
    replicas: settings?.replicas ?? FIRST_REPLICAS,
    minReadySeconds: isDefault && !settings?.resources ? undefined : SECONDS_TO_PROVE_SETTINGS,
    selector,
    // No old pod stops until a new one is ready, so a Corefile that does not load leaves the old ones serving.
    strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: 2 } },
    template: { metadata: { labels: LABELS }, spec: podSpec(context, config) },
  };
  const object = coreDnsDeploymentOf(context.spec);
  const deployment = context.declare({ ...object, manifest: { ...object.manifest, spec } }, [
    ...account(context, NAME, rights),
    ...configMap,
  ]);
  // A port's name leaves out the pods that do not declare it, so no lookup goes to one that listens elsewhere.
  const ports = PORTS.map((each) => ({ ...each, port: DNS_PORT, targetPort: each.name }));
  const service = { selector: LABELS, clusterIP: dnsAddressOf(network.serviceCidr), ports };
  // The provider would wait ten seconds for endpoints that the Deployment has already waited for.
  const serviceMetadata = { ...metadata, name: "kube-dns", annotations: { "pulumi.com/skipAwait": "true" } };
  const budget = { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" };
  return [
    { apiVersion: "v1", kind: "Service", metadata: serviceMetadata, spec: service },
    { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec: budget },
  ].flatMap((manifest) => context.declare(objectOf(manifest), deployment));
}

function objectOf(manifest: AddonObject["manifest"]): AddonObject {
  return { addon: NAME, name: NAME, manifest };
}

function podSpec({ spec: { coreDns: settings }, images }: AddonContext, config: core.v1.Volume): core.v1.PodSpec {
  const onWorkers = {
    weight: 100,
    preference: { matchExpressions: [{ key: MASTER_LABEL, operator: "DoesNotExist" }] },
  };
  const apart = {
    weight: 50,
    podAffinityTerm: { labelSelector: { matchLabels: LABELS }, topologyKey: "kubernetes.io/hostname" },
  };
  return {
    serviceAccountName: NAME,
    priorityClassName: "system-cluster-critical",
    dnsPolicy: "Default",
    // Lets a user other than root listen on the port, whatever the runtime's default.
    securityContext: { sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: String(DNS_PORT) }] },
    nodeSelector: settings?.nodeSelector,
    tolerations: [...COREDNS_TOLERATIONS, ...(settings?.tolerations ?? [])],
    affinity: {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [onWorkers] },
      podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] },
    },
    containers: [
      {
        name: NAME,
        image: images.coredns,
        args: ["-conf", "/etc/coredns/Corefile"],
        ports: PORTS.map((each) => ({ ...each, containerPort: DNS_PORT })),
        readinessProbe: { httpGet: { path: "/ready", port: 8181 }, periodSeconds: 2, timeoutSeconds: 3 },
        livenessProbe: {
          httpGet: { path: "/health", port: 8080 },
          initialDelaySeconds: 60,
          timeoutSeconds: 5,
          failureThreshold: 5,
        },
        resources: coreDnsResourcesOf(settings) as core.v1.ResourceRequirements,
        securityContext: {
          runAsNonRoot: true,
          runAsUser: 65532,
          readOnlyRootFilesystem: true,
          allowPrivilegeEscalation: false,
          // The image's program carries this capability as a file attribute, and does not start without it.
          capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] },
        },
        volumeMounts: [{ name: config.name, mountPath: "/etc/coredns", readOnly: true }],
      },
    ],
    volumes: [config],
  };
}
