import { ComputeManagementClient } from "@azure/arm-compute";
import { createHttpPoller, type OperationResponse, type OperationState, type PollerLike } from "@azure/core-lro";
import {
  createDefaultHttpClient,
  createHttpHeaders,
  createPipelineRequest,
  type HttpMethods,
  type PipelineRequestOptions,
  type PipelineResponse,
  RestError,
} from "@azure/core-rest-pipeline";
import type { TokenCredential } from "@azure/identity";
import { claimsOf } from "../../../model/config/sign-in";
import { type ClusterAddress, groupIdOf } from "../../../model/spec/names";
import { MINUTE, SECOND } from "../../../model/util/time";
import { type Clock, retry } from "../../support/clock";
import { type Deadline, deadlineOfCall, deadlineOfTry, within } from "./deadlines";
import { pacing } from "./pacing";

export const NETWORK_API = "2024-05-01";
const LONGEST_OPERATION = 30 * MINUTE;

// The SDK itself retries 429 and 5xx, and honours Retry-After. These are the refusals that it leaves to its caller.
const PASSING_CONFLICTS =
  /AnotherOperationInProgress|ConflictingConcurrentWrite|OperationPreempted|NicReservedForAnotherVm|RetryableError|(^|has failed\. )Conflict\b|Operation was canceled/;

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

interface Page<T> {
  readonly value: T[];
  readonly nextLink?: string;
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
    this.compute.pipeline.addPolicy(deadlineOfCall(clock), { phase: "Serialize" });
    this.compute.pipeline.addPolicy(pacing(clock), { phase: "Serialize" });
    this.compute.pipeline.addPolicy(deadlineOfTry(clock), { afterPhase: "Retry" });
  }

  /** The account or the application, as its token names it. It never rejects. */
  async signedInAs(): Promise<string | undefined> {
    const token = await this.credential.getToken(`${this.endpoint}/.default`).catch(() => undefined);
    const { upn, unique_name: name, appid } = claimsOf(token?.token ?? "");
    return [upn, name, appid].find((claim) => typeof claim === "string");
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

  /** Waits for an operation, by default for 30 minutes. */
  finish<T>(
    operation: PollerLike<OperationState<T>, T>,
    deadline: Omit<Deadline, "limit"> & Partial<Deadline>,
  ): Promise<T> {
    return within(this.clock, { limit: LONGEST_OPERATION, ...deadline }, (abortSignal) =>
      operation.pollUntilDone({ abortSignal }),
    );
  }

  /** Waits for the operation that the call starts, if it starts one. */
  call<T>(method: "POST" | "PATCH" | "DELETE", path: string, apiVersion: string, body?: object): Promise<T> {
    const operation = createHttpPoller<T, OperationState<T>>({
      sendInitialRequest: () => this.send(method, this.urlOf(path, apiVersion), { body }),
      sendPollRequest: (url, options) => this.send("GET", url, options),
    });
    return this.finish(operation, { what: `The operation ${method} ${path}` });
  }

  async get<T>(path: string, apiVersion: string): Promise<T> {
    return (await this.send<T>("GET", this.urlOf(path, apiVersion))).flatResponse;
  }

  async list<T>(path: string, apiVersion: string, query: Record<string, string> = {}): Promise<T[]> {
    const items: T[] = [];
    let url: string | undefined = this.urlOf(path, apiVersion, query);
    while (url) {
      const page: Page<T> = (await this.send<Page<T>>("GET", url)).flatResponse;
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

  private async send<T>(
    method: HttpMethods,
    url: string,
    { body, abortSignal }: { body?: object } & Pick<PipelineRequestOptions, "abortSignal"> = {},
  ): Promise<OperationResponse<T>> {
    const headers = createHttpHeaders(body ? { "content-type": "application/json" } : {});
    const request = createPipelineRequest({ method, url, headers, body: body && JSON.stringify(body), abortSignal });
    const response = await this.compute.pipeline.sendRequest(this.http, request);
    if (response.status >= 400) throw errorIn(response);
    const content = JSON.parse(response.bodyAsText || "{}") as T;
    return {
      flatResponse: content,
      rawResponse: { request, statusCode: response.status, headers: response.headers.toJSON(), body: content },
    };
  }
}

function errorIn({ bodyAsText, status }: PipelineResponse): RestError {
  const { error } = JSON.parse(bodyAsText?.startsWith("{") ? bodyAsText : "{}") as {
    error?: { code?: string; message?: string };
  };
  return new RestError(error?.message ?? `Azure answered ${status}.`, { code: error?.code, statusCode: status });
}
