import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { bearerToken, urlOf, type Reply } from "../http";
import { requireAccess, serveOwnPermissions } from "../identity/access";
import { ARM_HOST, LOGIN_HOST, OWNER, type Principal } from "../tenant";
import { ArmError, badRequest } from "./errors";
import { normalizePath } from "./ids";
import type { ArmRequest } from "./request";
import type { Cloud } from "./resource";
import { polledOperation, route } from "./router";
import { Throttle } from "./throttle";

const CLOUD_METADATA = {
  name: "AzurePublicCloud",
  resourceManager: `https://${ARM_HOST}/`,
  authentication: { loginEndpoint: `https://${LOGIN_HOST}/`, audiences: [`https://${ARM_HOST}/`] },
  suffixes: { storage: "core.windows.net" },
};

/** The resource manager's front end. It checks access, throttles requests and writes them to the journal. */
export class ArmServer {
  private readonly throttle: Throttle;

  constructor(private readonly cloud: Cloud) {
    this.throttle = new Throttle(cloud.now);
  }

  async serve(message: IncomingMessage): Promise<Reply> {
    const url = urlOf(message);
    if (url.pathname === "/metadata/endpoints") {
      const asList = url.searchParams.get("api-version") === "2019-05-01";
      return { status: 200, body: asList ? [CLOUD_METADATA] : CLOUD_METADATA };
    }
    const facts = { method: message.method ?? "GET", path: url.pathname, caller: "anonymous" };
    try {
      const principal = this.cloud.tokens.verify(bearerToken(message), "management");
      const isProvider = principal.name === OWNER.name && message.headers["user-agent"]?.includes("pulumi");
      facts.caller = isProvider ? "pulumi" : principal.name;
      const request = await readRequest(message, url);
      const reply =
        serveOwnPermissions(this.cloud.store, principal, request) ?? (await this.admitAndRoute(principal, request));
      this.cloud.journal.request({ ...facts, status: reply.status });
      return reply;
    } catch (thrown) {
      const error = ArmError.from(thrown);
      this.cloud.journal.request({ ...facts, status: error.status }, `${error.code} ${error.message}`);
      return error.reply;
    }
  }

  private admitAndRoute(principal: Principal, request: ArmRequest): Promise<Reply> {
    const { method, path } = request;
    requireAccess(this.cloud.store, principal, request, polledOperation(this.cloud, request)?.resource.id);
    this.cloud.faults.strike(method, path, principal.name === OWNER.name);
    this.throttle.admit(method, path, principal.objectId);
    return route(this.cloud, request);
  }
}

async function readRequest(message: IncomingMessage, url: URL): Promise<ArmRequest> {
  const content = await text(message);
  try {
    return {
      method: message.method ?? "GET",
      path: normalizePath(url.pathname),
      query: url.searchParams,
      body: content === "" ? undefined : (JSON.parse(content) as unknown),
      ifMatch: message.headers["if-match"] || undefined,
      ifNoneMatch: message.headers["if-none-match"],
    };
  } catch {
    throw badRequest("InvalidRequestContent", "The request's path or JSON is malformed.");
  }
}
