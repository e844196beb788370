import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import type { V1ListMeta, V1Pod } from "@kubernetes/client-node";
import type { Served } from "../../../model/kubernetes/api-objects";
import type { CallApi } from "../../support/api-client";
import type { PodTimeline } from "./evidence";

/** Follows every pod in the order of etcd's own history, whichever control plane node it asks. */
export class PodHistory {
  private readonly readyWebPods = new Set<string>();
  private resourceVersion?: string;

  constructor(private readonly timelines: Record<string, PodTimeline>) {}

  /** Returns after a few seconds, so that a control plane node that has fallen silent is noticed. */
  async follow(callApi: CallApi, hostname: string): Promise<void> {
    if (!this.resourceVersion) return this.relist(callApi, hostname);
    const path = `/api/v1/pods?watch=true&allowWatchBookmarks=true&timeoutSeconds=4&resourceVersion=${this.resourceVersion}`;
    const response = await callApi(path, { hostname, timeout: 6000 });
    if (response.statusCode !== 200) throw new Error(`The watch got ${response.resume().statusCode}.`);
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line) as { type: string; object: Served<V1Pod> };
      this.resourceVersion = type === "ERROR" ? undefined : object.metadata.resourceVersion;
      if (type !== "ERROR" && type !== "BOOKMARK") this.note(object, type === "DELETED");
    }
  }

  private async relist(callApi: CallApi, hostname: string): Promise<void> {
    const { items, metadata } = (await json(await callApi("/api/v1/pods", { hostname }))) as {
      items: Served<V1Pod>[];
      metadata: V1ListMeta;
    };
    this.readyWebPods.clear();
    for (const pod of items) this.note(pod, false);
    for (const [uid, timeline] of Object.entries(this.timelines))
      if (!items.some((pod) => pod.metadata.uid === uid)) timeline.goneAt ??= Date.now();
    this.resourceVersion = metadata.resourceVersion;
  }

  private note({ metadata, spec, status }: Served<V1Pod>, isGone: boolean): void {
    if (metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node")) return;
    const { uid, deletionTimestamp, deletionGracePeriodSeconds: grace = 0 } = metadata;
    const timeline = (this.timelines[uid] ??= { name: metadata.name });
    timeline.node = spec.nodeName;
    if (spec.nodeName) timeline.placedAt ??= Date.now();
    if (deletionTimestamp && grace > 0) timeline.askedToStopAt ??= Date.parse(deletionTimestamp) - grace * 1000;
    if (isGone) timeline.goneAt = Date.now();
    const isLeaving = isGone || deletionTimestamp !== undefined;
    if (this.readyWebPods.delete(uid) && isLeaving) timeline.othersReady = this.readyWebPods.size;
    const isReady = status?.conditions?.some(({ type, status: value }) => type === "Ready" && value === "True");
    if (isReady && !isLeaving && metadata.labels?.app === "web") this.readyWebPods.add(uid);
  }
}
