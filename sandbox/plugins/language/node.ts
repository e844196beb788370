import { spawn, type ChildProcess, type SpawnOptions } from "node:child_process";
import type { ProgramInfo } from "@pulumi/pulumi/proto/language_pb";

interface StackConfig {
  getEntryList(): string[][];
}

export function runtimeOptions(info: ProgramInfo): Record<string, unknown> {
  return info.getOptions()?.toJavaScript() ?? {};
}

export function configEnvironment(config: StackConfig, secretKeys: readonly string[]): Record<string, string> {
  return {
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(config.getEntryList())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(secretKeys),
  };
}

/** Starts one of the entry points of the project's own copy of the Pulumi SDK. It does not outlive this process. */
export function startSdkCommand(
  command: string,
  info: ProgramInfo,
  args: readonly string[],
  options: SpawnOptions,
): ChildProcess {
  const entry = require.resolve(`@pulumi/pulumi/cmd/${command}`, { paths: [info.getProgramDirectory()] });
  const { nodeargs } = runtimeOptions(info);
  const flags = typeof nodeargs === "string" ? nodeargs.split(/\s+/).filter(Boolean) : [];
  const child = spawn(process.execPath, [...flags, entry, ...args], options);
  const kill = (): void => void child.kill("SIGKILL");
  process.on("exit", kill);
  child.on("exit", () => process.off("exit", kill));
  return child;
}
