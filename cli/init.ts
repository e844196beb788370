import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { parse } from "yaml";
import { Failure } from "../hooks/support/failure";
import { packageFile } from "../hooks/support/package";
import { projectTemplate, stackTemplate } from "../model/commands/init-template";
import { type PipelineKind, stackListIn } from "../model/commands/pipeline-stacks";
import type { Project } from "../model/config/project";
import { exactTextOf } from "../model/config/read-file";
import { configOf } from "../model/config/stack-file";
import { defaultClusterName } from "../model/spec/names";
import { encodeLike } from "../model/util/decode";
import { quote } from "../model/util/finding";
import { currentProject, reading, stacksIn } from "./files";
import { notWritten, replaceFile } from "./write-file";

const PIPELINES = {
  github: { example: "github-actions.yaml", path: ".github/workflows/cluster.yaml" },
  azure: { example: "azure-pipelines.yaml", path: "azure-pipelines.yaml" },
};
const IGNORED = ["node_modules/", "kubeconfig", "Pulumi.sandbox.yaml"];

/** Writes a project, or adds a stack to the one in this folder. */
export function init({ stack, pipeline }: { stack?: string; pipeline: PipelineKind }): void {
  const name = stack ?? "dev";
  if (!/^[a-z]/.test(name) || defaultClusterName(name) !== name || /^sandbox$|-internal$/.test(name)) {
    const cause =
      `--stack is ${quote(name)}, but the stack's name is also the cluster's name. It must start with a ` +
      'letter, and have up to 40 lower-case letters, digits and inner hyphens. It must not be "sandbox" or end ' +
      "in -internal.";
    throw new Failure("invalid-value", cause, "Choose a name such as prod-weu");
  }
  const project = stack === undefined ? undefined : currentProject();
  const file =
    project?.file && project.folder === process.cwd() ? addStack(project, name) : writeProject(name, pipeline);
  console.log(`
Edit ${file}. Then try it on this computer, as root, or build it on Azure:
  npx baton-sandbox rehearse ${file} --to VERSION
  pulumi stack init ${name} && pulumi up --policy-pack policies`);
}

/** Returns the stack's file. */
function writeProject(stack: string, pipeline: PipelineKind): string {
  const { example, path } = PIPELINES[pipeline];
  const text = readFileSync(packageFile(join("examples", "pipelines", example)), "utf8");
  const hasIgnoreFile = existsSync(".gitignore");
  const files = {
    ...projectTemplate(defaultClusterName(basename(process.cwd())) || "cluster", stack),
    [path]: stackListIn(text, pipeline)?.with([stack]) ?? text,
    ...(!hasIgnoreFile && { ".gitignore": `${IGNORED.join("\n")}\n` }),
  };
  const remedy =
    "To add a stack to a project, give --stack a new name. Otherwise use an empty folder, or move those files away";
  createAll(files, remedy, () => hasIgnoreFile && ignore(IGNORED));
  return `Pulumi.${stack}.yaml`;
}

/** The stack comes last in the order of promotion. Returns its file. */
function addStack(project: Project, stack: string): string {
  const pipelines = (Object.keys(PIPELINES) as PipelineKind[])
    .map((kind) => ({ kind, path: PIPELINES[kind].path }))
    .filter(({ path }) => existsSync(path))
    .map(({ kind, path }) => {
      const bytes = reading(() => project.bytesOf(path));
      return {
        path,
        bytes,
        list: stackListIn(
          reading(() => exactTextOf(bytes, path)),
          kind,
        ),
      };
    });
  const others = stacksIn(project).filter((name) => name !== "sandbox");
  const clash = others.find((name) => name !== stack && clusterNameOf(project, name) === stack);
  if (clash)
    throw new Failure(
      "invalid-value",
      `The stack ${clash} has a cluster named ${stack}. Nothing was written.`,
      "Choose another name",
    );
  const sibling = pipelines[0]?.list?.stacks.findLast((name) => others.includes(name)) ?? others[0];
  const config = sibling === undefined ? {} : reading(() => configOf(project.fileOf(sibling), project.file));
  const text = stackTemplate(stack, config, Object.keys(configOf(undefined, project.file)));
  const file = relative(".", project.pathOf(stack));
  const notes: string[] = [];
  const addToPipelines = (): void => {
    for (const { path, bytes, list } of pipelines) {
      const stacks = [...new Set([...(list?.stacks ?? []), stack])];
      if (list) replaceFile(path, bytes, encodeLike(bytes, list.with(stacks)));
      notes.push(
        list
          ? `${path} promotes in this order: ${stacks.join(", ")}`
          : `${path} has no list of stacks, so it does not know of ${stack}. See "A fleet" in Baton's docs/pipelines.md.`,
      );
    }
  };
  createAll(
    { [file]: project.extension === ".json" ? `${JSON.stringify(parse(text), undefined, 2)}\n` : text },
    "Give --stack a new name",
    addToPipelines,
  );
  for (const note of notes) console.log(note);
  return file;
}

function clusterNameOf(project: Project, stack: string): unknown {
  return reading(() => configOf(project.fileOf(stack), project.file))["baton:clusterName"] ?? defaultClusterName(stack);
}

/** Leaves no file at all if one of them already exists, or cannot be written, or if `finish` fails. */
function createAll(files: Readonly<Record<string, string>>, ifTaken: string, finish: () => unknown): void {
  const taken = Object.keys(files).filter((name) => existsSync(name));
  if (taken.length > 0)
    throw new Failure("file-exists", `This folder already has ${taken.join(", ")}. Nothing was written.`, ifTaken);
  const made: string[] = [];
  const create = (name: string, text: string): void => {
    try {
      const folder = mkdirSync(dirname(name), { recursive: true });
      if (folder) made.push(folder);
      writeFileSync(name, "", { flag: "wx" });
      made.push(name);
      writeFileSync(name, text);
    } catch (thrown) {
      throw notWritten(name, thrown);
    }
  };
  try {
    for (const [name, text] of Object.entries(files)) create(name, text);
    finish();
  } catch (thrown) {
    for (const name of made) rmSync(name, { recursive: true, force: true });
    throw thrown;
  }
  for (const name of Object.keys(files)) console.log(`wrote ${name}`);
}

/** Git reads the file as bytes, so those that it has stay as they are. */
function ignore(patterns: readonly string[]): void {
  const bytes = readFileSync(".gitignore");
  const text = bytes.toString();
  const lines = new Set(text.split("\n").map((line) => line.trim()));
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  const missing = patterns.filter((pattern) => !lines.has(pattern)).map((pattern) => pattern + lineEnd);
  if (missing.length === 0) return;
  const added = (text === "" || text.endsWith("\n") ? "" : lineEnd) + missing.join("");
  replaceFile(".gitignore", bytes, Buffer.concat([bytes, Buffer.from(added)]));
}
