// HTTPS to the cluster's endpoint, signed in with a client certificate.
import type { IncomingMessage } from "node:http";
import { type Agent, request, type RequestOptions } from "node:https";
import { json, text } from "node:stream/consumers";
import type { V1Status } from "@kubernetes/client-node";
import { MINUTE, SECOND } from "../../../model/util/time";
import { type Clock, retry } from "../../support/clock";
import { withDeadline } from "../../support/deadline";
import { Failure } from "../../support/failure";
import { agentFor, proxyFor } from "../proxy";

/** With no healthy control plane node behind it, Azure's load balancer lets a connection hang rather than refuse it. */
export const SILENCE_LIMIT = 10 * SECOND;

/** An admission webhook may hang for 30 seconds and then be ignored. The API server ends a write after 34. */
const WRITE_SILENCE_LIMIT = 40 * SECOND;

/** The API server ends a request after one minute. The rest is for a slow link, and the wait for a free connection. */
export const CALL_LIMIT = 2 * MINUTE;

const MOST_LIST_RESTARTS = 2;

/** Without a limit, each drain of a large pool would open a connection and spend its time on the handshake. */
const MOST_CONNECTIONS = 24;

export interface Credentials {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** The server's own explanations, such as which budget refused an eviction. */
    readonly causes: readonly string[] = [],
    readonly retryAfter = 0,
  ) {
    super(message);
  }
}

/** Only Azure can tell whether the control plane is running, and so whether `ifRunning` is the remedy. */
export class Unreachable extends Failure {
  constructor(
    cause: string,
    readonly ifRunning: string,
  ) {
    super("unreachable", cause, "Run baton status, which says why");
  }
}

export function unreachable(endpoint: string, { code, message }: NodeJS.ErrnoException): Failure {
  if (code === "CERT_HAS_EXPIRED") {
    return new Failure(
      "certificates-expired",
      `The certificate of the API server at ${endpoint} has expired.`,
      "Run baton renew",
    );
  }
  const proxy = proxyFor(endpoint);
  if (proxy) {
    return new Unreachable(
      `The API server at ${endpoint} does not answer through the proxy ${proxy.host} (${message}).`,
      "Check that the proxy allows that port and that its address is in baton:apiServer.authorizedIpRanges, or add " +
        `${new URL(endpoint).hostname} to NO_PROXY`,
    );
  }
  return new Unreachable(
    `The API server at ${endpoint} does not answer (${message}).`,
    "Check that this computer has a route to that address, and that baton:apiServer.authorizedIpRanges admits it",
  );
}

export function hasStatus(thrown: unknown, ...statuses: number[]): thrown is ApiError {
  return thrown instanceof ApiError && statuses.includes(thrown.status);
}

export async function unlessGone<T>(action: Promise<T>): Promise<T | undefined> {
  try {
    return await action;
  } catch (thrown) {
    if (hasStatus(thrown, 404)) return undefined;
    throw thrown;
  }
}

export interface Call {
  readonly method?: string;
  readonly body?: object;
  readonly contentType?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** These statuses are answers to this call, so they are not retried. */
  readonly final?: readonly number[];
}

interface Listed<Kept> {
  readonly items: Kept[];
  readonly resourceVersion: string;
}

export class ApiServer {
  private readonly agent: Agent;

  /** `retryTimeout` is how long a call is retried while the API server is unreachable or overloaded. */
  constructor(
    readonly endpoint: string,
    readonly credentials: Credentials,
    readonly clock: Clock,
    readonly retryTimeout: number,
  ) {
    this.agent = agentFor(endpoint, { ...credentials, keepAlive: true, maxSockets: MOST_CONNECTIONS });
  }

  call<T>(path: string, call: Call = {}): Promise<T> {
    return this.exchange(path, call, async (response) => (await json(response)) as T);
  }

  text(path: string): Promise<string> {
    return this.exchange(path, {}, text);
  }

  /** By the API server's clock. */
  now(): Promise<number> {
    return this.exchange("/version", {}, async (response) => Date.parse(response.resume().headers.date ?? ""));
  }

  private exchange<T>(path: string, call: Call, read: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const { method = "GET", body, contentType = "application/json", final = [] } = call;
    const isTransient = (thrown: unknown): boolean =>
      thrown instanceof ApiError
        ? !final.includes(thrown.status) && (thrown.status === 429 || thrown.status >= 500)
        : true;
    return retry(this.clock, { within: this.retryTimeout, longestPause: 5 * SECOND, isTransient }, async () => {
      const headers = { ...call.headers, ...(body && { "content-type": contentType }) };
      try {
        const timeout = method === "GET" ? SILENCE_LIMIT : WRITE_SILENCE_LIMIT;
        return await withDeadline(CALL_LIMIT, async (signal) =>
          read(await this.open(path, { method, headers, timeout, signal }, body)),
        );
      } catch (thrown) {
        if (thrown instanceof ApiError) throw thrown;
        // The idle connections may lead to the same lost control plane node.
        for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
        throw unreachable(this.endpoint, thrown as Error);
      }
    });
  }

  /** Lists page by page, and keeps only what `shrink` makes of each item. */
  async list<Item, Kept>(path: string, shrink: (item: Item) => Kept, pageSize = 500): Promise<Listed<Kept>> {
    for (let restarts = 0; ; restarts++) {
      try {
        return await this.readPages(path, shrink, pageSize);
      } catch (thrown) {
        // A continue token expires when etcd is compacted. The one that the error offers would mix two moments.
        if (!hasStatus(thrown, 410) || restarts === MOST_LIST_RESTARTS) throw thrown;
      }
    }
  }

  private async readPages<Item, Kept>(
    path: string,
    shrink: (item: Item) => Kept,
    pageSize: number,
  ): Promise<Listed<Kept>> {
    const items: Kept[] = [];
    for (let next = ""; ;) {
      const query = `${path.includes("?") ? "&" : "?"}limit=${pageSize}${next && `&continue=${encodeURIComponent(next)}`}`;
      const page = await this.call<{ items: Item[]; metadata: { continue?: string; resourceVersion: string } }>(
        path + query,
      );
      items.push(...page.items.map(shrink));
      if (!page.metadata.continue) return { items, resourceVersion: page.metadata.resourceVersion };
      next = page.metadata.continue;
    }
  }

  open(path: string, options: RequestOptions, body?: object): Promise<IncomingMessage> {
    return send(this.endpoint + path, { ...options, agent: this.agent }, body);
  }
}

/** Resolves with a successful response, whose body is still to be read. */
export async function send(url: string, options: RequestOptions, body?: object): Promise<IncomingMessage> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = request(url, options, resolve);
    outgoing.on("error", reject).on("timeout", () => outgoing.destroy(new Error("timed out")));
    const payload = body && JSON.stringify(body);
    // Node does not frame the body of a DELETE by itself.
    if (payload) outgoing.setHeader("content-length", Buffer.byteLength(payload));
    outgoing.end(payload);
  });
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const answer = await text(response);
  const { message = answer, details } = JSON.parse(answer.startsWith("{") ? answer : "{}") as V1Status;
  const causes = details?.causes?.map((cause) => cause.message ?? "");
  throw new ApiError(status, message, causes, (Number(response.headers["retry-after"]) || 0) * SECOND);
}
