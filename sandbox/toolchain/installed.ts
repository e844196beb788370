import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import semver from "semver";
import { findProgram, run } from "../support/processes";
import { PLUGIN_VERSIONS, PULUMI_VERSION } from "./recipes";

// Each function gives the folder of a program that the user already has, if it is new enough.

export function installedNode(): string | undefined {
  return semver.gte(process.version, "22.12.0") ? dirname(dirname(process.execPath)) : undefined;
}

export async function installedPulumi(): Promise<string | undefined> {
  const pulumi = findProgram("pulumi");
  if (!pulumi) return undefined;
  const env = { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" };
  const version = await run([pulumi, "version"], { env }).catch(() => "");
  const folder = dirname(realpathSync(pulumi));
  return semver.satisfies(version.trim(), `^${PULUMI_VERSION}`) && existsSync(join(folder, "pulumi"))
    ? folder
    : undefined;
}

export function installedPlugin(name: keyof typeof PLUGIN_VERSIONS): string | undefined {
  const home = process.env.PULUMI_HOME || join(homedir(), ".pulumi");
  const folder = join(home, "plugins", `resource-${name}-v${PLUGIN_VERSIONS[name]}`);
  return existsSync(join(folder, `pulumi-resource-${name}`)) ? folder : undefined;
}
