// The JSON Schema of a stack file, drawn from the schema that parses it.
import { jsonSchemaOf } from "./fields";
import { stackSchema } from "./stack";

export interface Described {
  readonly type?: string | readonly string[];
  readonly enum?: readonly unknown[];
  readonly title?: string;
  readonly items?: Described;
  readonly description?: string;
  readonly default?: unknown;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Described>>;
  readonly additionalProperties?: Described | boolean;
  readonly "x-change"?: string;
  readonly "x-default"?: string;
  readonly "x-typescript"?: string;
}

let described: Described | undefined;

export function describedSchema(): Described {
  return (described ??= jsonSchemaOf(stackSchema));
}

export function topLevelKeys(): string[] {
  return Object.keys(describedSchema().properties ?? {});
}

export function describedAt(steps: readonly (string | number)[]): Described | undefined {
  return steps.reduce((outer: Described | undefined, step) => {
    const inner = outer?.properties?.[step] ?? outer?.additionalProperties;
    return typeof inner === "object" ? inner : undefined;
  }, describedSchema());
}

/** A field for text takes integers and booleans too, but only for their spelling. */
export function takesNumberOrSwitch(steps: readonly (string | number)[]): boolean {
  const schema = describedAt(steps);
  const [first] = [schema?.type].flat();
  return first === "number" || first === "integer" || schema?.enum?.includes(true) === true;
}

export function configSchema(): Described {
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
