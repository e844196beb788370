// Reads a stack file from disk, with the Pulumi.yaml and the other files that it refers to.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Failure } from "../hooks/support/failure";
import type { CheckInput } from "../model/commands/check";
import { LARGEST_FILE, StackFile } from "../model/config/stack-file";
import { decode } from "../model/util/decode";

export function readBytes(path: string, wanted = "a stack file, such as Pulumi.dev.yaml"): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new Failure("no-file", `There is no file ${path}.`, `Name ${wanted}`);
  // A pipe, as in --from <(git show ...), has no size until it is read.
  const bytes = stats.size > LARGEST_FILE ? undefined : readFileSync(path);
  if (bytes && bytes.length <= LARGEST_FILE) return bytes;
  throw new Failure(
    "too-large",
    `${path} is over ${LARGEST_FILE / 1e6} MB, the most that Baton reads.`,
    "Check that it is the right file",
  );
}

/** Everything that a check of this file needs, apart from an older version of it. */
export function loadStackFile(path: string): CheckInput & { parse(text: string): StackFile } {
  const folder = dirname(resolve(path));
  const projectText = ["Pulumi.yaml", "Pulumi.yml"]
    .map((name) => join(folder, name))
    .filter(existsSync)
    .map((file) => decode(readBytes(file)))[0];
  // Pulumi gives a key without a prefix the project's name.
  const projectName = /^name:\s*["']?([\w.-]+)/m.exec(projectText ?? "")?.[1];
  const parse = (text: string): StackFile => new StackFile(text, projectName);
  return {
    parse,
    file: parse(decode(readBytes(path))),
    project: projectText === undefined ? undefined : parse(projectText),
    stackName: basename(path).replace(/^Pulumi\.|\.ya?ml$/g, ""),
    files: {
      read: (named) => decode(readBytes(resolve(folder, named))),
      list: (named) =>
        statSync(resolve(folder, named)).isDirectory()
          ? readdirSync(resolve(folder, named), { recursive: true, encoding: "utf8" })
              .map((name) => join(named, name))
              .sort()
          : [named],
    },
    now: Date.now(),
  };
}
