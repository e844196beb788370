// Reads a stack file from disk, with the Pulumi.yaml and the other files that it refers to.
import * as fs from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { Failure } from "../hooks/support/failure";
import type { CheckInput } from "../model/commands/check";
import { Project } from "../model/config/project";
import { UnreadableFile } from "../model/config/read-file";

/** Reports a file that cannot be read as any other failure of a command. */
export function reading<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    throw thrown instanceof UnreadableFile ? new Failure(thrown.rule, thrown.because, thrown.remedy) : thrown;
  }
}

/** A stack file that is in no project stands alone in its folder. */
export function projectOf(path: string): Project {
  return reading(() => Project.of(fs, path, process.cwd()) ?? new Project(fs, dirname(resolve(path))));
}

/** The project that Pulumi would find here, or else this folder alone. */
export function currentProject(): Project {
  return reading(() => Project.around(fs, process.cwd()) ?? new Project(fs, process.cwd()));
}

/** The stacks that have a file which Pulumi would read. */
export function stacksIn(project: Project): string[] {
  return (fs.existsSync(project.stackFolder) ? fs.readdirSync(project.stackFolder) : [])
    .filter((name) => /^Pulumi\..+\./.test(name) && name.endsWith(project.extension))
    .map(stackNameOf);
}

/** A stack's name as its file has it, without the organization. */
export function shortNameOf(stack: string): string {
  return stack.replace(/.*\//, "");
}

export function stackNameOf(path: string): string {
  return basename(path).replace(/^Pulumi\.|\.(ya?ml|json)$/g, "");
}

/** Everything that a check of this file needs. */
export function loadStackFile(project: Project, path: string, oldPath?: string): CheckInput {
  return reading(() => {
    const file = project.read(path);
    const input = { file, project: project.file, files: project.files, stackName: stackNameOf(path), now: Date.now() };
    if (oldPath === undefined) return input;
    const old = Project.of(fs, oldPath, process.cwd());
    return old && old.folder !== project.folder
      ? { ...input, from: old.read(oldPath), fromCheckout: { project: old.file, files: old.files } }
      : { ...input, from: project.read(oldPath) };
  });
}
