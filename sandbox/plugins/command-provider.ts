// A fake of pulumi-resource-command, for hosts that cannot download the official one.
import * as grpc from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { CommandProvider } from "./command/provider";
import { engineAddress } from "./plugin";
import { serveProvider } from "./provider-server";

const engine = new EngineClient(engineAddress(), grpc.credentials.createInsecure());

function showStatus(urn: string, line: string): Promise<void> {
  const request = new LogRequest().setSeverity(LogSeverity.INFO).setUrn(urn).setMessage(line).setEphemeral(true);
  return new Promise((resolve) => engine.log(request, () => resolve()));
}

serveProvider(new CommandProvider(showStatus));
