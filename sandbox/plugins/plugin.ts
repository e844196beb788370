import { connect } from "node:net";
import * as grpc from "@grpc/grpc-js";

const ENGINE_CHECK_MS = 1000;

/** The engine passes its address after any logging flags. */
export function engineAddress(): string {
  const address = process.argv.findLast((argument) => /^[\w.]+:\d+$/.test(argument));
  if (!address) throw new Error("This is a Pulumi plugin: the engine starts it, and passes its own address.");
  return address;
}

export const MESSAGE_LIMITS = { "grpc.max_receive_message_length": 400 * 1024 * 1024 };

export function listen(server: grpc.Server): Promise<number> {
  return new Promise((resolve, reject) =>
    server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) =>
      error ? reject(error) : resolve(port),
    ),
  );
}

/** Serves until the engine ends this process or goes away. A method that is left out answers "unimplemented". */
export function servePlugin(service: grpc.ServiceDefinition, methods: grpc.UntypedServiceImplementation): void {
  const [host, port] = engineAddress().split(":");
  const server = new grpc.Server(MESSAGE_LIMITS);
  server.addService(service, methods);
  void listen(server).then((ownPort) => process.stdout.write(`${ownPort}\n`));

  // Exiting, unlike dying of a signal, runs the handlers that end child processes.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => process.exit(1));
  setInterval(() => {
    const socket = connect({ host, port: Number(port) }, () => socket.destroy());
    socket.on("error", (error: NodeJS.ErrnoException) => error.code === "ECONNREFUSED" && process.exit(1));
  }, ENGINE_CHECK_MS);
}

/** Adapts an async function. An error's `metadata`, if it has any, goes to the engine too. */
export function unary<Request, Response>(
  handle: (request: Request) => Response | Promise<Response>,
): grpc.handleUnaryCall<Request, Response> {
  return ({ request }, callback) =>
    void Promise.resolve(request)
      .then(handle)
      .then(
        (response) => callback(null, response),
        (error: Error & { metadata?: grpc.Metadata }) =>
          callback({ code: grpc.status.UNKNOWN, details: error.message, metadata: error.metadata }),
      );
}
