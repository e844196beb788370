import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { SERVICES_ADDRESS } from "../support/addresses";
import type { Layout } from "../support/layout";
import type { Site } from "../support/site";

/** Longer than any client keeps an idle connection, so that none is closed just as it is used again. */
const KEEP_ALIVE_MS = 10 * 60_000;

export async function serveSites(layout: Layout, sites: readonly Site[]): Promise<void> {
  const tls = { cert: readFileSync(layout.certFile), key: readFileSync(layout.keyFile) };
  const server = https.createServer(tls, (request, response) => {
    const host = (request.headers.host ?? "").replace(/:\d+$/, "").toLowerCase();
    const site = sites.find((candidate) => candidate.servesHost(host));
    if (site) site.handleHttps(request, response);
    else response.writeHead(404).end(`The sandbox does not answer for ${host}.`);
  });
  await listen(server, 443);
}

export async function serveIdentity(handler: http.RequestListener): Promise<void> {
  const server = http.createServer((request, response) => {
    if (request.url?.startsWith("/identity/")) handler(request, response);
    else response.writeHead(404).end();
  });
  await listen(server, 80);
}

async function listen(server: http.Server, port: number): Promise<void> {
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  await once(server.listen(port, SERVICES_ADDRESS), "listening");
}
