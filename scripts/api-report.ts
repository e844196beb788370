import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { commands } from "../cli/commands";
import { policies } from "../policies/pack";
import { program as sandboxCommands } from "../sandbox/commands";

/** What users' programs and pipelines can depend on, apart from the keys in stack.schema.json. It reads the build. */
export function apiReport(): string {
  const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8")) as Record<string, object>;
  const modules = [...declarationsOf("index").matchAll(/from "\.\/(.*)"/g)].map(([, name = ""]) => name);
  const block = (title: string, language: string, lines: string[]): string =>
    `## ${title}\n\n\`\`\`${language}\n${lines.join("\n")}\n\`\`\`\n`;
  return [
    "# The public API\n\nWritten by `npm run generate`. A later release may add to this, and takes nothing away.\n",
    block("Entry points", "text", Object.keys({ ...exports, ...bin })),
    block("Commands", "text", [commands(), sandboxCommands].flatMap(usagesOf)),
    block(
      "Policies",
      "text",
      policies.map(({ name }) => name),
    ),
    block("Types", "ts", ["index", ...modules].map(declarationsOf)),
  ].join("\n");
}

function usagesOf(program: Command): string[] {
  return program.commands.map((command) => {
    const words = command.registeredArguments.map((word) => word.argChoices?.join("|") ?? word.name().toUpperCase());
    const flags = command.options.map(({ flags: typed, mandatory }) => (mandatory ? typed : `[${typed}]`));
    return [program.name(), command.name(), ...words, ...flags].join(" ");
  });
}

function declarationsOf(module: string): string {
  return readFileSync(`dist/components/${module}.d.ts`, "utf8").replace(
    /^ *(\/\*\*[^]*?\*\/|import .*|private .*)\n/gm,
    "",
  );
}
