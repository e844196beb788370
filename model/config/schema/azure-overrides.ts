// The properties of a VM or a scale set. The provider would drop a misspelt one in silence.
import { z } from "zod";
import { NOT_KNOWN_VALUE } from "../../util/not-known";
import { type ComputeType, propertiesOf } from "../azure-overrides";
import {
  asNumber,
  chosen,
  field,
  type Field,
  flag,
  type JsonSchema,
  list,
  NUMBER,
  Refused,
  section,
  text,
  typedAs,
} from "./fields";

type Overrides = Record<string, unknown>;

const VALUES: Readonly<Record<string, Field<unknown>>> = {
  boolean: flag,
  number: field(NUMBER, (value) =>
    Number.isFinite(asNumber(value)) ? asNumber(value) : new Refused("it must be a number. Set one."),
  ),
  string: text(/^[^\0]*$/, "it must be text. Put it in quotes."),
  any: z.unknown(),
};

/** Most stack files have none, so the fields are made only as a value is read. Any value may be unknown in a preview. */
function lazyFieldOf(type: string, shape: JsonSchema = {}): Field<unknown> {
  return chosen(shape, (value) => fieldOf(value === NOT_KNOWN_VALUE ? "string" : type));
}

function fieldOf(type: string): Field<unknown> {
  if (type.endsWith("[]")) return list(lazyFieldOf(type.slice(0, -"[]".length)), "[ITEM, ITEM]");
  return (
    VALUES[type] ??
    section(type, Object.fromEntries(propertiesOf(type).map(([name, own]) => [name, lazyFieldOf(own).optional()])))
  );
}

export function overridesOf(type: ComputeType): Field<Overrides> {
  const shape = { type: "object", ...typedAs("Readonly<Record<string, unknown>>") };
  return lazyFieldOf(type, shape) as Field<Overrides>;
}
