import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { ProjectFiles } from "../model/config/referenced-files";
import { clusterKeyOf, configValueOf, StackFile } from "../model/config/stack-file";
import { decode } from "../model/util/decode";
import { isMap } from "../model/util/text";
import type { ClusterArgs } from "./args";

const PREFIX = "baton:";

/** The stack's `baton:` keys, as typed. `Cluster` checks them. */
export function argsFromConfig(): ClusterArgs {
  const entries = Object.entries(pulumi.runtime.allConfig())
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, value]) => [clusterKeyOf(key), configValueOf(value)]);
  const args = Object.fromEntries(entries) as ClusterArgs;
  // The engine hands over a secret value in the clear, and says only which key holds one.
  if (process.env.PULUMI_CONFIG_SECRET_KEYS?.includes(`"${PREFIX}addons"`))
    for (const addon of Object.values(args.addons ?? {}))
      if (isMap(addon) && isMap(addon.values)) addon.values = pulumi.secret(addon.values);
  return args;
}

/** The stack's file and the project's. Either may be missing, as in a program that the Automation API runs inline. */
export function stackFiles(): [StackFile | undefined, StackFile | undefined] {
  const read = (base: string): StackFile | undefined => {
    const path = [`${base}.yaml`, `${base}.yml`].find((name) => existsSync(inProject(name)));
    return path === undefined ? undefined : new StackFile(projectFiles.read(path), pulumi.getProject());
  };
  const project = read("Pulumi");
  const folder = project?.document.get("stackConfigDir");
  return [read(join(typeof folder === "string" ? folder : "", `Pulumi.${pulumi.getStack()}`)), project];
}

export function inProject(path: string): string {
  return resolve(pulumi.runtime.getRootDirectory(), path);
}

export const projectFiles: ProjectFiles = {
  read: (path) => decode(readFileSync(inProject(path))),
  list: (path) =>
    statSync(inProject(path)).isDirectory()
      ? readdirSync(inProject(path))
          .sort()
          .flatMap((name) => projectFiles.list(join(path, name)))
      : [path],
};
