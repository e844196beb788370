import type { IncomingMessage } from "node:http";
import { request, type RequestOptions } from "node:https";
import { createSecureContext } from "node:tls";

const TIMEOUT_MS = 10_000;

interface Kubeconfig {
  readonly clusters: [{ cluster: Record<string, string> }];
  readonly users: [{ user: Record<string, string> }];
}

export type CallApi = (path: string, options?: RequestOptions, body?: object) => Promise<IncomingMessage>;

/** Each call opens a new connection, so each one tries the balancer. Nothing is retried. */
export function apiClient(kubeconfig: string): CallApi {
  const { clusters, users } = JSON.parse(kubeconfig) as Kubeconfig;
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const decode = (text = ""): Buffer => Buffer.from(text, "base64");
  const secureContext = createSecureContext({
    ca: decode(cluster["certificate-authority-data"]),
    cert: decode(user["client-certificate-data"]),
    key: decode(user["client-key-data"]),
  });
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
