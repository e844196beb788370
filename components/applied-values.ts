import { setImmediate } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import type { Addon } from "../model/config/addons";
import { appliedValuesOf } from "../model/config/applied-values";
import { stackSchema } from "../model/config/schema/stack";
import type { ClusterSpec } from "../model/spec/cluster-spec";
import { type AppliedValues, HIDDEN } from "../model/stored/applied-values";
import { canonicalJson, isMap } from "../model/util/text";
import { valueOf } from "./outputs";
import type { Stored } from "./stored";

export type ValuesOfSpec = (spec: ClusterSpec, salt: string) => Promise<AppliedValues>;

/** `typed` are the cluster's arguments, which have passed their checks. */
export function readValues(typed: unknown, addons: Readonly<Record<string, Addon>>): ValuesOfSpec {
  const keys = withoutOutputs(stackSchema.parse(typed)) as Promise<Record<string, unknown>>;
  return async (spec, salt) => appliedValuesOf({ keys: await keys, addons, spec, salt });
}

/**
 * A chart's values and a remote vnet are still outputs here. Any output may be a secret, so each is hidden. A secret from the config is there at once. One from another resource
 * is not waited for, because the cluster must not depend on it, so only the engine's steps show that it changes.
 */
async function withoutOutputs(value: unknown): Promise<unknown> {
  if (pulumi.Output.isInstance(value) || value instanceof Promise) {
    // An output that fails is reported by the resource that uses it.
    const known = valueOf(pulumi.output(value)).catch(() => undefined);
    return HIDDEN + canonicalJson(await Promise.race([known, setImmediate()]));
  }
  if (Array.isArray(value)) return Promise.all(value.map(withoutOutputs));
  if (!isMap(value)) return value;
  // An asset, or a resource, which leads to the whole program.
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return HIDDEN;
  const entries = Object.entries(value).map(async ([key, inner]) => [key, await withoutOutputs(inner)]);
  return Object.fromEntries(await Promise.all(entries));
}

/** The component's outputs. An update that fails leaves the old ones, so its rerun reports the same changes. */
export function outputsOnceVerified(
  verified: Promise<AppliedValues | undefined>,
  stored: Stored,
): Promise<pulumi.Inputs> {
  return verified
    .then((values): pulumi.Inputs => ({ appliedValues: JSON.stringify(values) }))
    .catch(async () => ({ ...(await stored.catch(() => undefined))?.component.outputs }));
}
