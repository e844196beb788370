// The text of model/azure/compute-types.ts, from the type declarations of the pinned azure-native package.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOTS = { VirtualMachine: "virtualMachine", VirtualMachineScaleSet: "virtualMachineScaleSet" };

const HEADER = `// Generated from the types of @pulumi/azure-native by \`npm run generate\`. Do not edit it.
// Each type has its properties, as NAME:TYPE.`;

export function computeTypesSource(): string {
  const folder = dirname(require.resolve("@pulumi/azure-native"));
  const read = (path: string): string => readFileSync(join(folder, `${path}.d.ts`), "utf8");
  const [, namespace = ""] = /^export declare namespace compute \{([^]*?)^\}/m.exec(read("types/input")) ?? [];
  const declarations = [namespace, ...Object.values(ROOTS).map((file) => read(`compute/${file}`))]
    .join("\n")
    .replace(/\/\*\*[^]*?\*\//g, "")
    .replace(/\{\s*\[key: string\][^}]*\}/g, "any");
  const types = new Map<string, string[]>();
  const add = (type: string): void => {
    const body = new RegExp(`interface ${type}Args \\{([^}]*)\\}`).exec(declarations)?.[1];
    if (types.has(type) || body === undefined) return;
    const properties = [...body.matchAll(/(\w+)\??: ([^;]+);/g)].map(([, name, declared = ""]) => [
      name,
      typeIn(declared),
    ]);
    types.set(
      type,
      properties.map((property) => property.join(":")),
    );
    for (const [, own = ""] of properties) add(own.replace("[]", ""));
  };
  Object.keys(ROOTS).forEach(add);
  const rows = [...types].sort().map(([type, properties]) => `${type}: "${properties.join(" ")}",`);
  return `${HEADER}\n\nexport const COMPUTE_TYPES: Readonly<Record<string, string>> = {\n${rows.join("\n")}\n};\n`;
}

// Every enum of these resources is one of strings.
function typeIn(declared: string): string {
  const name = /compute\.(\w+)Args/.exec(declared)?.[1] ?? /\b(boolean|number|any)\b/.exec(declared)?.[1] ?? "string";
  return declared.includes("[]") ? `${name}[]` : name;
}
