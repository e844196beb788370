import { once } from "node:events";
import { RunResponse, type RunRequest } from "@pulumi/pulumi/proto/language_pb";
import { engineAddress } from "../plugin";
import { configEnvironment, runtimeOptions, startSdkCommand } from "./node";

/** The SDK's exit code when it has already told the user what went wrong. */
const ALREADY_REPORTED = 32;

export async function runProgram(request: RunRequest): Promise<RunResponse> {
  const info = request.getInfo();
  if (!info) throw new Error("The engine did not say which program to run.");
  const flags = {
    monitor: request.getMonitorAddress(),
    engine: engineAddress(),
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info.getRootDirectory(),
    stack: request.getStack(),
    pwd: request.getPwd(),
    parallel: String(request.getParallel()),
  };
  const args = [
    ...Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}`, value] : [])),
    ...(request.getDryrun() ? ["--dry-run"] : []),
    info.getEntryPoint() || ".",
    ...request.getArgsList(),
  ];
  const { typescript, tsconfig } = runtimeOptions(info);
  const env = {
    ...process.env,
    ...configEnvironment(request.getConfigMap(), request.getConfigsecretkeysList()),
    ...(typescript !== false && { PULUMI_NODEJS_TYPESCRIPT: "true" }),
    ...(typeof tsconfig === "string" && { PULUMI_NODEJS_TSCONFIG_PATH: tsconfig }),
  };
  const child = startSdkCommand("run", info, args, { env, stdio: ["ignore", "inherit", "inherit"] });
  const [code, signal] = (await once(child, "exit")) as [number | null, string | null];
  if (code === 0 || code === ALREADY_REPORTED) return new RunResponse().setBail(code === ALREADY_REPORTED);
  return new RunResponse().setError(`Program exited with non-zero exit code: ${code ?? signal}`);
}
