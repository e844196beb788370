import type { ChildProcess } from "node:child_process";
import { createInterface } from "node:readline";
import * as grpc from "@grpc/grpc-js";
import { AnalyzerService } from "@pulumi/pulumi/proto/analyzer_grpc_pb";
import { AnalyzerStackConfigureRequest } from "@pulumi/pulumi/proto/analyzer_pb";
import { RunPluginResponse, type RunPluginRequest } from "@pulumi/pulumi/proto/language_pb";
import { listen, MESSAGE_LIMITS, unary } from "../plugin";
import { configEnvironment, startSdkCommand } from "./node";

type RunPluginCall = grpc.ServerWritableStream<RunPluginRequest, RunPluginResponse>;

const asIs = (bytes: Buffer): Buffer => bytes;

export function runPolicyPack(call: RunPluginCall): void {
  const relay = new PolicyRelay(call);
  call.on("cancelled", () => relay.stop());
  relay.start().catch((error: unknown) => relay.fail(error));
}

/**
 * A pack reads the stack's name and config from its environment, but the engine sends those only once it is connected.
 * So the engine talks to this relay, which starts the pack when it knows them.
 */
class PolicyRelay {
  private readonly server = new grpc.Server(MESSAGE_LIMITS);
  private child: ChildProcess | undefined;
  private pack: Promise<grpc.Client> | undefined;

  constructor(private readonly call: RunPluginCall) {}

  async start(): Promise<void> {
    if (this.call.request.getKind() !== "analyzer") throw new Error("The only plugins that run here are policy packs.");
    for (const { path } of Object.values(AnalyzerService as unknown as grpc.ServiceDefinition)) {
      const handler: grpc.handleUnaryCall<Buffer, Buffer> = path.endsWith("/Handshake")
        ? unary(() => Buffer.alloc(0))
        : ({ request }, callback) => this.forward(path, request, callback);
      this.server.register(path, handler, asIs, asIs, "unary");
    }
    this.call.write(new RunPluginResponse().setStdout(Buffer.from(`${await listen(this.server)}\n`)));
  }

  stop(): void {
    this.child?.kill("SIGKILL");
    this.server.forceShutdown();
  }

  fail(error: unknown): void {
    this.call.write(new RunPluginResponse().setStderr(Buffer.from(`${String(error)}\n`)));
    this.call.end(new RunPluginResponse().setExitcode(1));
  }

  private forward(path: string, request: Buffer, callback: grpc.sendUnaryData<Buffer>): void {
    const stack = path.endsWith("/ConfigureStack")
      ? AnalyzerStackConfigureRequest.deserializeBinary(request)
      : undefined;
    this.pack ??= this.startPack(stack ? stackEnvironment(stack) : {});
    this.pack.then(
      (pack) => pack.makeUnaryRequest(path, asIs, asIs, request, callback),
      (error: Error) => callback({ code: grpc.status.UNKNOWN, details: error.message }),
    );
  }

  private startPack(stack: Record<string, string>): Promise<grpc.Client> {
    const { request } = this.call;
    return new Promise((resolve, reject) => {
      const info = request.getInfo();
      if (!info) throw new Error("The engine did not say which policy pack to run.");
      const given = request.getEnvList().map((entry) => entry.split(/=(.*)/s, 2));
      const env = { ...process.env, ...(Object.fromEntries(given) as Record<string, string>), ...stack };
      const cwd = info.getProgramDirectory();
      const engine = request.getArgsList().slice(-1);
      const child = (this.child = startSdkCommand("run-policy-pack", info, [...engine, cwd], { cwd, env }));
      let errors = "";
      child.stderr?.on("data", (chunk: Buffer) => {
        errors += chunk.toString();
        this.call.write(new RunPluginResponse().setStderr(chunk));
      });
      child.on("close", (code) => {
        reject(new Error(`The policy pack exited with code ${code}.\n${errors}`));
        this.call.end(new RunPluginResponse().setExitcode(code ?? 1));
      });
      if (child.stdout) this.relayOutput(child.stdout, resolve);
    });
  }

  /** The pack's first line of digits is its port. */
  private relayOutput(stdout: NodeJS.ReadableStream, connected: (pack: grpc.Client) => void): void {
    let announced = false;
    createInterface(stdout).on("line", (line) => {
      if (announced || !/^\d+$/.test(line)) {
        this.call.write(new RunPluginResponse().setStdout(Buffer.from(`${line}\n`)));
        return;
      }
      announced = true;
      connected(new grpc.Client(`127.0.0.1:${line}`, grpc.credentials.createInsecure(), MESSAGE_LIMITS));
    });
  }
}

function stackEnvironment(stack: AnalyzerStackConfigureRequest): Record<string, string> {
  const facts = {
    ORGANIZATION: stack.getOrganization(),
    PROJECT: stack.getProject(),
    STACK: stack.getStack(),
    DRY_RUN: String(stack.getDryRun()),
  };
  const variables = Object.entries(facts).flatMap(([name, value]) => [
    [`PULUMI_${name}`, value] as const,
    [`PULUMI_NODEJS_${name}`, value] as const,
  ]);
  return {
    ...Object.fromEntries(variables),
    ...configEnvironment(stack.getConfigMap(), stack.getConfigSecretKeysList()),
  };
}
