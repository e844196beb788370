import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { describeRefusal, error } from "../model/finding";
import type { ClusterArgs } from "./args";

const PREFIX = "baton:";

/** The stack's `baton:` keys, as typed. `Cluster` checks them. */
export function argsFromConfig(): ClusterArgs {
  const entries = Object.entries(pulumi.runtime.allConfig())
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, value]) => [key.slice(PREFIX.length), structured(value)]);
  if (entries.some(([key]) => key === "location")) {
    const message = "baton:location is not a key that Baton knows. Did you mean azure-native:location?";
    throw new pulumi.RunError(describeRefusal([error("unknown-key", "baton:location", message)]));
  }
  return Object.fromEntries(entries) as ClusterArgs;
}

// The engine hands over maps and lists as JSON, a key left empty as "", and everything else as text.
function structured(value: string): unknown {
  if (value === "") return undefined;
  try {
    return /^[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** A file that the stack file names. Windows tools may save it as UTF-16. */
export function readProjectFile(path: string): string {
  const bytes = readFileSync(resolve(pulumi.runtime.getRootDirectory(), path));
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}
