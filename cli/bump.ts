import { relative } from "node:path";
import { Failure } from "../hooks/support/failure";
import { bump as bumpVersion, bumpProfile, isFullVersion } from "../model/commands/bump";
import { type CheckInput, checkStackFile } from "../model/commands/check";
import type { Bump } from "../model/commands/pin";
import type { Project } from "../model/config/project";
import { encodeLike } from "../model/util/decode";
import { errorsIn, type Finding } from "../model/util/finding";
import { locate } from "./check";
import { currentProject, loadStackFile, reading, stacksIn } from "./files";
import { Pulumi } from "./pulumi";
import { replaceFile } from "./write-file";

const KNOWN_PATCH = "patch version that this release of Baton knows. To use a later one, edit the file.";
const NEWEST: Readonly<Record<string, string>> = {
  profile: "node profile that this release of Baton knows.",
  image: "image that Azure offers in its region.",
};

/** `step` is patch, minor, profile, image or a version. Writes the file only if `baton check` passes the change. */
export async function bump(step: string, options: { stack?: string }): Promise<boolean> {
  const project = currentProject();
  const path = await stackFileOf(project, options.stack);
  const original = reading(() => project.bytesOf(path));
  const input = loadStackFile(project, path);
  const refuse = (findings: readonly Finding[]): boolean => {
    console.error([...findings.map((finding) => locate(path, finding)), "Nothing was changed."].join("\n"));
    return false;
  };
  const wrongAlready = errorsIn(checkStackFile(input));
  if (wrongAlready.length > 0) return refuse(wrongAlready);
  const result = await bumped(step, input, options.stack ?? input.stackName);
  if ("refusal" in result) throw new Failure("no-bump", result.refusal);
  if (result.changes.length === 0) {
    const wanted = isFullVersion(step) ? `Kubernetes ${step}.` : `the newest ${NEWEST[step] ?? KNOWN_PATCH}`;
    console.log(`${path} already has ${wanted}`);
    return true;
  }
  const illegal = errorsIn(checkStackFile({ ...input, from: input.file, file: project.parse(result.text) }));
  if (illegal.length > 0) return refuse(illegal);
  replaceFile(path, original, encodeLike(original, result.text));
  for (const { path: key, from, to, wasInherited } of result.changes)
    console.log(`${path}: ${key} ${from || "(not set)"}${wasInherited ? " (from Pulumi.yaml)" : ""} -> ${to}`);
  return true;
}

async function bumped(step: string, input: CheckInput, stack: string): Promise<Bump> {
  if (step === "profile") return bumpProfile(input.file, input.project);
  if (step !== "image") return bumpVersion(input.file, step, input.project);
  // Only this step loads Azure's libraries.
  const [{ bumpImage }, { localTerminal }] = await Promise.all([import("./bump-image.js"), import("./terminal.js")]);
  return bumpImage(input, await localTerminal(stack));
}

async function stackFileOf(project: Project, stack: string | undefined): Promise<string> {
  const pathOf = (name: string): string => relative(".", project.pathOf(name));
  const stacks = stacksIn(project);
  if (!stack && stacks[0] && stacks.length === 1) return pathOf(stacks[0]);
  const name = (stack ?? (stacks.length > 0 ? await new Pulumi(undefined).selectedStack() : "")).split("/").at(-1);
  if (name && stacks.includes(name)) return pathOf(name);
  const remedy =
    stacks.length > 0
      ? `Use --stack to name one of: ${stacks.join(", ")}`
      : "Run this in the project's folder, and give the stack's file that name";
  throw new Failure("no-file", `There is no stack file ${pathOf(name || "STACK")}.`, remedy);
}
