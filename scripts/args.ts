// The text of components/args.ts: one interface for each section of the stack file.
import type { Steps } from "../model/config/limits";
import { type Described, describedSchema } from "../model/config/schema/reference";
import { inherited } from "../model/config/schema/stack";
import { decidesResources } from "../model/config/stand-ins";
import { defaultOf } from "./key-table";

const HEADER = `// Generated from model/config/schema/ by \`npm run generate\`. Edit the schema, not this file.
import type { Input } from "@pulumi/pulumi";`;

/** A stack file must set or imply these two. The library has defaults of its own for them. */
const LIBRARY_DEFAULTS: Readonly<Record<string, string>> = {
  location: "the Azure provider's location",
  clusterName: "the component's name",
};

const COMMENT_WIDTH = 110;

export function argsSource(): string {
  const interfaces = new Map<string, string>();

  const declare = (heading: string, keys: [string, Described][], required: readonly string[], steps: Steps): void => {
    if (interfaces.has(heading)) return;
    // Reserved first, so that an interface comes before those that it uses.
    interfaces.set(heading, "");
    const members = keys.map(([key, schema]) => {
      const isRequired = required.includes(key) && !Object.hasOwn(LIBRARY_DEFAULTS, key);
      const comment = commentOf(schema.description, LIBRARY_DEFAULTS[key] ?? defaultOf(schema));
      return `${comment}readonly ${key}${isRequired ? "" : "?"}: ${typeOf(schema, [...steps, key])};`;
    });
    interfaces.set(heading, `export interface ${heading} {\n${members.join("\n")}\n}`);
  };

  const declareSection = (title: string, { properties = {}, required = [] }: Described, steps: Steps): string => {
    const keys = Object.entries(properties);
    const shared = keys.filter(([key]) => Object.hasOwn(inherited, key));
    const own = keys.filter((entry) => !shared.includes(entry));
    declare(shared.length > 0 ? `${title} extends InheritedArgs` : title, own, required, steps);
    if (shared.length > 0) declare("InheritedArgs", shared, [], steps);
    return title;
  };

  // The keys that a section holds decide which resources there are, so it is no Input itself.
  const typeOf = (schema: Described, steps: Steps): string => {
    const plain = plainTypeOf(schema, steps);
    const isPlain = schema.title && !schema["x-typescript"];
    return isPlain ||
      plain.startsWith("Input<") ||
      decidesResources(typeof steps.at(-1) === "number" ? steps.slice(0, -1) : steps)
      ? plain
      : `Input<${plain}>`;
  };

  // A stack file may spell a value in several ways, such as 3 or "3". The library takes the first.
  const plainTypeOf = (schema: Described, steps: Steps): string => {
    const { title, items, additionalProperties: values, enum: choices } = schema;
    if (schema["x-typescript"]) return schema["x-typescript"];
    if (title) return declareSection(title, schema, steps);
    if (items) return `readonly ${typeOf(items, [...steps, 0])}[]`;
    if (typeof values === "object") return `Readonly<Record<string, ${typeOf(values, [...steps, "name"])}>>`;
    if (!choices) return [schema.type].flat()[0] === "string" ? "string" : "number";
    const plain = choices.filter((choice) => typeof choice === typeof choices[0]);
    return typeof plain[0] === "boolean" ? "boolean" : plain.map((choice) => JSON.stringify(choice)).join(" | ");
  };

  typeOf(describedSchema(), []);
  return [HEADER, ...interfaces.values()].join("\n\n");
}

function commentOf(description = "", otherwise: string | undefined): string {
  const lines = [description, otherwise ? `@default ${otherwise}` : ""]
    // Links lead to pages of the manual, which an editor cannot follow.
    .map((text) => text.replace(/\[([^\]]*)\]\([^)]*\)/g, "$1"))
    .flatMap((text) => text.match(new RegExp(`\\S.{0,${COMMENT_WIDTH}}(?= |$)`, "g")) ?? []);
  if (lines.length <= 1) return lines.map((line) => `/** ${line} */\n`).join("");
  return `/**\n${lines.map((line) => ` * ${line}\n`).join("")} */\n`;
}
