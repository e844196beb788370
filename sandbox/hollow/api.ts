import { Agent } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { apiClient, type CallApi } from "../support/api-client";
import { logToStderr, messageOf } from "../support/log";

const ATTEMPTS = 5;
const TIMEOUT_MS = 60_000;

/** The connections that all hollow kubelets share. */
export class HollowApi {
  private readonly call: CallApi;
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 16 });

  constructor(kubeconfig: string) {
    this.call = apiClient(kubeconfig);
  }

  /** An object that is gone, or is there already, is no failure. */
  async write(method: string, path: string, body: object): Promise<void> {
    const headers = {
      "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      "content-length": Buffer.byteLength(JSON.stringify(body)),
      // The answer is not read, and this form costs the server least.
      accept: "application/vnd.kubernetes.protobuf",
    };
    for (let attempt = 1; ; attempt++) {
      try {
        const response = await this.call(path, { method, headers, agent: this.agent, timeout: TIMEOUT_MS }, body);
        const [status = 0, answer] = [response.statusCode, await text(response)];
        if (status < 300 || status === 404 || status === 409) return;
        throw new Error(`${method} ${path} gave ${status}: ${answer}`);
      } catch (error) {
        if (attempt === ATTEMPTS) throw error;
        await sleep(attempt * 200);
      }
    }
  }

  /** Starts with what exists, and never ends. */
  async watch<Item extends { metadata: { resourceVersion: string } }>(
    path: string,
    onChange: (item: Item, isGone: boolean) => void,
  ): Promise<never> {
    for (let from = ""; ; await sleep(100)) {
      try {
        const response = await this.call(`${path}?watch=true&resourceVersion=${from}`, { timeout: 0 });
        if (response.statusCode !== 200) throw new Error(await text(response));
        for await (const line of createInterface({ input: response })) {
          const { type, object } = JSON.parse(line) as { type: string; object: Item };
          // A new API server has no events from before its start, so the watch begins again with what exists.
          from = type === "ERROR" ? "" : object.metadata.resourceVersion;
          if (type !== "ERROR") onChange(object, type === "DELETED");
        }
      } catch (error) {
        logToStderr(`hollow: the watch of ${path} was cut: ${messageOf(error)}`);
      }
    }
  }
}
