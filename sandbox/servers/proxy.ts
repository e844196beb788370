import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { SERVICES_ADDRESS } from "../support/addresses";

export const PROXY_HOST = "proxy.example.com";
const PROXY_PORT = 3128;

/** A company's proxy. It leads only to the sandbox's own servers, and logs each host once. */
export async function serveProxy(): Promise<void> {
  const seen = new Set<string>();
  const server = createServer((_, response) => response.writeHead(405).end());
  server.on("connect", ({ url = "" }, client) => {
    client.on("error", () => undefined);
    if (!seen.has(url)) console.error(`The proxy was asked for ${url}`);
    seen.add(url);
    // Like a real one, it cannot reach into the cluster.
    if (!/^[a-z][\w.-]*:443$/.test(url)) return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const site = connect(443, SERVICES_ADDRESS, () => {
      client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      client.pipe(site).pipe(client);
    });
    site.on("error", () => client.destroy());
    client.on("close", () => site.destroy());
  });
  await once(server.listen(PROXY_PORT, SERVICES_ADDRESS), "listening");
}
