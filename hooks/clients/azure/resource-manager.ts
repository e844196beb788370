import { ComputeManagementClient } from "@azure/arm-compute";
import {
  createDefaultHttpClient,
  createHttpHeaders,
  createPipelineRequest,
  type HttpMethods,
  type PipelineResponse,
  RestError,
} from "@azure/core-rest-pipeline";
import type { TokenCredential } from "@azure/identity";
import { type ClusterAddress, groupIdOf } from "../../../model/spec/names";
import { MINUTE, SECOND } from "../../../model/util/time";
import { backoff, type Clock, retry } from "../../support/clock";

export const NETWORK_API = "2024-05-01";

// The SDK itself retries 429 and 5xx, and honours Retry-After. These are the refusals that it leaves to its caller.
const PASSING_CONFLICTS =
  /AnotherOperationInProgress|ConflictingConcurrentWrite|OperationPreempted|NicReservedForAnotherVm|RetryableError|^Conflict\b|Operation was canceled/;

export function isPassingConflict(thrown: unknown): boolean {
  const { code = "", message = "" } = Object(thrown) as { code?: string; message?: string };
  return PASSING_CONFLICTS.test(`${code} ${message}`);
}

export function statusOf(thrown: unknown): number {
  return (Object(thrown) as { statusCode?: number }).statusCode ?? 0;
}

export async function unlessNotFound<T>(action: Promise<T>): Promise<T | undefined> {
  try {
    return await action;
  } catch (thrown) {
    if (statusOf(thrown) === 404) return undefined;
    throw thrown;
  }
}

/** The compute SDK, and plain calls on its pipeline for the few other things that hooks touch. */
export class ResourceManager {
  readonly compute: ComputeManagementClient;
  private readonly http = createDefaultHttpClient();

  constructor(
    readonly credential: TokenCredential,
    readonly address: ClusterAddress,
    readonly clock: Clock,
    private readonly endpoint: string,
  ) {
    this.compute = new ComputeManagementClient(credential, address.subscriptionId, {
      endpoint,
      credentials: { scopes: [`${endpoint}/.default`] },
      retryOptions: { maxRetries: 10 },
    });
  }

  /**
   * Retries a write while Azure reports a conflict with another. Azure holds a NIC for three minutes after its VM is
   * deleted.
   */
  write<T>(action: () => Promise<T>): Promise<T> {
    return retry(
      this.clock,
      { within: 10 * MINUTE, longestPause: 20 * SECOND, isTransient: isPassingConflict },
      action,
    );
  }

  /** Waits for the operation that the call starts. */
  async call<T>(method: HttpMethods, path: string, apiVersion: string, body?: object): Promise<T> {
    const response = await this.send(method, this.urlOf(path, apiVersion), body);
    const operation = response.headers.get("azure-asyncoperation");
    if (operation) await this.awaitOperation(operation);
    return JSON.parse(response.bodyAsText || "{}") as T;
  }

  get<T>(path: string, apiVersion: string): Promise<T> {
    return this.call("GET", path, apiVersion);
  }

  async list<T>(path: string, apiVersion: string, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    let url: string | undefined = this.urlOf(path, apiVersion, query);
    while (url) {
      const page = JSON.parse((await this.send("GET", url)).bodyAsText ?? "") as { value: T[]; nextLink?: string };
      items.push(...page.value);
      url = page.nextLink;
    }
    return items;
  }

  /** A path is a whole id, in any subscription, or else what follows `providers/` in the cluster's resource group. */
  private urlOf(path: string, apiVersion: string, query: Record<string, string> = {}): string {
    const id = path.startsWith("/") ? path : `${groupIdOf(this.address)}/providers/${path}`;
    return `${this.endpoint}${encodeURI(id)}?${new URLSearchParams({ "api-version": apiVersion, ...query }).toString()}`;
  }

  private async awaitOperation(url: string): Promise<void> {
    const deadline = this.clock.now() + 30 * MINUTE;
    for (let attempt = 0; this.clock.now() < deadline; attempt++) {
      const response = await this.send("GET", url);
      const { status } = JSON.parse(response.bodyAsText ?? "") as { status: string };
      if (status === "Succeeded") return;
      if (status === "Failed" || status === "Canceled") throw errorIn(response);
      await this.clock.sleep(Number(response.headers.get("retry-after")) * SECOND || backoff(attempt, 10 * SECOND));
    }
    throw new Error("An Azure operation did not end within 30 minutes.");
  }

  private async send(method: HttpMethods, url: string, body?: object): Promise<PipelineResponse> {
    const headers = createHttpHeaders(body ? { "content-type": "application/json" } : {});
    const request = createPipelineRequest({
      method,
      url,
      headers,
      body: body && JSON.stringify(body),
      timeout: MINUTE,
    });
    const response = await this.compute.pipeline.sendRequest(this.http, request);
    if (response.status >= 400) throw errorIn(response);
    return response;
  }
}

function errorIn({ bodyAsText, status }: PipelineResponse): RestError {
  const { error } = JSON.parse(bodyAsText?.startsWith("{") ? bodyAsText : "{}") as {
    error?: { code?: string; message?: string };
  };
  return new RestError(error?.message ?? `Azure answered ${status}.`, { code: error?.code, statusCode: status });
}
