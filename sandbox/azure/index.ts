import { randomBytes } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import type { Hardware } from "../support/hardware";
import { Operations } from "./arm/operations";
import type { Cloud, ResourceStore } from "./arm/resource";
import { ArmServer } from "./arm/server";
import { Store } from "./arm/store";
import { Computer } from "./compute/computer";
import type { ControlRequest } from "./control";
import { control } from "./controller";
import { Faults } from "./faults";
import { sendJson, urlOf, type Reply } from "./http";
import { Issuer } from "./identity/issuer";
import { serveManagedIdentity } from "./identity/managed-identity";
import { serveSignIn } from "./identity/sign-in";
import { Tokens } from "./identity/tokens";
import { Recorder } from "./journal";
import { serveVault } from "./key-vault/server";
import { Fabric } from "./network/fabric";
import { sendProbe, type ProbeSender } from "./network/probe";
import { Azurite } from "./storage/azurite";
import { serveBlob } from "./storage/blob-proxy";
import {
  ARM_HOST,
  BLOB_SUFFIX,
  ISSUER_HOST,
  LOGIN_HOST,
  OWNER,
  SUBSCRIPTION_ID,
  TENANT_ID,
  VAULT_SUFFIX,
} from "./tenant";

export type * from "./control";
export { SECOND_SUBSCRIPTION_ID, SUBSCRIPTION_ID } from "./tenant";

export interface AzureOptions {
  readonly hardware: Hardware;
  readonly folder: string;
  /** The program and leading arguments that start `azurite-blob`. */
  readonly azuriteCommand: readonly string[];
  /** Where refusals go. The default is standard error. */
  readonly log?: (line: string) => void;
  readonly now?: () => number;
  readonly sendProbe?: ProbeSender;
}

export interface LocalAzure {
  /** The `ARM_*` variables that sign in as the cluster's owner. */
  readonly environment: Record<string, string>;
  servesHost(host: string): boolean;
  /** Serves the resource manager, sign-in, secrets or blobs, by the Host header. */
  handleHttps(request: IncomingMessage, response: ServerResponse): void;
  /** Serves a machine's request for a path under `/identity/`. */
  handleIdentity(request: IncomingMessage, response: ServerResponse): void;
  control(request: ControlRequest): Promise<unknown>;
  /** Destroys every machine, and ends the probes and Azurite. */
  stop(): Promise<void>;
}

export function startAzure(options: AzureOptions): Promise<LocalAzure> {
  const cloud = createCloud(options);
  const arm = new ArmServer(cloud);
  const clientSecret = randomBytes(24).toString("hex");

  async function serveHttps(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const host = urlOf(request).hostname;
    if (host === ARM_HOST) return sendJson(response, await arm.serve(request));
    if (host === ISSUER_HOST) return sendJson(response, cloud.issuer.serve(urlOf(request).pathname));
    if (host.endsWith(VAULT_SUFFIX)) return serveVault(cloud, request, response);
    if (host !== LOGIN_HOST) return serveBlob(cloud, request, response);
    sendJson(response, recorded(cloud, request, await serveSignIn(request, cloud, clientSecret)));
  }

  return Promise.resolve({
    environment: {
      ARM_SUBSCRIPTION_ID: SUBSCRIPTION_ID,
      ARM_TENANT_ID: TENANT_ID,
      ARM_CLIENT_ID: OWNER.clientId,
      ARM_CLIENT_SECRET: clientSecret,
    },
    servesHost: (host) =>
      [ARM_HOST, LOGIN_HOST, ISSUER_HOST].includes(host) ||
      [BLOB_SUFFIX, VAULT_SUFFIX].some((suffix) => host.endsWith(suffix)),
    handleHttps: (request, response) =>
      void serveHttps(request, response).catch((error: unknown) => {
        cloud.journal.log(`dropped ${request.method} ${request.url?.split("?")[0]}: ${String(error)}`);
        response.destroy();
      }),
    handleIdentity: (request, response) =>
      sendJson(response, recorded(cloud, request, serveManagedIdentity(request, cloud.store, cloud.tokens))),
    control: (request) => control(cloud, request),
    async stop() {
      cloud.fabric.stop();
      await Promise.allSettled([cloud.azurite.stop(), ...cloud.store.all(Computer).map((each) => each.release())]);
    },
  });
}

function createCloud(options: AzureOptions): Cloud & { fabric: Fabric } {
  const { hardware, now = Date.now, log = (line) => console.error(`azure: ${line}`) } = options;
  const store: ResourceStore = new Store();
  return {
    hardware,
    store,
    now,
    operations: new Operations(log),
    fabric: new Fabric(store, hardware, options.sendProbe ?? sendProbe, log),
    azurite: new Azurite(options.azuriteCommand, join(options.folder, "azurite")),
    tokens: new Tokens(now),
    issuer: new Issuer(),
    faults: new Faults(),
    journal: new Recorder(log),
  };
}

/** Journals a request for a token. Only a refusal's body is safe to log. */
function recorded(cloud: Cloud, request: IncomingMessage, reply: Reply): Reply {
  const facts = { method: request.method ?? "GET", path: request.url?.split("?")[0] ?? "", caller: "anonymous" };
  cloud.journal.request(
    { ...facts, status: reply.status },
    reply.status >= 400 ? JSON.stringify(reply.body) : undefined,
  );
  return reply;
}
