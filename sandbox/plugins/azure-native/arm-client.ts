import { setTimeout as delay } from "node:timers/promises";
import type { Properties } from "../values";
import type { HttpRequest, HttpResponse, Transport } from "./https";

/** The real provider waits about 20, 60 and 120 s where there is no Retry-After. */
const RETRY_WAITS_MS = [1000, 3000, 6000];
const RETRIED_STATUSES = [408, 429, 500, 502, 503, 504];
const RETRIED_CONFLICTS = ["AnotherOperationInProgress", "TransientError", "ConflictingConcurrentWriteNotAllowed"];
const TOKEN_MARGIN_MS = 5 * 60_000;

export interface Credentials {
  readonly tenantId: string;
  readonly clientId: string;
  readonly clientSecret: string;
}

interface ErrorDetail {
  code?: string;
  message?: string;
}

class ArmFailure extends Error {
  constructor(
    readonly status: number,
    { code, message }: ErrorDetail,
  ) {
    super(`Status=${status} Code="${code}" Message="${message}"`);
  }
}

export class ArmClient {
  private grant: { token: Promise<string>; renewAt: number } | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly credentials: Credentials,
  ) {}

  /** Resolves to nothing if there is no such resource. */
  async get(id: string, apiVersion: string): Promise<Properties | undefined> {
    const response = await this.call("GET", urlOf(id, apiVersion));
    return response.status === 404 ? undefined : (JSON.parse(accepted(response).body) as Properties);
  }

  /** Resolves once the request is accepted; pass the answer to `completion`. */
  async put(id: string, apiVersion: string, body: Properties, signal: AbortSignal): Promise<HttpResponse> {
    return accepted(await this.call("PUT", urlOf(id, apiVersion), signal, body));
  }

  async delete(id: string, apiVersion: string, signal: AbortSignal): Promise<void> {
    const response = await this.call("DELETE", urlOf(id, apiVersion), signal);
    if (response.status !== 404) await this.completion(accepted(response), signal);
  }

  async completion({ headers }: HttpResponse, signal: AbortSignal): Promise<void> {
    const statusUrl = headers["azure-asyncoperation"]?.toString();
    const url = statusUrl ?? headers.location;
    while (url) {
      const response = accepted(await this.call("GET", url, signal));
      if (statusUrl) {
        const { status, error = {} } = JSON.parse(response.body) as { status: string; error?: ErrorDetail };
        if (status === "Succeeded") return;
        if (status === "Failed" || status === "Canceled") throw new ArmFailure(response.status, error);
      } else if (response.status !== 202) return;
      await delay(retryAfterMs(response) ?? 1000, undefined, { signal });
    }
  }

  token(): Promise<string> {
    if (this.grant && Date.now() < this.grant.renewAt) return this.grant.token;
    const grant = {
      renewAt: Infinity,
      token: this.signIn().then(
        ({ access_token, expires_in }) => {
          grant.renewAt = Date.now() + expires_in * 1000 - TOKEN_MARGIN_MS;
          return access_token;
        },
        (error: unknown): never => {
          grant.renewAt = 0;
          throw error;
        },
      ),
    };
    this.grant = grant;
    return grant.token;
  }

  private async signIn(): Promise<{ access_token: string; expires_in: number }> {
    const { tenantId, clientId, clientSecret } = this.credentials;
    const scope = "https://management.azure.com/.default";
    const form = { grant_type: "client_credentials", client_id: clientId, client_secret: clientSecret, scope };
    const response = await this.withRetries({
      method: "POST",
      url: `https://login.microsoftonline.com/${tenantId}/oauth2/v2.0/token`,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams(form).toString(),
    });
    if (response.status !== 200) throw new Error(`Signing in failed: ${response.body}`);
    return JSON.parse(response.body) as { access_token: string; expires_in: number };
  }

  private async call(method: string, url: string, signal?: AbortSignal, body?: Properties): Promise<HttpResponse> {
    const headers = {
      authorization: `Bearer ${await this.token()}`,
      "content-type": "application/json",
      "user-agent": "pulumi-azure-native-fake",
    };
    return this.withRetries({ method, url, headers, signal, body: body && JSON.stringify(body) });
  }

  private async withRetries(request: HttpRequest): Promise<HttpResponse> {
    for (const wait of RETRY_WAITS_MS) {
      const response = await this.transport(request).catch(() => undefined);
      if (response && !isRetried(response)) return response;
      const jittered = wait * (0.7 + Math.random() * 0.6);
      await delay((response && retryAfterMs(response)) ?? jittered, undefined, { signal: request.signal });
    }
    return this.transport(request);
  }
}

function urlOf(id: string, apiVersion: string): string {
  return `https://management.azure.com${encodeURI(id)}?api-version=${apiVersion}`;
}

function accepted(response: HttpResponse): HttpResponse {
  if (response.status >= 400) throw new ArmFailure(response.status, errorOf(response));
  return response;
}

function errorOf({ body }: HttpResponse): ErrorDetail {
  return body.startsWith("{") ? ((JSON.parse(body) as { error?: ErrorDetail }).error ?? {}) : { message: body };
}

function isRetried(response: HttpResponse): boolean {
  if (response.status === 409) return RETRIED_CONFLICTS.includes(errorOf(response).code ?? "");
  return RETRIED_STATUSES.includes(response.status);
}

function retryAfterMs({ headers }: HttpResponse): number | undefined {
  return headers["retry-after"] === undefined ? undefined : Number(headers["retry-after"]) * 1000;
}
