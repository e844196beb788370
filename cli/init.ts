import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Failure } from "../hooks/support/failure";
import { projectTemplate } from "../model/commands/init-template";
import { defaultClusterName } from "../model/spec/names";
import { quote } from "../model/util/finding";

const PIPELINES = {
  github: { example: "github-actions.yaml", path: ".github/workflows/cluster.yaml" },
  azure: { example: "azure-pipelines.yaml", path: "azure-pipelines.yaml" },
};
const IGNORED = ["node_modules/", "kubeconfig", "Pulumi.sandbox.yaml"];

/** Writes no file at all if one of them already exists. */
export function init({ stack, pipeline }: { stack: string; pipeline: keyof typeof PIPELINES }): void {
  if (!/^[a-z]/.test(stack) || defaultClusterName(stack) !== stack || /^sandbox$|-internal$/.test(stack)) {
    const cause =
      `--stack is ${quote(stack)}, but the stack's name is also the cluster's name. It must start with a ` +
      'letter, and have up to 40 lower-case letters, digits and inner hyphens. It must not be "sandbox" or end ' +
      "in -internal.";
    throw new Failure("invalid-value", cause, "Choose a name such as prod-weu");
  }
  const { example, path } = PIPELINES[pipeline];
  const examples = join(dirname(require.resolve("baton/package.json")), "examples", "pipelines");
  const files = {
    ...projectTemplate(defaultClusterName(basename(process.cwd())) || "cluster", stack),
    [path]: readFileSync(join(examples, example), "utf8").replace("STACK: prod", `STACK: "${stack}"`),
  };
  const taken = Object.keys(files).filter((name) => existsSync(name));
  if (taken.length > 0) {
    const cause = `This folder already has ${taken.join(", ")}. Nothing was written.`;
    throw new Failure("file-exists", cause, "Run baton init in an empty folder, or move those files away");
  }

  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(name), { recursive: true });
    writeFileSync(name, text);
    console.log(`wrote ${name}`);
  }
  ignore(IGNORED);
  console.log(`
Edit Pulumi.${stack}.yaml. Then try it on this computer, as root, or build it on Azure:
  npx baton-sandbox rehearse Pulumi.${stack}.yaml --to VERSION
  pulumi stack init ${stack} && pulumi up --policy-pack policies`);
}

function ignore(patterns: readonly string[]): void {
  const lines = existsSync(".gitignore") ? readFileSync(".gitignore", "utf8").trimEnd().split("\n") : [];
  const missing = patterns.filter((pattern) => !lines.some((line) => line.trim() === pattern));
  writeFileSync(".gitignore", `${[...lines, ...missing].join("\n")}\n`);
}
