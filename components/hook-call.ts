// What the command provider needs to start a hook: a POSIX shell, and a way to find this package by its name.
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { HOOK_VARIABLES, hookCommand, type HookStep, type HookTarget } from "../model/stored/hook-protocol";
import { providerAmong } from "./outputs";
import { isInline } from "./run";
import { providersSettings } from "./sign-in";

export type Variables<Value = pulumi.Input<string>> = Partial<
  Record<Exclude<keyof typeof HOOK_VARIABLES, "target">, Value>
>;

/**
 * The outermost `node_modules` that holds this copy of Baton. Under pnpm that is the one with no version in its path,
 * so a stored path to it outlives a new release.
 */
const MODULES = module.paths.findLast((folder) => {
  const candidate = join(folder, "baton");
  return existsSync(candidate) && realpathSync(candidate) === dirname(require.resolve("baton/package.json"));
});

// The Automation API runs an inline program's stack in a temporary folder, with a pulumi command that this process
// starts. That command inherits this, in a destroy too, and the stack stores no path.
if (MODULES) process.env.NODE_PATH = [process.env.NODE_PATH, MODULES].filter(Boolean).join(delimiter);

export function requirePosixShell(platform = process.platform): void {
  if (platform !== "win32") return;
  throw new pulumi.RunError(
    "unsupported-platform: Baton's hooks need a POSIX shell, and on Windows Pulumi runs them with cmd. Run Pulumi in " +
      "WSL (https://learn.microsoft.com/windows/wsl/install), or on Linux or macOS. Nothing was changed.",
  );
}

export function hookEnvironment(
  target: pulumi.Output<HookTarget>,
  variables: Variables = {},
): Record<string, pulumi.Input<string>> {
  return environmentOf({ target: pulumi.jsonStringify(target), ...variables });
}

function environmentOf<Value>(variables: Variables<Value> & { target: Value }): Record<string, Value> {
  const named = Object.entries(variables).map(([key, value]) => [HOOK_VARIABLES[key as keyof Variables], value]);
  return { ...Object.fromEntries(named), ...searchPath() };
}

export interface HookCall {
  readonly target: HookTarget;
  readonly variables: Variables<string>;
  readonly stdin?: string;
  readonly logging?: local.Logging;
}

/** Runs a hook as an invoke, and returns what it printed. `opts` are the cluster's own, or name it as the parent. */
export async function invokeHook(
  step: HookStep,
  { target, variables, stdin, logging = local.Logging.None }: HookCall,
  opts: pulumi.ComponentResourceOptions,
): Promise<string> {
  // In a preview, the state lacks the provider's present settings.
  const settings = target.signIn.provider && (await providersSettings(providerAmong(opts, "azure-native")));
  const environment = environmentOf({
    target: JSON.stringify(target),
    ...variables,
    ...(settings && { signIn: JSON.stringify(settings) }),
  });
  const provider = providerAmong(opts, "command");
  return (await local.run({ command: hookCommand(step), environment, stdin, logging }, { provider })).stdout;
}

/** Empty unless the project has Baton only through another package. The path is the same in every checkout. */
function searchPath(): { NODE_PATH?: string } {
  if (!MODULES || isInline()) return {};
  return isInstalledAbove(process.cwd()) ? {} : { NODE_PATH: relative(process.cwd(), MODULES) };
}

function isInstalledAbove(folder: string): boolean {
  if (existsSync(join(folder, "node_modules", "baton"))) return true;
  return dirname(folder) !== folder && isInstalledAbove(dirname(folder));
}
