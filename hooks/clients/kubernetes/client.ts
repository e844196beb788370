import type { IncomingMessage } from "node:http";
import { json, text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import type {
  V1DaemonSet,
  V1Deployment,
  V1EndpointSlice,
  V1Node,
  V1PersistentVolumeClaim,
  V1Pod,
  V1VolumeAttachment,
  VersionInfo,
} from "@kubernetes/client-node";
import type { ClusterObject } from "../../../model/boot/cluster-objects";
import { type DrainMarker, patchToAddMarkers, patchToRemoveMarkers } from "../../../model/cluster/drain-markers";
import type { ApiServerFacts, NodeFacts, Workloads } from "../../../model/cluster/facts";
import { type NodeChange, patchForChange } from "../../../model/cluster/node-changes";
import type { Controller, PodFacts } from "../../../model/cluster/pod";
import type { PermitFor } from "../../../model/guard/verdict";
import type { Served } from "../../../model/kubernetes/api-objects";
import { reportedVersion } from "../../../model/kubernetes/versions";
import type { AddonFacts } from "../../../model/update/observation";
import { groupBy } from "../../../model/util/text";
import { MINUTE, SECOND } from "../../../model/util/time";
import { patchToDetach, patchToReattach } from "../../../model/workloads/lone-replica";
import type { Replicas } from "../../../model/workloads/serving";
import type { ControllerFacts, Surroundings } from "../../../model/workloads/surroundings";
import { retry } from "../../support/clock";
import { coalesced } from "../../support/coalesce";
import { listReplicas, readController } from "./controllers";
import { ApiError, type ApiServer, hasStatus, unlessGone } from "./http";
import { type LiveWorkloads, WorkloadCopy } from "./informer";
import { daemonSetFacts, deploymentFacts, nodeFacts } from "./objects";
import { podFacts } from "./pods";
import { apiServerOn, callPod } from "./port-forward";
import { listDaemonSets, readSurroundings } from "./surroundings";

export type Eviction =
  { readonly accepted: true } | { readonly accepted: false; readonly reason: string; readonly retryAfter: number };

/** The cluster's API. Changing or removing what is gone succeeds. */
export interface Kubernetes {
  listNodesAndPods(): Promise<Workloads>;
  listNodes(): Promise<ReadonlyMap<string, NodeFacts>>;
  watch(): Promise<LiveWorkloads>;
  listPodsOn(node: string): Promise<PodFacts[]>;
  /** Each as namespace/name. */
  listDaemonSets(): Promise<ReadonlySet<string>>;
  readSurroundings(): Promise<Surroundings>;
  /** `node` is where one of its pods ran. */
  readController(namespace: string, controller: Controller, node: string | undefined): Promise<ControllerFacts>;
  /** How many pods each Deployment and StatefulSet wants. */
  listReplicas(): Promise<Replicas[]>;
  /** The DaemonSets and Deployments of kube-system, by name. */
  listAddons(): Promise<Record<string, AddonFacts>>;
  /** Asks the API server on this particular node. Returns undefined if it does not answer. */
  askApiServer(master: string): Promise<ApiServerFacts | undefined>;
  evict(pod: PodFacts, gracePeriodSeconds?: number): Promise<Eviction>;
  /** Asks no disruption budget, so it is only for a pod that does not serve. */
  deletePod(pod: PodFacts): Promise<void>;
  /** Takes a Deployment's pod out of its ReplicaSet. Returns the API server's refusal, if there is one. */
  detachPod(pod: PodFacts, deploymentUid: string): Promise<string | undefined>;
  reattachPod(pod: PodFacts): Promise<void>;
  /** Whether some Service has this pod as its only ready endpoint. */
  isOnlyEndpoint(pod: PodFacts): Promise<boolean>;
  /** The volumes attached to a node, other than those of the given pods. */
  listAttachedVolumes(node: string, except: readonly PodFacts[]): Promise<string[]>;
  /** `cordonedFor` names the workload that a cordon keeps off a new node. */
  addDrainMarkers(node: string, markers: readonly DrainMarker[], cordonedFor?: string): Promise<void>;
  removeDrainMarkers(node: string): Promise<void>;
  changeNode(node: string, change: NodeChange): Promise<void>;
  /** Also deletes the pods that were on it. */
  deleteNode(permit: PermitFor<"node">): Promise<void>;
  apply(object: ClusterObject): Promise<void>;
}

export class ApiKubernetes implements Kubernetes {
  // Every drain needs these, and neither can be listed for one node. A large pool has hundreds of drains at once.
  private readonly daemonSets = coalesced(() => listDaemonSets(this.api));
  private readonly attachments = coalesced(async () => {
    const { items } = await this.api.list(
      "/apis/storage.k8s.io/v1/volumeattachments",
      ({ spec, status }: Served<V1VolumeAttachment>) =>
        status?.attached
          ? [{ node: spec.nodeName, volume: spec.source.persistentVolumeName ?? "an inline volume" }]
          : [],
    );
    return items.flat();
  });

  constructor(private readonly api: ApiServer) {}

  listNodesAndPods(): Promise<Workloads> {
    return new WorkloadCopy(this.api).load(false);
  }

  async listNodes(): Promise<ReadonlyMap<string, NodeFacts>> {
    const { items } = await this.api.list("/api/v1/nodes", nodeFacts);
    return new Map(items.map((node) => [node.name, node]));
  }

  watch(): Promise<LiveWorkloads> {
    return new WorkloadCopy(this.api).load(true);
  }

  async listPodsOn(node: string): Promise<PodFacts[]> {
    return (await this.api.list(`/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`, podFacts)).items;
  }

  listDaemonSets(): Promise<ReadonlySet<string>> {
    return this.daemonSets();
  }

  readSurroundings(): Promise<Surroundings> {
    return readSurroundings(this.api);
  }

  readController(namespace: string, controller: Controller, node: string | undefined): Promise<ControllerFacts> {
    return readController(this.api, namespace, controller, node);
  }

  listReplicas(): Promise<Replicas[]> {
    return listReplicas(this.api);
  }

  async listAddons(): Promise<Record<string, AddonFacts>> {
    const path = "/apis/apps/v1/namespaces/kube-system";
    const lists = await Promise.all([
      this.api.list(`${path}/daemonsets`, (item: Served<V1DaemonSet>) => [item.metadata.name, daemonSetFacts(item)]),
      this.api.list(`${path}/deployments`, (item: Served<V1Deployment>) => [item.metadata.name, deploymentFacts(item)]),
    ]);
    return Object.fromEntries(lists.flatMap(({ items }) => items));
  }

  async askApiServer(master: string): Promise<ApiServerFacts | undefined> {
    const server = apiServerOn(this.api, master);
    const readVersion = async (
      response: IncomingMessage,
    ): Promise<{ info: VersionInfo; certificateExpiresAt: number }> => {
      const certificateExpiresAt = Date.parse((response.socket as TLSSocket).getPeerCertificate().valid_to);
      return { certificateExpiresAt, info: (await json(response)) as VersionInfo };
    };
    const [answer, readiness] = await Promise.allSettled([
      callPod(this.api, server, { path: "/version" }, readVersion),
      callPod(this.api, server, { path: "/readyz" }, text),
    ]);
    if (answer.status === "rejected") return undefined;
    const { info, certificateExpiresAt } = answer.value;
    const version = reportedVersion(info.gitVersion);
    const emulatedMinor = info.emulationMinor ? `${info.emulationMajor}.${info.emulationMinor}` : undefined;
    const ready = readiness.status === "fulfilled";
    return version ? { version, emulatedMinor, ready, certificateExpiresAt } : undefined;
  }

  async evict({ namespace, name, uid }: PodFacts, gracePeriodSeconds?: number): Promise<Eviction> {
    // The uid protects a StatefulSet's new pod, which has the same name.
    const deleteOptions = { gracePeriodSeconds, preconditions: { uid } };
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace, name }, deleteOptions };
    try {
      await this.api.call(`/api/v1/namespaces/${namespace}/pods/${name}/eviction`, {
        method: "POST",
        body,
        final: [429, 500],
      });
      return { accepted: true };
    } catch (thrown) {
      if (!(thrown instanceof ApiError)) throw thrown;
      if (thrown.status === 404) return { accepted: true };
      return { accepted: false, reason: thrown.causes.join(" ") || thrown.message, retryAfter: thrown.retryAfter };
    }
  }

  async deletePod(pod: PodFacts, gracePeriodSeconds?: number): Promise<void> {
    const body = { apiVersion: "v1", kind: "DeleteOptions", gracePeriodSeconds, preconditions: { uid: pod.uid } };
    try {
      await this.api.call(pathOf(pod), { method: "DELETE", body });
    } catch (thrown) {
      if (!hasStatus(thrown, 404, 409)) throw thrown;
    }
  }

  async detachPod(pod: PodFacts, uid: string): Promise<string | undefined> {
    const deployment = { apiVersion: "apps/v1", kind: "Deployment", name: pod.controller?.name ?? "", uid };
    try {
      await this.patch<Served<V1Pod>>(pathOf(pod), (object) => patchToDetach(object, deployment));
      return undefined;
    } catch (thrown) {
      if (hasStatus(thrown, 400, 403, 422)) return thrown.message;
      throw thrown;
    }
  }

  reattachPod(pod: PodFacts): Promise<void> {
    return this.patch(pathOf(pod), patchToReattach);
  }

  async isOnlyEndpoint({ namespace, uid }: PodFacts): Promise<boolean> {
    const { items } = await this.api.list(
      `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`,
      ({ metadata, endpoints }: Served<V1EndpointSlice>) =>
        (endpoints ?? [])
          .filter(({ conditions }) => conditions?.ready !== false)
          .map(({ targetRef }) => ({
            service: metadata.labels?.["kubernetes.io/service-name"] ?? "",
            pod: targetRef?.uid,
          })),
    );
    return [...groupBy(items.flat(), ({ service }) => service).values()].some((own) =>
      own.every(({ pod }) => pod === uid),
    );
  }

  async listAttachedVolumes(node: string, except: readonly PodFacts[]): Promise<string[]> {
    const volumes = (await this.attachments()).filter((each) => each.node === node).map(({ volume }) => volume);
    const paths = except.flatMap((pod) =>
      pod.claims.map((claim) => `/api/v1/namespaces/${pod.namespace}/persistentvolumeclaims/${claim}`),
    );
    const claims = await Promise.all(
      paths.map((path) => unlessGone(this.api.call<Served<V1PersistentVolumeClaim>>(path))),
    );
    return volumes.filter((volume) => !claims.some((claim) => claim?.spec.volumeName === volume));
  }

  addDrainMarkers(node: string, markers: readonly DrainMarker[], cordonedFor?: string): Promise<void> {
    return this.patch<Served<V1Node>>(`/api/v1/nodes/${node}`, (object) =>
      patchToAddMarkers(object, markers, cordonedFor),
    );
  }

  removeDrainMarkers(node: string): Promise<void> {
    return this.patch(`/api/v1/nodes/${node}`, patchToRemoveMarkers);
  }

  changeNode(node: string, change: NodeChange): Promise<void> {
    return this.patch<Served<V1Node>>(`/api/v1/nodes/${node}`, (object) => patchForChange(object, change));
  }

  async deleteNode({ name: node }: PermitFor<"node">): Promise<void> {
    await unlessGone(this.api.call(`/api/v1/nodes/${node}`, { method: "DELETE" }));
    // Kubernetes would leave its pods for most of a minute, during which they stall their DaemonSets and StatefulSets.
    await Promise.all((await this.listPodsOn(node)).map((pod) => this.deletePod(pod, 0)));
  }

  async apply({ path, body }: ClusterObject): Promise<void> {
    await this.api.call(`${path}?fieldManager=baton&force=true`, {
      method: "PATCH",
      body,
      contentType: "application/apply-patch+yaml",
    });
  }

  private async patch<T>(path: string, patchFor: (object: T) => object | undefined): Promise<void> {
    const policy = {
      within: MINUTE,
      longestPause: 2 * SECOND,
      isTransient: (thrown: unknown) => hasStatus(thrown, 409),
    };
    await unlessGone(
      retry(this.api.clock, policy, async () => {
        const body = patchFor(await this.api.call<T>(path));
        if (body) await this.api.call(path, { method: "PATCH", body, contentType: "application/merge-patch+json" });
      }),
    );
  }
}

function pathOf({ namespace, name }: PodFacts): string {
  return `/api/v1/namespaces/${namespace}/pods/${name}`;
}
