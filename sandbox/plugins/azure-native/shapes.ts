import { isDeepStrictEqual } from "node:util";
import { filterKeys, isObject, keysOf, mapValues, type Properties } from "../values";
import type { ResourceType } from "./resource-types";

// The SDK flattens ARM's `properties` objects into their holders. These functions convert between the two shapes.

const RESOURCE_ENVELOPE = ["name", "location", "tags", "sku", "zones", "identity", "kind", "managedBy"];
const ITEM_ENVELOPE = ["id", "name", "zones"];
/** Lists whose items have a `properties` object of their own. */
const ITEM_LISTS = [
  "subnets",
  "virtualNetworkPeerings",
  "securityRules",
  "routes",
  "frontendIPConfigurations",
  "backendAddressPools",
  "loadBalancerBackendAddresses",
  "probes",
  "loadBalancingRules",
  "ipConfigurations",
  "networkInterfaces",
  "networkInterfaceConfigurations",
  "extensions",
];
/** Maps whose keys are the user's. */
const FREE_FORM = ["tags", "metadata", "settings", "protectedSettings"];
const NESTED_OUTPUTS_ONLY = ["etag", "provisioningState", "backendIPConfigurations", "networkInterfaceIPConfiguration"];

export function toBody(type: ResourceType, inputs: Properties): Properties {
  return nest(
    renamed(
      filterKeys(inputs, (key) => type.inputs.includes(key)),
      type.wireNames ?? {},
    ),
    RESOURCE_ENVELOPE,
  );
}

function nest(flat: Properties, envelope: readonly string[]): Properties {
  const converted = mapValues(flat, toWire);
  const properties = filterKeys(converted, (key) => !envelope.includes(key));
  return { ...filterKeys(converted, (key) => envelope.includes(key)), properties };
}

function toWire(value: unknown, key: string): unknown {
  if (FREE_FORM.includes(key)) return value;
  if (!Array.isArray(value)) return isObject(value) ? mapValues(value, toWire) : value;
  if (key === "userAssignedIdentities") return Object.fromEntries(value.map((id) => [id, {}]));
  return value.map((item) =>
    ITEM_LISTS.includes(key) && isObject(item) ? nest(item, ITEM_ENVELOPE) : toWire(item, ""),
  );
}

export function toOutputs(type: ResourceType, response: Properties): Properties {
  const isGroup = !type.path.includes("/providers/");
  const sdkNames = Object.fromEntries(Object.entries(type.wireNames ?? {}).map(([sdk, wire]) => [wire, sdk]));
  const properties = renamed((response.properties ?? {}) as Properties, sdkNames);
  return {
    ...(isGroup ? response : (flatten({ ...response, properties }, "") as Properties)),
    azureApiVersion: type.apiVersion,
  };
}

function flatten(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return value.map((item) => flatten(item, ""));
  if (!isObject(value) || FREE_FORM.includes(key)) return value;
  const { properties, ...envelope } = value;
  return mapValues({ ...envelope, ...(properties as Properties | undefined) }, flatten);
}

function renamed(object: Properties, names: Record<string, string>): Properties {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [names[key] ?? key, value]));
}

/** The part of the outputs that could have been inputs. */
export function toInputs(type: ResourceType, outputs: Properties): Properties {
  return mapValues(
    filterKeys(outputs, (key) => type.inputs.includes(key)),
    asInput,
  );
}

function asInput(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return value.map((item) => asInput(item, ""));
  if (!isObject(value) || FREE_FORM.includes(key)) return value;
  if (key === "userAssignedIdentities") return Object.keys(value);
  return mapValues(
    filterKeys(value, (name) => !NESTED_OUTPUTS_ONLY.includes(name)),
    asInput,
  );
}

/** Applies to `input` only what changed from `before` to `after`, so that a value that Azure never returns survives. */
export function applyDrift(input: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return input;
  if (Array.isArray(input) && Array.isArray(before) && Array.isArray(after)) {
    return after.map((item, index) => applyDrift(input[index] ?? item, before[index], item));
  }
  if (!isObject(input) || !isObject(before) || !isObject(after)) return after;
  const entries = keysOf(input, after).map((key) => [key, applyDrift(input[key], before[key], after[key])] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
