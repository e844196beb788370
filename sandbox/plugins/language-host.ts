// A fake of pulumi-language-nodejs, for hosts that cannot download the official one.
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import { GetRequiredPackagesResponse, LanguageHandshakeResponse } from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { runPolicyPack } from "./language/policy-pack";
import { runProgram } from "./language/program";
import { servePlugin, unary } from "./plugin";
import { Empty } from "./protobuf";

servePlugin(LanguageRuntimeService, {
  handshake: unary(() => new LanguageHandshakeResponse()),
  getPluginInfo: unary(() => new PluginInfo()),
  // The engine loads each provider when the program first asks for it.
  getRequiredPackages: unary(() => new GetRequiredPackagesResponse()),
  cancel: unary(() => new Empty()),
  run: unary(runProgram),
  runPlugin: runPolicyPack,
});
