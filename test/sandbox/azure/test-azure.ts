import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { ComputeManagementClient } from "@azure/arm-compute";
import { createHttpHeaders, type HttpClient } from "@azure/core-rest-pipeline";
import { startAzure, SUBSCRIPTION_ID, type ArmCallResult, type LocalAzure } from "../../../sandbox/azure";
import { ROLE_IDS } from "../../../sandbox/azure/identity/roles";
import { valueAt } from "../../../sandbox/azure/json";
import type { ProbeAnswer } from "../../../sandbox/azure/network/probe";
import type { HttpResponse, Transport } from "../../../sandbox/plugins/azure-native/https";
import { GROUP, location, NETWORK, nicBody, vm, VNET, vnetBody } from "./bodies";
import { FakeHardware } from "./fake-hardware";

const API_VERSIONS: [RegExp, string][] = [
  [/Microsoft\.Resources/, "2021-04-01"],
  [/Microsoft\.Authorization/, "2022-04-01"],
  [/Microsoft\.Network/, "2024-05-01"],
  [/Microsoft\.Compute/, "2024-11-01"],
  [/Microsoft\.KeyVault/, "2024-11-01"],
  [/Microsoft\.Storage/, "2024-01-01"],
  [/Microsoft\.ManagedIdentity/, "2023-01-31"],
];

function apiVersionFor(path: string): string {
  return API_VERSIONS.find(([pattern]) => pattern.test(path))?.[1] ?? "2024-03-01";
}

/** A local Azure on a loopback port, with a group, a vnet and a subnet. Its clock moves only when a test moves it. */
export class TestAzure {
  readonly hardware = new FakeHardware();
  readonly log: string[] = [];
  time = Date.now();
  probeAnswer: ProbeAnswer = "healthy";
  azure!: LocalAzure;
  compute!: ComputeManagementClient;
  token = "";
  /** The address that requests seem to come from: no vnet may hold a loopback address. */
  source = "127.0.0.1";
  port = 0;
  /** Sees each request first, and returns true if it has taken it over. */
  intercept: (request: IncomingMessage, response: ServerResponse) => boolean = () => false;

  static async start(t: TestContext, subnetPrefix = "10.0.0.0/24"): Promise<TestAzure> {
    const test = new TestAzure();
    await test.serve(t);
    await test.put(GROUP, { location });
    const subnets = [{ name: "nodes", properties: { addressPrefix: subnetPrefix } }];
    await test.put(VNET, vnetBody(subnetPrefix.replace(/\d+$/, "16"), { subnets }));
    return test;
  }

  /** Sends a request for one of Azure's hosts to the loopback port. */
  readonly transport: Transport = ({ method, url, headers, body }) => {
    const { host, pathname, search } = new URL(url);
    return this.send({ method, path: pathname + search, headers: { ...headers, host } }, body);
  };

  send(options: object, body?: string): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      request({ ...options, host: "127.0.0.1", port: this.port, agent: false }, (response) => {
        text(response).then(
          (body) => resolve({ status: response.statusCode ?? 0, headers: response.headers, body }),
          reject,
        );
      })
        .on("error", reject)
        .end(body);
    });
  }

  /** One request as the owner, which does not wait for its operation. */
  http(method: string, path: string, body?: object, headers: object = {}): Promise<HttpResponse> {
    const url = path.startsWith("https:")
      ? path
      : `https://management.azure.com${path}?api-version=${apiVersionFor(path)}`;
    const all = { authorization: `Bearer ${this.token}`, ...headers };
    return this.transport({ method, url, headers: all, body: body && JSON.stringify(body) });
  }

  signIn(
    scope: string,
    secret = this.azure.environment.ARM_CLIENT_SECRET,
    clientId = this.azure.environment.ARM_CLIENT_ID,
  ): Promise<HttpResponse> {
    const { ARM_TENANT_ID } = this.azure.environment;
    const body = `grant_type=client_credentials&client_id=${clientId}&client_secret=${secret}&scope=${scope}`;
    const url = `https://login.microsoftonline.com/${ARM_TENANT_ID}/oauth2/v2.0/token`;
    return this.transport({ method: "POST", url, headers: {}, body });
  }

  async arm(method: string, path: string, body?: object): Promise<ArmCallResult> {
    return (await this.azure.control({
      kind: "arm",
      method,
      path,
      apiVersion: apiVersionFor(path),
      body,
    })) as ArmCallResult;
  }

  async put(path: string, body: object): Promise<void> {
    const result = await this.arm("PUT", path, body);
    assert.ok(result.status < 300, JSON.stringify(result.body));
  }

  grant(principalId: string, role: keyof typeof ROLE_IDS, scope: string): Promise<void> {
    const roleDefinitionId = `/providers/Microsoft.Authorization/roleDefinitions/${ROLE_IDS[role]}`;
    return this.put(`${scope}/providers/Microsoft.Authorization/roleAssignments/${randomUUID()}`, {
      properties: { principalId, principalType: "ServicePrincipal", roleDefinitionId },
    });
  }

  async read(path: string, field: string): Promise<unknown> {
    return valueAt((await this.arm("GET", path)).body, field);
  }

  /** The error code of a call, or nothing if it succeeds. */
  async refusal(method: string, path: string, body?: object): Promise<unknown> {
    return valueAt((await this.arm(method, path, body)).body, "error.code");
  }

  async createVm(name: string, body = vm(name), nic = nicBody()): Promise<void> {
    await this.put(`${NETWORK}/networkInterfaces/${name}`, nic);
    await this.compute.virtualMachines.createOrUpdate("rg", name, body);
  }

  private async serve(t: TestContext): Promise<void> {
    const azure = (this.azure = await startAzure({
      hardware: this.hardware,
      folder: tmpdir(),
      azuriteCommand: ["false"],
      now: () => this.time,
      log: (line) => this.log.push(line),
      sendProbe: async () => this.probeAnswer,
    }));
    const server = createServer((message, response) => {
      if (this.intercept(message, response)) return;
      if (message.url?.startsWith("/identity/")) azure.handleIdentity(message, response);
      else azure.handleHttps(message, response);
    });
    server.on("connection", (socket) => Object.defineProperty(socket, "remoteAddress", { value: this.source }));
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.port = (server.address() as AddressInfo).port;
    t.after(() => {
      server.close().closeAllConnections();
      return azure.stop();
    });
    this.token = field(await this.signIn("https://management.azure.com/.default"), "access_token") as string;
    const credential = { getToken: async () => ({ token: this.token, expiresOnTimestamp: Date.now() + 3_600_000 }) };
    const options = { httpClient: this.sdkTransport(), retryOptions: { maxRetries: 0 } };
    this.compute = new ComputeManagementClient(credential, SUBSCRIPTION_ID, options);
  }

  private sdkTransport(): HttpClient {
    return {
      sendRequest: async (request) => {
        const { method, url } = request;
        const answer = await this.transport({
          method,
          url,
          headers: request.headers.toJSON(),
          body: request.body as string | undefined,
        });
        // Polling at once keeps the tests fast.
        const headers = createHttpHeaders({ ...(answer.headers as Record<string, string>), "retry-after": "0.001" });
        return { request, status: answer.status, headers, bodyAsText: answer.body };
      },
    };
  }
}

export function field(response: HttpResponse, path: string): unknown {
  return valueAt(JSON.parse(response.body), path);
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The SDK's pollers are only thenable, which `assert.rejects` does not take. */
export function rejects(operation: PromiseLike<unknown>, expected: RegExp | object): Promise<void> {
  return assert.rejects(async () => operation, expected);
}
