import type { IncomingMessage } from "node:http";
import { json, text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import type { ClusterObject } from "../../model/boot/cluster-objects";
import type { ApiServerFacts, PodFacts, Workloads } from "../../model/facts";
import { type Mark, type NodePatch, patchToMark, patchToUnmark } from "../../model/marks";
import type { AddonFacts } from "../../model/observation";
import { MINUTE, SECOND } from "../../model/time";
import { reportedVersion } from "../../model/versions";
import { retry } from "../clock";
import { ApiError, type ApiServer, hasStatus, unlessGone } from "./api-server";
import { addonFacts, type NodeObject, podFacts, type WorkloadObject } from "./objects";
import { apiServerOn, callPod } from "./port-forward";
import { sharedReading } from "./shared-reading";
import { type LiveWorkloads, WorkloadCopy } from "./watch";

export type Eviction =
  { readonly accepted: true } | { readonly accepted: false; readonly reason: string; readonly retryAfter: number };

/** The cluster's API. Changing or removing what is gone succeeds. */
export interface Kubernetes {
  snapshot(): Promise<Workloads>;
  watch(): Promise<LiveWorkloads>;
  listPodsOn(node: string): Promise<PodFacts[]>;
  /** Each as namespace/name. */
  listDaemonSets(): Promise<ReadonlySet<string>>;
  /** The DaemonSets and Deployments of kube-system, by name. */
  listAddons(): Promise<Record<string, AddonFacts>>;
  /** What the API server on this very master says, if it answers. */
  askApiServer(master: string): Promise<ApiServerFacts | undefined>;
  evict(pod: PodFacts, gracePeriodSeconds?: number): Promise<Eviction>;
  /** The volumes attached to a node, other than those of the given pods. */
  listAttachedVolumes(node: string, except: readonly PodFacts[]): Promise<string[]>;
  mark(node: string, marks: readonly Mark[]): Promise<void>;
  unmark(node: string): Promise<void>;
  /** Only for a node whose machine is gone. */
  deleteNode(node: string): Promise<void>;
  apply(object: ClusterObject): Promise<void>;
  remove(path: string): Promise<void>;
}

interface VolumeAttachment {
  readonly spec: { nodeName: string; source: { persistentVolumeName?: string } };
  readonly status?: { attached?: boolean };
}

export class ApiKubernetes implements Kubernetes {
  // Every drain needs these, and neither can be listed for one node. A large pool has hundreds of drains at once.
  private readonly daemonSets = sharedReading(async () => {
    const nameOf = ({ metadata }: WorkloadObject): string => `${metadata.namespace}/${metadata.name}`;
    return new Set((await this.api.list("/apis/apps/v1/daemonsets", nameOf)).items);
  });
  private readonly attachments = sharedReading(async () => {
    const { items } = await this.api.list(
      "/apis/storage.k8s.io/v1/volumeattachments",
      ({ spec, status }: VolumeAttachment) =>
        status?.attached
          ? [{ node: spec.nodeName, volume: spec.source.persistentVolumeName ?? "an inline volume" }]
          : [],
    );
    return items.flat();
  });

  constructor(private readonly api: ApiServer) {}

  snapshot(): Promise<Workloads> {
    return new WorkloadCopy(this.api).load(false);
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

  async listAddons(): Promise<Record<string, AddonFacts>> {
    const entryOf = (object: WorkloadObject): [string, AddonFacts] => [object.metadata.name, addonFacts(object)];
    const lists = await Promise.all(
      ["daemonsets", "deployments"].map((kind) =>
        this.api.list(`/apis/apps/v1/namespaces/kube-system/${kind}`, entryOf),
      ),
    );
    return Object.fromEntries(lists.flatMap(({ items }) => items));
  }

  async askApiServer(master: string): Promise<ApiServerFacts | undefined> {
    const server = apiServerOn(this.api, master);
    const readVersion = async (response: IncomingMessage): Promise<{ text: string; certificateExpiresAt: number }> => {
      const certificateExpiresAt = Date.parse((response.socket as TLSSocket).getPeerCertificate().valid_to);
      return { certificateExpiresAt, text: ((await json(response)) as { gitVersion: string }).gitVersion };
    };
    const [answer, readiness] = await Promise.allSettled([
      callPod(this.api, server, { path: "/version" }, readVersion),
      callPod(this.api, server, { path: "/readyz" }, text),
    ]);
    if (answer.status === "rejected") return undefined;
    const version = reportedVersion(answer.value.text);
    return version
      ? { version, ready: readiness.status === "fulfilled", certificateExpiresAt: answer.value.certificateExpiresAt }
      : undefined;
  }

  async evict({ namespace, name, uid }: PodFacts, gracePeriodSeconds?: number): Promise<Eviction> {
    // By uid, so that a StatefulSet's new pod of the same name is left alone.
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

  async listAttachedVolumes(node: string, except: readonly PodFacts[]): Promise<string[]> {
    const volumes = (await this.attachments()).filter((each) => each.node === node).map(({ volume }) => volume);
    const paths = except.flatMap((pod) =>
      pod.claims.map((claim) => `/api/v1/namespaces/${pod.namespace}/persistentvolumeclaims/${claim}`),
    );
    const claims = await Promise.all(
      paths.map((path) => unlessGone(this.api.call<{ spec: { volumeName?: string } }>(path))),
    );
    return volumes.filter((volume) => !claims.some((claim) => claim?.spec.volumeName === volume));
  }

  mark(node: string, marks: readonly Mark[]): Promise<void> {
    return this.patchNode(node, (object) => patchToMark(object, marks));
  }

  unmark(node: string): Promise<void> {
    return this.patchNode(node, patchToUnmark);
  }

  async deleteNode(node: string): Promise<void> {
    await this.remove(`/api/v1/nodes/${node}`);
    // Kubernetes would leave its pods for most of a minute, during which they stall their DaemonSets and StatefulSets.
    const deletions = (await this.listPodsOn(node)).map(async ({ namespace, name, uid }) => {
      const body = { apiVersion: "v1", kind: "DeleteOptions", gracePeriodSeconds: 0, preconditions: { uid } };
      try {
        await this.api.call(`/api/v1/namespaces/${namespace}/pods/${name}`, { method: "DELETE", body });
      } catch (thrown) {
        if (!hasStatus(thrown, 404, 409)) throw thrown;
      }
    });
    await Promise.all(deletions);
  }

  async apply({ path, body }: ClusterObject): Promise<void> {
    await this.api.call(`${path}?fieldManager=baton&force=true`, {
      method: "PATCH",
      body,
      contentType: "application/apply-patch+yaml",
    });
  }

  async remove(path: string): Promise<void> {
    await unlessGone(this.api.call(path, { method: "DELETE" }));
  }

  private async patchNode(node: string, patchFor: (object: NodeObject) => NodePatch | undefined): Promise<void> {
    const path = `/api/v1/nodes/${node}`;
    const policy = {
      within: MINUTE,
      longestPause: 2 * SECOND,
      isTransient: (thrown: unknown) => hasStatus(thrown, 409),
    };
    await unlessGone(
      retry(this.api.clock, policy, async () => {
        const body = patchFor(await this.api.call<NodeObject>(path));
        if (body) await this.api.call(path, { method: "PATCH", body, contentType: "application/merge-patch+json" });
      }),
    );
  }
}
