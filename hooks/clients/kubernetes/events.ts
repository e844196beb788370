import { randomBytes } from "node:crypto";
import { type ApiServer, hasStatus } from "./http";

export interface KubernetesEvent {
  readonly regarding: { kind: "Node" | "Pod"; namespace?: string; name: string; uid: string };
  readonly reason: string;
  readonly message: string;
  readonly time: string;
}

export type EventRecorder = (event: KubernetesEvent) => Promise<void>;

/** An object's name may be as long as an Event's, which also needs a suffix. */
const LONGEST_PREFIX = 200;

export function eventRecorderOf(api: ApiServer): EventRecorder {
  return async ({ regarding, reason, message, time }) => {
    const { namespace = "default", name } = regarding;
    const prefix = name.slice(0, LONGEST_PREFIX).replace(/[.-]+$/, "");
    const body = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { namespace, name: `${prefix}.${randomBytes(8).toString("hex")}` },
      involvedObject: { apiVersion: "v1", ...regarding },
      type: "Normal",
      reason,
      message,
      source: { component: "baton" },
      reportingComponent: "baton",
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    await api.call(`/api/v1/namespaces/${namespace}/events`, { method: "POST", body }).catch((thrown: unknown) => {
      // A retry finds its own Event, and a namespace that is being deleted takes none.
      if (!hasStatus(thrown, 404, 409) && !/being terminated/.test(String(thrown))) throw thrown;
    });
  };
}
