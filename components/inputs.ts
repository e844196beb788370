// A cluster's arguments may be other resources' outputs. The rules need their values before anything is declared.
import * as pulumi from "@pulumi/pulumi";
import { isChartValues, keysLike } from "../model/spec/key-paths";
import { DEEPEST_NESTING, type Steps } from "../model/config/limits";
import { cannotBeSecret } from "../model/config/secure-values";
import { mayBeSecret } from "../model/spec/attachments";
import { isNotKnown, NOT_KNOWN_VALUE } from "../model/util/not-known";
import type { Finding } from "../model/util/finding";
import { mapTexts } from "../model/util/text";
import { isKnown, resourcesBehind, valueOf } from "./outputs";

export interface ResolvedInputs {
  /** The arguments, with NOT_KNOWN_VALUE for each output that is unknown. */
  readonly keys: unknown;
  /** The text of each secret among them. */
  readonly secrets: readonly string[];
  readonly dependencies: readonly pulumi.Resource[];
  readonly findings: readonly Finding[];
}

const isRemoteNetwork = keysLike("network.peerings.*.remoteVirtualNetworkId");

/** These may be secret as a whole. Their names, and a file's mode, are still shown. */
const holdsSecrets = keysLike(
  "GROUP.files GROUP.files.* downloads.registryCredentials downloads.registryCredentials.*",
);

export function hasInputs(args: unknown): boolean {
  return inputsIn(args).length > 0;
}

export async function resolveInputs(args: unknown): Promise<ResolvedInputs> {
  const [secrets, findings]: [string[], Finding[]] = [[], []];
  const resolved = await Promise.all(
    inputsIn(args).map(async ([input, steps]) => {
      const output = pulumi.output(input);
      const [value, path] = [(await isKnown(output)) ? await valueOf(output) : NOT_KNOWN_VALUE, steps.map(String)];
      if (await pulumi.isSecret(output)) {
        if (!mayBeSecret(steps) && !holdsSecrets(steps))
          findings.push(cannotBeSecret(path, "If anyone may see it, pass it through pulumi.unsecret."));
        mapTexts(value, (text, below) => (secrets.push(...(mayBeSecret([...path, ...below]) ? [text] : [])), text));
      }
      return { input, value, resources: await resourcesBehind(output) };
    }),
  );
  const values = new Map(resolved.map(({ input, value }) => [input, value]));
  const keys = mapInputs(args, (input) => values.get(input));
  return { keys, secrets, findings, dependencies: resolved.flatMap(({ resources }) => resources) };
}

function inputsIn(args: unknown): [unknown, Steps][] {
  const found: [unknown, Steps][] = [];
  mapInputs(args, (input, steps) => found.push([input, steps]));
  return found;
}

/** A chart's values and a remote vnet are not waited for, since what makes them may wait for the cluster. */
function mapInputs(args: unknown, change: (input: unknown, steps: Steps) => unknown): unknown {
  const map = (value: unknown, steps: Steps, around: readonly unknown[]): unknown => {
    // Parsing refuses what contains itself, or is nested too deeply.
    if (isChartValues(steps) || isRemoteNetwork(steps) || around.includes(value) || steps.length > DEEPEST_NESTING)
      return value;
    if (pulumi.Output.isInstance(value) || value instanceof Promise) return change(value, steps);
    return mapEntries(value, (inner, key) => map(inner, [...steps, key], [...around, value]));
  };
  return map(args, [], []);
}

/** Tells Azure's and Kubernetes' providers which inputs are unknown, where the spec has only a stand-in. */
export const markUnknowns: pulumi.ResourceTransformation = ({ type, props, opts }) => {
  const mark = (value: unknown): unknown => {
    if (pulumi.Output.isInstance(value)) return value.apply(mark);
    if (value instanceof Promise) return value.then(mark);
    return typeof value === "string" && isNotKnown(value) ? pulumi.output(pulumi.unknown) : mapEntries(value, mark);
  };
  return /^(azure-native|kubernetes):/.test(type) ? { props: mark(props) as pulumi.Inputs, opts } : undefined;
};

function mapEntries(value: unknown, change: (inner: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map(change);
  const isPlain = typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
  return isPlain ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, change(inner, key)])) : value;
}
