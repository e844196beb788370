// Settings that pass through to Kubernetes' own components.
import { z } from "zod";
import { settingsOf } from "../../kubernetes/settings";
import type { FlagArgs, KubeletSettings } from "../../spec/cluster-spec";
import {
  asNumber,
  chosen,
  field,
  type Field,
  flag,
  jsonSchemaOf,
  list,
  named,
  NUMBER,
  Refused,
  section,
  text,
  typedAs,
  wholeNumber,
} from "./fields";

const oneLine = text(
  /^\P{Cc}{0,4096}$/u,
  "it must be one line of up to 4,096 characters. Shorten it, or remove its line breaks.",
);

const flagName = text(
  /^[a-z][a-z0-9-]{0,99}$/,
  "a flag's name is lower-case words and hyphens, with no -- in front. Write it like event-ttl.",
);

// A list of one value means the same as that value, so it must give the same template hash.
const repeated = list(oneLine, "[one, another]")
  .refine((values) => values.length > 0, { error: "a list needs a value. Add one, or remove the flag." })
  .transform((values) => (values.length > 1 ? values : values.join()));

const flagValue = chosen<string | string[]>(
  {
    type: ["string", "integer", "boolean", "array"],
    items: jsonSchemaOf(oneLine),
    ...typedAs("string | readonly Input<string>[]"),
  },
  (value) => (Array.isArray(value) ? repeated : oneLine),
);

export const flags: Field<FlagArgs> = named(flagName, flagValue, "{ event-ttl: 4h }");

const fraction = field(NUMBER, (value) =>
  asNumber(value) > 0 && asNumber(value) <= 1
    ? asNumber(value)
    : new Refused("it must be a number above 0 and up to 1. Set one, such as 0.9."),
);
const duration = text(/^(\d+(\.\d+)?(ms|s|m|h))+$/, "it must be a duration with its unit. Set one, such as 90s.");
const structure = field({ type: ["object", "array"] }, (value) =>
  typeof value === "object" ? value : new Refused("it must be a map or a list. Write it as KubeletConfiguration does."),
);

// A kubelet does not start on a field of the wrong type. Any type that is not here is a structure.
const OF_TYPE: Readonly<Record<string, Field<unknown>>> = {
  bool: flag,
  int: wholeNumber(-1000, 2 ** 31 - 1, 110),
  float: fraction,
  duration,
  string: oneLine,
  "[]string": list(oneLine, "[one, another]"),
  "map[string]string": named(oneLine, oneLine, "{ memory: 1Gi }"),
  "map[string]bool": named(oneLine, flag, "{ SomeGate: true }"),
};

function kubeletField(name: string, type = ""): Field<unknown> {
  // A node's /24 has room for no more.
  if (name === "maxPods") return wholeNumber(10, 250, 110);
  return OF_TYPE[type] ?? structure;
}

/** Takes the fields of every minor. The rule `removed-setting` knows each machine's version, and looks deeper. */
export const kubeletSettings: Field<KubeletSettings> = section(
  "KubeletConfiguration",
  Object.fromEntries(
    [...settingsOf("kubelet field")]
      .filter(([path]) => !path.includes("."))
      .map(([name, { type }]) => [name, z.optional(kubeletField(name, type))]),
  ),
).meta(typedAs("Readonly<Record<string, unknown>>"));
