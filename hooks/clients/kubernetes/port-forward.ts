// A port-forward is the only way to reach etcd or the API server on one particular control plane node.
import type { IncomingMessage } from "node:http";
import { Duplex } from "node:stream";
import { connect } from "node:tls";
import { WebSocket } from "ws";
import { API_PORT } from "../../../model/spec/names";
import { SECOND } from "../../../model/util/time";
import { withDeadline } from "../../support/deadline";
import { agentFor } from "../proxy";
import { type ApiServer, CALL_LIMIT, type Credentials, send } from "./http";

const DATA_CHANNEL = 0;
const PORT_NUMBER_BYTES = 2;
const SILENCE_LIMIT = 6 * SECOND;

export interface PodServer {
  /** In kube-system. */
  readonly pod: string;
  readonly port: number;
  /** A name in the server's certificate. */
  readonly serverName: string;
  readonly credentials: Credentials;
}

export function apiServerOn({ credentials }: ApiServer, master: string): PodServer {
  return { pod: `kube-apiserver-${master}`, port: API_PORT, serverName: "kubernetes", credentials };
}

/** One HTTPS request to a pod's port, on a tunnel of its own that closes when `read` is done. */
export function callPod<T>(
  api: ApiServer,
  server: PodServer,
  { path, body, within = CALL_LIMIT }: { readonly path: string; readonly body?: object; readonly within?: number },
  read: (response: IncomingMessage) => Promise<T>,
): Promise<T> {
  return withDeadline(within, async (signal) => {
    const tunnel = await openTunnel(api, server, signal);
    try {
      // A refusal that comes together with the upgrade has no TLS socket yet to report it.
      if (tunnel.errored) throw tunnel.errored;
      const createConnection = (): Duplex =>
        connect({ socket: tunnel, servername: server.serverName, ...server.credentials });
      const options = { method: body ? "POST" : "GET", createConnection };
      return await read(await send(`https://${server.serverName}${path}`, options, body));
    } finally {
      tunnel.destroy();
    }
  });
}

function openTunnel(api: ApiServer, { pod, port }: PodServer, signal: AbortSignal): Promise<Duplex> {
  const url = `${api.endpoint.replace("https", "wss")}/api/v1/namespaces/kube-system/pods/${pod}/portforward?ports=${port}`;
  const agent = agentFor(api.endpoint, api.credentials);
  const socket = new WebSocket(url, "v4.channel.k8s.io", { agent, handshakeTimeout: SILENCE_LIMIT });
  signal.addEventListener("abort", () => socket.terminate());
  return new Promise((resolve, reject) => {
    socket.on("error", reject).on("open", () => resolve(streamOver(socket)));
  });
}

// Each message starts with its channel's number. Each channel's first message also holds the port number.
export function streamOver(socket: WebSocket): Duplex {
  // While the reader is behind, the socket is paused, and its silence says nothing about the server.
  const silence = setTimeout(() => socket.isPaused || stream.destroy(new Error("timed out")), SILENCE_LIMIT);
  const stream = new Duplex({
    read: () => {
      if (socket.isPaused) silence.refresh();
      socket.resume();
    },
    write: (chunk: Buffer, _encoding, done) => socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), done),
    destroy: (error, done) => {
      clearTimeout(silence);
      socket.terminate();
      done(error);
    },
  });
  const started = new Set<number | undefined>();
  socket.on("message", (message: Buffer) => {
    const channel = message[0];
    const data = message.subarray(started.has(channel) ? 1 : 1 + PORT_NUMBER_BYTES);
    started.add(channel);
    silence.refresh();
    if (data.length === 0) return;
    if (channel !== DATA_CHANNEL) stream.destroy(new Error(data.toString()));
    else if (!stream.push(data)) socket.pause();
  });
  socket.on("close", () => stream.push(null)).on("error", (error) => stream.destroy(error));
  // The TLS socket above reports the same error to the request.
  return stream.on("error", () => undefined);
}
