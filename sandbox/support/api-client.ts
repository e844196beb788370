import type { IncomingMessage } from "node:http";
import { request, type RequestOptions } from "node:https";
import { createSecureContext } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node";

const TIMEOUT_MS = 10_000;

export type CallApi = (path: string, options?: RequestOptions, body?: object) => Promise<IncomingMessage>;

/** Each call opens a new connection, so each one tries the load balancer. Nothing is retried. */
export function apiClient(kubeconfig: string): CallApi {
  const config = new KubeConfig();
  config.loadFromString(kubeconfig);
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster || !user) throw new Error("The kubeconfig has no current context.");
  const [ca, cert, key] = [cluster.caData, user.certData, user.keyData].map((data = "") => Buffer.from(data, "base64"));
  const secureContext = createSecureContext({ ca, cert, key });
  return (path, options = {}, body = undefined) =>
    new Promise((resolve, reject) => {
      const outgoing = request(
        `${cluster.server}${path}`,
        { agent: false, timeout: TIMEOUT_MS, ...{ secureContext }, ...options },
        resolve,
      );
      outgoing.on("error", reject).on("timeout", () => outgoing.destroy(new Error("timed out")));
      outgoing.end(body && JSON.stringify(body));
    });
}
