// The table of keys in docs/stack-file.md.
import { configSchema, type Described } from "../model/config/schema/reference";
import { inherited } from "../model/config/schema/stack";

export function keyTable(): string {
  const rows = [["Key", "Default", "A change", "Meaning"], ["---", "---", "---", "---"], ...rowsOf(configSchema(), "")];
  return rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function rowsOf({ properties = {}, required = [] }: Described, prefix: string): string[][] {
  return Object.entries(properties)
    .filter(([name]) => !Object.hasOwn(inherited, name))
    .flatMap(([name, schema]) => {
      const path = prefix + name;
      const otherwise = defaultOf(schema) ?? (required.includes(name) ? "required" : "none");
      const own = schema.description ? [[`\`${path}\``, otherwise, schema["x-change"] ?? "", schema.description]] : [];
      const entries =
        typeof schema.additionalProperties === "object" ? rowsOf(schema.additionalProperties, `${path}.NAME.`) : [];
      return [...own, ...rowsOf(schema, `${path}.`), ...entries];
    });
}

/** A key's default, in Markdown. */
export function defaultOf(schema: Described): string | undefined {
  const text = typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default);
  return schema["x-default"] ?? ([undefined, "{}", "[]"].includes(text) ? undefined : `\`${text}\``);
}
