import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { clusterKeyOf, configValueOf, decode } from "../model/stack-file";
import type { ClusterArgs } from "./args";

const PREFIX = "baton:";

/** The stack's `baton:` keys, as typed. `Cluster` checks them. */
export function argsFromConfig(): ClusterArgs {
  const entries = Object.entries(pulumi.runtime.allConfig())
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, value]) => [clusterKeyOf(key), configValueOf(value)]);
  return Object.fromEntries(entries) as ClusterArgs;
}

/** A file that the stack file names. */
export function readProjectFile(path: string): string {
  return decode(readFileSync(resolve(pulumi.runtime.getRootDirectory(), path)));
}
