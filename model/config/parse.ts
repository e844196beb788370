import type { z } from "zod";
import { isAlwaysSecret } from "../spec/attachments";
import type { ClusterSpec, PeeringSpec } from "../spec/cluster-spec";
import { error, type Finding, quote } from "../util/finding";
import { valueAt } from "../util/text";
import { type Addon, addonContradictions, addonsOf, objectsDeclaredTwice } from "./addons";
import { contradictionsIn, sizeContradictions } from "./cross-checks";
import { specOf } from "./defaults";
import { describePath, keysLike } from "../spec/key-paths";
import { excessIn } from "./limits";
import { machineContradictions } from "./machine-checks";
import { changesToOwnValues } from "./own-values";
import { FileReader, type ProjectFiles } from "./referenced-files";
import { stackSchema } from "./schema/stack";

/**
 * A plan reaches its hook in one variable, which Linux limits to 128 KB. This also keeps boot scripts within Azure's
 * 256 KB.
 */
const LARGEST_SPEC = 88_000;

/** The spec, and what cannot be in it: other resources' outputs, secrets, and settings that only the engine needs. */
export interface Declaration {
  readonly spec: ClusterSpec;
  readonly peerings: Readonly<Record<string, PeeringSpec>>;
  readonly addons: Readonly<Record<string, Addon>>;
  readonly deletionProtection: boolean;
  /** If so, a cluster that exists keeps the range that it was built with, and not the one in `spec`. */
  readonly isPodCidrUnset: boolean;
}

export type Parsed = Declaration | { readonly findings: readonly Finding[] };

/**
 * Reads the keys of a stack file (without `baton:`, with `location`), or says everything that is wrong with them.
 * `unknownKeys` are those that have only a stand-in, with which no other key can clash.
 */
export function parseStack(
  keys: unknown,
  files: ProjectFiles,
  reader = new FileReader(files),
  unknownKeys: readonly string[] = [],
): Parsed {
  const excess = excessIn(keys, hasOwnLimit);
  if (excess) {
    const path = describePath(excess.steps);
    return { findings: [error("too-large", path, `${excess.steps.length > 0 ? path : "The config"} ${excess.cause}`)] };
  }
  const { data: stack, error: failure } = stackSchema.safeParse(keys);
  const isCertain = ({ path, message }: Finding): boolean =>
    !unknownKeys.some((key) => path.startsWith(key) || message.includes(key.replace(/.*[:.]/, "")));
  const ofSizes = sizeContradictions(keys).filter(isCertain);
  if (failure) return { findings: [...failure.issues.flatMap((issue) => findingsOf(issue, keys)), ...ofSizes] };
  const addons = addonsOf(stack, reader);
  const spec = specOf(stack, addons, reader);
  const findings = [
    ...ofSizes,
    ...reader.findings,
    ...[...contradictionsIn(stack, spec), ...changesToOwnValues(stack, spec)].filter(isCertain),
    ...machineContradictions(stack),
    ...addonContradictions(stack),
    ...objectsDeclaredTwice(addons),
    ...excessOf(spec),
  ];
  if (findings.length > 0) return { findings };
  return {
    spec: unknownKeys.length > 0 ? { ...spec, unknownKeys } : spec,
    addons,
    peerings: stack.network.peerings,
    deletionProtection: stack.deletionProtection,
    isPodCidrUnset: stack.network.podCidr === undefined,
  };
}

const hasOwnLimit = keysLike("addons.*.values.** GROUP.files.*.content");

function excessOf(spec: ClusterSpec): Finding[] {
  const size = Buffer.byteLength(JSON.stringify(spec));
  if (size <= LARGEST_SPEC) return [];
  const message =
    `The settings total ${Math.ceil(size / 1000)} KB, counting what each pool inherits, but the limit is ` +
    `${LARGEST_SPEC / 1000} KB. Use fewer tags, labels, flags or pools, or shorter files.`;
  return [error("too-large", "", message)];
}

function findingsOf(issue: z.core.$ZodIssue, keys: unknown): Finding[] {
  if (issue.code === "unrecognized_keys") {
    const remedies = issue.message.split("\n");
    return issue.keys.map((key, index) => {
      if (key === "baton:location")
        return error("unknown-key", key, `${key} is not a key that Baton knows. Did you mean azure-native:location?`);
      const path = describePath([...issue.path, key]);
      return error("unknown-key", path, `${path} is not a key that Baton knows. ${remedies[index]}`);
    });
  }
  const path = describePath(issue.path);
  if (issue.code === "custom" && issue.params?.ofName) {
    return [error("invalid-value", path, `${path} is named ${quote(issue.path.at(-1))}, but ${issue.message}`)];
  }
  const value = valueAt(keys, issue.path);
  return value == null
    ? [error("missing-key", path, `${path} is not set, but ${issue.message}`)]
    : [error("invalid-value", path, `${path} is ${shownAt(issue.path, value)}, but ${issue.message}`)];
}

const mayHoldSecret = keysLike("downloads.registryCredentials.** GROUP.files GROUP.files.* GROUP.files.*.content");

function shownAt(steps: readonly PropertyKey[], value: unknown): string {
  const isHidden =
    mayHoldSecret(steps) || isAlwaysSecret(steps) || (steps.includes("azureOverrides") && typeof value === "object");
  return isHidden ? "set" : quote(withoutSecrets(value));
}

// Hides what people paste by mistake: a URL with its password, or a private key.
function withoutSecrets(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const [start, end] = [value.indexOf("//") + "//".length, value.lastIndexOf("@")];
  const shown = value.includes("//") && end >= start ? `${value.slice(0, start)}...${value.slice(end)}` : value;
  return shown.replace(/(PRIVATE KEY-*)[^-][^]*/, "$1...");
}
