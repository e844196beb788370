// The building blocks of the stack file's schema. Each message continues "KEY is VALUE, but ...".
import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { NOT_KNOWN, NOT_KNOWN_VALUE } from "../../util/not-known";
import { isMap, someOf } from "../../util/text";

const KEYS_SHOWN = 24;

/** Why a value is refused: the rule, then the remedy. */
export class Refused {
  constructor(readonly because: string) {}
}

export type Field<T> = z.ZodType<T, unknown>;

export type JsonSchema = Record<string, unknown>;

/**
 * A single value. `read` accepts each way in which people type it, and `shape` is the looser JSON Schema for editors.
 */
export function field<T>(shape: JsonSchema, read: (value: unknown) => T | Refused): Field<T> {
  return z
    .unknown()
    .meta(shape)
    .transform((value, context) => {
      const result = value === NOT_KNOWN_VALUE ? (NOT_KNOWN as T) : read(value);
      if (!(result instanceof Refused)) return result;
      context.issues.push({ code: "custom", input: value, message: result.because });
      return z.NEVER;
    });
}

export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  return { ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }), $schema: undefined };
}

export interface KeyNotes {
  /** Whether a change replaces machines, or is refused. */
  readonly change?: "rolls" | "fixed";
  /** The default in words, where the schema itself has no default value. */
  readonly otherwise?: string;
}

export const ROLLS = { change: "rolls" } as const;
export const FIXED = { change: "fixed" } as const;

/** Says what a key means, for editors and for the manual's table. */
export function documented<Schema extends z.ZodType>(
  schema: Schema,
  description: string,
  { change, otherwise }: KeyNotes = {},
): Schema {
  return schema.meta({
    description,
    ...(change && { "x-change": change }),
    ...(otherwise && { "x-default": otherwise }),
  });
}

/** Gives a key's type in the library, where that is not the type that its JSON Schema starts with. */
export function typedAs(type: string): JsonSchema {
  return { "x-typescript": type };
}

export const STRING = { type: "string" };
export const NUMBER = { type: ["number", "string"] };

export function text(pattern: RegExp, because: string): Field<string> {
  return field({ type: ["string", "integer", "boolean"] }, (value) => {
    // YAML and `pulumi config set` turn 4711 and true into a number and a boolean. Neither loses anything.
    const typed = Number.isSafeInteger(value) || typeof value === "boolean" ? String(value) : value;
    if (typeof typed === "number")
      return new Refused("YAML read it as a number, which may drop digits. Put it in quotes.");
    return typeof typed === "string" && pattern.test(typed) ? typed : new Refused(because);
  });
}

/** `pulumi config set` writes some numbers as strings. */
export function asNumber(value: unknown): number {
  if (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value)) return Number(value);
  return typeof value === "number" ? value : NaN;
}

export function wholeNumber(least: number, most: number, example: number): Field<number> {
  return field({ type: ["integer", "string"], minimum: least, maximum: most }, (value) => {
    const number = asNumber(value);
    if (Number.isInteger(number) && number >= least && number <= most) return number;
    return new Refused(`it must be a whole number from ${least} to ${most}. Set one, such as ${example}.`);
  });
}

export const flag: Field<boolean> = field({ enum: [true, false, "true", "false"] }, (value) => {
  if (value === true || value === "true") return true;
  if (value === false || value === "false") return false;
  return new Refused("it must be a boolean. Set true or false.");
});

export function list<T>(item: Field<T>, example: string): Field<T[]> {
  return z.array(item, { error: `it must be a list. Write it like ${example}.` });
}

/** A value whose field is picked only once it is seen. Editors see only `shape`. */
export function chosen<T>(shape: JsonSchema, choose: (value: unknown) => Field<T>): Field<T> {
  return z
    .unknown()
    .meta(shape)
    .transform((input, context) => {
      const { data, error } = choose(input).safeParse(input);
      for (const issue of error?.issues ?? []) context.issues.push({ ...issue, input } as z.core.$ZodRawIssue);
      return data as T;
    });
}

/** A map from names that the user chooses. */
export function named<T>(name: Field<string>, value: Field<T>, example: string): Field<Record<string, T>> {
  return z
    .unknown()
    .meta({ type: "object", additionalProperties: jsonSchemaOf(value) })
    .transform((input, context) => {
      if (!isMap(input)) {
        context.issues.push({ code: "custom", input, message: `it must be a map of names. Write it like ${example}.` });
        return z.NEVER;
      }
      // z.record would skip the value of a badly named entry, and so hide its problems.
      const entries = Object.entries(input).map(([entryName, entry]): [string, T] => {
        const [ofName, ofValue] = [name.safeParse(entryName), value.safeParse(entry)];
        for (const { message } of ofName.error?.issues ?? []) {
          context.issues.push({
            code: "custom",
            input: entryName,
            path: [entryName],
            message,
            params: { ofName: true },
          });
        }
        for (const issue of ofValue.error?.issues ?? []) {
          context.issues.push({ ...issue, input: entry, path: [entryName, ...issue.path] } as z.core.$ZodRawIssue);
        }
        return [entryName, ofValue.data as T];
      });
      return Object.fromEntries(entries);
    });
}

/** A map with a fixed set of keys. A key left empty counts as unset. `title` names its interface in the library. */
export function section<Shape extends z.ZodRawShape>(title: string, shape: Shape): Field<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const object = z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => remedyForUnknownKey(key, known)).join("\n")
        : `it must be a map. Give it keys from: ${someOf(known, KEYS_SHOWN)}.`,
  });
  const withoutEmptyKeys = (value: unknown): unknown => {
    if (!isMap(value)) return value;
    const isSet = ([key, entry]: [string, unknown]): boolean => entry != null || !known.includes(key);
    return Object.fromEntries(Object.entries(value).filter(isSet));
  };
  return z.preprocess(withoutEmptyKeys, object.meta({ title }));
}

function remedyForUnknownKey(key: string, known: readonly string[]): string {
  const lowered = known.map((name) => name.toLowerCase());
  const nearest = closest(key.toLowerCase(), lowered);
  const isNear = distance(key.toLowerCase(), nearest) <= Math.max(2, nearest.length / 3);
  return isNear
    ? `Did you mean ${known[lowered.indexOf(nearest)]}?`
    : `Remove it, or use one of: ${someOf(known, KEYS_SHOWN)}.`;
}
