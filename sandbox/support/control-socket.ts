import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import type { Layout } from "./layout";
import { messageOf } from "./log";

// One JSON request and one JSON reply to a connection, on a socket in the sandbox's private folder.

type Reply = { readonly result?: unknown } | { readonly error: string };

/** A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder. */
function socketPath(folderDescriptor: number): string {
  return `/proc/self/fd/${folderDescriptor}/control.sock`;
}

export async function serveControl(layout: Layout, handle: (request: unknown) => Promise<unknown>): Promise<void> {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    // A client may be killed while it waits.
    socket.on("error", () => undefined);
    void readJson(socket)
      .then(handle)
      .then(
        (result): Reply => ({ result }),
        (error: unknown): Reply => ({ error: messageOf(error) }),
      )
      .then((reply) => socket.end(JSON.stringify(reply)));
  });
  await once(server.listen(socketPath(openSync(layout.folder, "r"))), "listening");
}

export async function callControl(layout: Layout, request: unknown): Promise<unknown> {
  const folder = openSync(layout.folder, "r");
  const socket = connect(socketPath(folder)).end(JSON.stringify(request));
  const reply = (await readJson(socket)
    .catch(() => ({ error: `The sandbox does not answer. Its log is ${layout.logFile}.` }))
    .finally(() => closeSync(folder))) as Reply;
  if ("error" in reply) throw new Error(reply.error);
  return reply.result;
}

async function readJson(socket: Socket): Promise<unknown> {
  let text = "";
  socket.setEncoding("utf8").on("data", (chunk: string) => (text += chunk));
  await once(socket, "end");
  return JSON.parse(text);
}
