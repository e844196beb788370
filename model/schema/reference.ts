// The JSON Schema for editors and the manual's table of keys, both drawn from the schema that parses.
import { jsonSchemaOf } from "./fields";
import { inherited, stackSchema } from "./stack";

interface Described {
  readonly type?: string | readonly string[];
  readonly enum?: readonly unknown[];
  readonly description?: string;
  readonly default?: unknown;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Described>>;
  readonly additionalProperties?: Described | boolean;
  readonly "x-change"?: string;
  readonly "x-default"?: string;
}

let described: Described | undefined;

function describedSchema(): Described {
  return (described ??= jsonSchemaOf(stackSchema));
}

export function topLevelKeys(): string[] {
  return Object.keys(describedSchema().properties ?? {});
}

/** A field for text takes integers and booleans too, but only for their spelling. */
export function takesNumberOrSwitch(steps: readonly (string | number)[]): boolean {
  const schema = steps.reduce((outer: Described | undefined, step) => {
    const inner = outer?.properties?.[step] ?? outer?.additionalProperties;
    return typeof inner === "object" ? inner : undefined;
  }, describedSchema());
  const [first] = [schema?.type].flat();
  return first === "number" || first === "integer" || schema?.enum?.includes(true) === true;
}

function configSchema(): Described {
  const { properties = {}, required = [] } = describedSchema();
  const qualified = (name: string): string => (name === "location" ? "azure-native:location" : `baton:${name}`);
  return {
    properties: Object.fromEntries(Object.entries(properties).map(([name, schema]) => [qualified(name), schema])),
    required: required.map(qualified),
  };
}

/** No top-level key is required of one file, since `Pulumi.yaml` may hold it. */
export function stackFileSchema(): object {
  const { properties = {} } = configSchema();
  const propertyNames = { anyOf: [{ enum: Object.keys(properties) }, { not: { pattern: "^baton:" } }] };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A Baton stack file",
    type: "object",
    properties: { config: { type: "object", properties, propertyNames } },
  };
}

export function keyTable(): string {
  const rows = [["Key", "Default", "A change", "Meaning"], ["---", "---", "---", "---"], ...rowsOf(configSchema(), "")];
  return rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function rowsOf({ properties = {}, required = [] }: Described, prefix: string): string[][] {
  return Object.entries(properties)
    .filter(([name]) => !Object.hasOwn(inherited, name))
    .flatMap(([name, schema]) => {
      const path = prefix + name;
      const otherwise = schema["x-default"] ?? (required.includes(name) ? "required" : describeDefault(schema.default));
      const own = schema.description ? [[`\`${path}\``, otherwise, schema["x-change"] ?? "", schema.description]] : [];
      const entries =
        typeof schema.additionalProperties === "object" ? rowsOf(schema.additionalProperties, `${path}.NAME.`) : [];
      return [...own, ...rowsOf(schema, `${path}.`), ...entries];
    });
}

function describeDefault(value: unknown): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return [undefined, "{}", "[]"].includes(text) ? "none" : `\`${text}\``;
}
